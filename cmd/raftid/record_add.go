package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/strictjson"
)

const (
	// maxLineBytes leaves room for white space and escapes around the largest record.
	maxLineBytes = 1 << 20
	// batchBytes keeps a call below the limit on bodies, whatever its last line holds.
	batchBytes = api.MaxBodyBytes / 4
)

func recordAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME [FILE]",
		Short: "Take gapless numbers, one for each record",
		Long: `Take gapless numbers and print each record, with its number, as a line of JSON.

Give one record with --key and --data, or many as JSON Lines in FILE or on the
standard input: {"key":"order-17","data":{"total":1999}}. The same key always
gets the same number, so input with keys is safe to send again. Lines are added
in order as they arrive, and the command stops at the first that is refused.`,
		Example: `  raftid record add invoice --key order-17 --data '{"total":1999}'
  raftid record add invoice orders.jsonl`,
	}
	key := cmd.Flags().String("key", "", "the record's key, which makes a repeat harmless")
	data := cmd.Flags().String("data", "", "the record's data, as `JSON`")
	return clientCommand(cmd, func(s *session, args []string) error {
		sequence := s.client.Sequence(args[0])
		if flags := cmd.Flags(); len(args) == 1 && (flags.Changed("key") || flags.Changed("data")) {
			if flags.Changed("key") && *key == "" {
				return usageErrorf(cmd, "--key is empty; leave it out to add a record without one")
			}
			if flags.Changed("data") && !json.Valid([]byte(*data)) {
				return usageErrorf(cmd, `--data is not JSON; write text in double quotes, as in --data '"text"'`)
			}
			record, err := sequence.AddRecord(s.ctx, *key, json.RawMessage(*data))
			if err != nil {
				return err
			}
			return writeJSON(s.stdout, record)
		}
		if typed(cmd.Flags(), "key") || typed(cmd.Flags(), "data") {
			return usageErrorf(cmd, "give either FILE or --key and --data")
		}

		input := os.Stdin
		if name := optional(args, 1, "-"); name != "-" {
			var err error
			if input, err = os.Open(name); err != nil {
				return err
			}
			defer input.Close()
		} else if isTerminal(input) {
			s.note(`Type one record a line, like {"key":"order-17","data":{"total":1999}}, and end with Ctrl-D.`)
		}
		return addLines(s.ctx, sequence, input, s.stdout)
	})
}

// recordLine is a line of input: a record, or the reason why it is none.
type recordLine struct {
	number int
	size   int
	record client.Record
	err    error
}

// addLines sends what has been read so far in one call. So a file goes in
// large batches, and a program that writes one line gets its answer at once.
func addLines(ctx context.Context, sequence *client.Sequence, input io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lines := make(chan recordLine, client.MaxRecordsPerCall)
	go readLines(ctx, input, lines)

	var batch []recordLine
	var size int
	for line := range lines {
		if line.err == nil {
			batch, size = append(batch, line), size+line.size
		}
		if line.err != nil || len(lines) == 0 || len(batch) == client.MaxRecordsPerCall || size >= batchBytes {
			if err := addBatch(ctx, sequence, batch, out); err != nil {
				return err
			}
			batch, size = batch[:0], 0
		}
		if line.err != nil {
			return fmt.Errorf("line %d: %w", line.number, line.err)
		}
	}
	return nil
}

// addBatch adds the lines before the first one that is refused. A refused
// call adds nothing, so halving the batch finds that line.
func addBatch(ctx context.Context, sequence *client.Sequence, batch []recordLine, out io.Writer) error {
	records := make([]client.Record, len(batch))
	for i, line := range batch {
		records[i] = line.record
	}
	added, err := sequence.AddRecords(ctx, records)
	switch {
	case errors.Is(err, client.ErrUnavailable), errors.Is(err, client.ErrInternal):
		return fmt.Errorf("lines %d to %d may or may not have been added: %w", batch[0].number, batch[len(batch)-1].number, err)
	case err != nil && len(batch) == 1:
		return fmt.Errorf("line %d: %w", batch[0].number, err)
	case err != nil:
		if err := addBatch(ctx, sequence, batch[:len(batch)/2], out); err != nil {
			return err
		}
		return addBatch(ctx, sequence, batch[len(batch)/2:], out)
	}
	buffered := bufio.NewWriter(out)
	for _, record := range added {
		if err := writeJSON(buffered, record); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

func readLines(ctx context.Context, input io.Reader, lines chan<- recordLine) {
	defer close(lines)
	send := func(line recordLine) bool {
		select {
		case lines <- line:
			return line.err == nil
		case <-ctx.Done():
			return false
		}
	}
	scanner := bufio.NewScanner(input)
	scanner.Buffer(make([]byte, 64<<10), maxLineBytes)
	number := 1
	for ; scanner.Scan(); number++ {
		text := bytes.TrimSpace(bytes.TrimPrefix(scanner.Bytes(), []byte("\ufeff")))
		if len(text) == 0 {
			continue
		}
		line := recordLine{number: number, size: len(text)}
		if line.record, line.err = parseRecord(text); !send(line) {
			return
		}
	}
	if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
		send(recordLine{number: number, err: fmt.Errorf("it is too long; a record's data may take %d bytes", api.MaxRecordBytes)})
	} else if err != nil {
		send(recordLine{number: number, err: err})
	}
}

func parseRecord(text []byte) (record client.Record, err error) {
	const want = `each line must be one JSON object like {"key":"order-17","data":{"total":1999}}`
	if text[0] != '{' {
		return record, errors.New(want)
	}
	if err := strictjson.Unmarshal(text, &record); err != nil {
		return record, fmt.Errorf("%w; %s", err, want)
	}
	return record, nil
}
