package drills

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/raftid/raftid/internal/localcluster"
	"github.com/raftid/raftid/store"
)

// refusalToServe starts a node that must exit, and returns its last line.
func (d *drill) refusalToServe(node *localcluster.Node) string {
	d.Helper()
	d.check(node.Start())
	if node.WaitReady(d.ctx) == nil {
		d.Fatalf("the node serves from %s", node.DataDir)
	}
	d.check(d.ctx.Err())
	output := strings.TrimSpace(string(d.read(node.LogFile)))
	if node.Process().Wait() == nil || strings.Contains(output, "goroutine ") {
		d.Fatalf("the node did not end with a plain error:\n%s", output)
	}
	return output[strings.LastIndexByte(output, '\n')+1:]
}

func TestLockedDataDirectoryIsRefused(t *testing.T) {
	d := newDrill(t)
	c := d.start("cluster", 1)
	second, err := c.Add()
	d.check(err)
	second.DataDir = c.Nodes()[0].DataDir
	d.says(d.refusalToServe(second), second.DataDir, "in use by another raftid process")
	d.at(c.Nodes()[0].URL()).create("orders", `{}`)
}

func TestDamagedOrNewerDataDirectoryIsRefused(t *testing.T) {
	d := newDrill(t)
	c := d.start("cluster", 1)
	original := c.Nodes()[0]
	d.at(original.URL()).create("orders", `{}`)
	d.at(original.URL()).drawAbove(0, "orders", 100)
	d.check(original.Stop(d.ctx))

	page := os.Getpagesize()
	overwriteFrom := func(offset int) func(string) error {
		return func(path string) error {
			content := d.read(path)
			copy(content[offset:], bytes.Repeat([]byte{0xA5}, len(content)))
			return os.WriteFile(path, content, 0o600)
		}
	}
	for _, harm := range []struct {
		name string
		do   func(path string) error
		want string
	}{
		{"missing", os.Remove, "is damaged"},
		{"emptied", func(path string) error { return os.Truncate(path, 0) }, "is damaged"},
		{"truncated", func(path string) error { return os.Truncate(path, int64(3*page)) }, "is damaged"},
		{"overwritten", overwriteFrom(0), "is damaged"},
		{"overwritten behind its header", overwriteFrom(2 * page), "is damaged"},
		{"newer", stampNewerFormat, "newer raftid"},
	} {
		for _, file := range []string{"raft.db", "state.db"} {
			t.Run(file+" "+harm.name, func(t *testing.T) {
				d := &drill{T: t, ctx: d.ctx}
				node, err := c.Add()
				d.check(err)
				d.check(os.CopyFS(node.DataDir, os.DirFS(original.DataDir)))
				d.check(harm.do(filepath.Join(node.DataDir, file)))
				// systemd tries again, and the first try must not have hidden the harm.
				for range 2 {
					d.says(d.refusalToServe(node), node.DataDir, file, harm.want)
				}
			})
		}
	}
}

func stampNewerFormat(path string) error {
	db, err := bolt.Open(path, 0o600, nil)
	if err != nil {
		return err
	}
	defer db.Close()
	key := []byte("RaftidFormat")
	return db.Update(func(tx *bolt.Tx) error {
		return tx.ForEach(func(_ []byte, bucket *bolt.Bucket) error {
			if bucket.Get(key) == nil {
				return nil
			}
			return bucket.Put(key, binary.BigEndian.AppendUint64(nil, store.FormatVersion+1))
		})
	})
}
