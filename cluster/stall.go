package cluster

import (
	"io"
	"time"
)

// stallLimit is how long a snapshot that is being received may make no progress.
const stallLimit = 2 * time.Second

// stallReader calls cut when a read has waited too long. Raft reads a snapshot
// on its main goroutine with no deadline, so a leader that froze while sending
// one would keep the receiver from voting for a successor.
type stallReader struct {
	io.Reader
	cut func()
}

func (s stallReader) Read(p []byte) (int, error) {
	defer time.AfterFunc(stallLimit, s.cut).Stop()
	return s.Reader.Read(p)
}
