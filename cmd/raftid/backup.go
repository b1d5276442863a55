package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/raftid/raftid/internal/backup"
	"github.com/raftid/raftid/internal/node"
)

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save the cluster's state to a file",
		Long: `Save the cluster's state to FILE, or to the standard output if FILE is "-".

FILE appears only once it is complete and its checksum is right, and only its
owner can read it. An earlier backup of that name is replaced.`,
		Example: `  raftid backup raftid.backup
  raftid backup raftid.backup --offline --data-dir /var/lib/raftid`,
	}
	offline := cmd.Flags().Bool("offline", false, "read the data directory of a stopped node instead of asking the cluster")
	var dataDir string
	dataDirFlag(cmd, &dataDir, "the stopped node's `directory`, for --offline")
	return clientCommand(cmd, func(s *session, args []string) error {
		ctx, stop := interruptible(s.ctx)
		defer stop()
		open := s.client.Backup
		switch {
		case *offline:
			if err := require(cmd, "data-dir"); err != nil {
				return err
			}
			open = func(ctx context.Context) (io.ReadCloser, int64, error) { return readOffline(ctx, dataDir), 0, nil }
		case typed(cmd.Flags(), "data-dir"):
			return usageErrorf(cmd, "--data-dir needs --offline")
		}

		saved := &meter{progress: newProgress(s.stderr), verb: "saved"}
		save := func(w io.Writer) error {
			source, size, err := open(ctx)
			if err != nil {
				return err
			}
			defer source.Close()
			defer saved.clear()
			// A source that fails at once has its own story to tell, and no backup to blame.
			buffered := bufio.NewReader(source)
			if _, err := buffered.Peek(1); err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			saved.total = size
			return backup.Extract(io.Discard, io.TeeReader(buffered, io.MultiWriter(w, saved)))
		}

		file := args[0]
		if file == "-" {
			if isTerminal(s.stdout) {
				return usageErrorf(cmd, "a backup is binary; redirect it, or name a file")
			}
			return save(s.stdout)
		}
		if err := checkReplaceable(file); err != nil {
			return err
		}
		if err := replaceFile(file, save); err != nil {
			return err
		}
		return s.result(struct {
			File  string `json:"file"`
			Bytes int64  `json:"bytes"`
		}{file, saved.done}, "saved %s to %s; its checksum is right", sizeText(saved.done), file)
	})
}

// readOffline returns the backup of a stopped node as a stream.
func readOffline(ctx context.Context, dataDir string) io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		defer context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })()
		w.CloseWithError(node.BackupOffline(dataDir, w))
	}()
	return r
}

// checkReplaceable keeps a slip of the keyboard from destroying a file that
// is not a backup, such as the node's own.
func checkReplaceable(name string) error {
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil // for replaceFile to judge
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	const enoughForTheHeader = 512
	if errors.Is(backup.Extract(io.Discard, io.LimitReader(file, enoughForTheHeader)), backup.ErrForeign) {
		return fmt.Errorf("%s exists and is not a backup; remove it or choose another name", name)
	}
	return nil
}
