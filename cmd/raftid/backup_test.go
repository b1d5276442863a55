package main

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/raftid/raftid/internal/backup"
)

func TestOnlyASoundBackupReplacesTheLastOne(t *testing.T) {
	t.Parallel()
	var sound bytes.Buffer
	noError(t, backup.Write(&sound, strings.NewReader("the state"), 9))
	file := filepath.Join(t.TempDir(), "raftid.backup")
	download := func(body []byte) error {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) }))
		defer server.Close()
		return exec.Command("raftid", "backup", file, "--server", server.URL).Run()
	}

	noError(t, download(sound.Bytes()))
	if download(sound.Bytes()[:sound.Len()-1]) == nil || download(bytes.Replace(sound.Bytes(), []byte("state"), []byte("stale"), 1)) == nil {
		t.Error("a damaged download was accepted")
	}

	kept, err := os.ReadFile(file)
	noError(t, err)
	info, err := os.Stat(file)
	noError(t, err)
	entries, err := os.ReadDir(filepath.Dir(file))
	noError(t, err)
	if !bytes.Equal(kept, sound.Bytes()) || info.Mode().Perm() != 0o600 || len(entries) != 1 {
		t.Errorf("kept %q with mode %v, among %v", kept, info.Mode(), entries)
	}
}
