package httpapi

import (
	"net/http"
	"strconv"
	"time"

	"github.com/raftid/raftid/internal/backup"
)

// stallTimeout ends a download that has made no progress for this long.
const stallTimeout = 30 * time.Second

func (s *server) downloadBackup(c *call) error {
	state, size, err := s.issuer.Backup(c.context(), c.caller)
	if err != nil {
		return err
	}
	defer state.Close()
	header := c.writer.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Disposition", `attachment; filename="raftid.backup"`)
	header.Set("Content-Length", strconv.FormatInt(backup.Size(size), 10))
	if err := backup.Write(patientWriter{c.writer, stallTimeout}, state, size); err != nil {
		// The status is sent. The client learns of the failure from the short body.
		s.logger.Warn("backup download was cut short", "error", err)
	}
	return nil
}

// patientWriter gives each write its own deadline in place of the one for the
// whole reply, so that a download may be long but may not stall.
type patientWriter struct {
	reply    http.ResponseWriter
	patience time.Duration
}

func (w patientWriter) Write(p []byte) (int, error) {
	if err := http.NewResponseController(w.reply).SetWriteDeadline(time.Now().Add(w.patience)); err != nil {
		return 0, err
	}
	return w.reply.Write(p)
}
