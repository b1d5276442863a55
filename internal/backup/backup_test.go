package backup_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/raftid/raftid/internal/backup"
)

func framed(t testing.TB, state string) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := backup.Write(&file, strings.NewReader(state), int64(len(state))); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func check(file []byte) error { return backup.Extract(io.Discard, bytes.NewReader(file)) }

func TestStateComesBackUnchanged(t *testing.T) {
	for _, state := range []string{"", "x", strings.Repeat("a long state ", 10_000)} {
		file := framed(t, state)
		if size := backup.Size(int64(len(state))); size != int64(len(file)) {
			t.Errorf("Size is %d for a file of %d bytes", size, len(file))
		}
		var got strings.Builder
		if err := backup.Extract(&got, iotest.DataErrReader(iotest.HalfReader(bytes.NewReader(file)))); err != nil {
			t.Fatal(err)
		}
		if got.String() != state {
			t.Errorf("a state of %d bytes came back changed", len(state))
		}
	}
}

// Backups outlive the binary that wrote them.
func TestFormatStaysAsDocumented(t *testing.T) {
	body := []byte("RAFTIDBK\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x05state")
	sum := sha256.Sum256(body)
	if got, want := framed(t, "state"), slices.Concat(body, sum[:]); !bytes.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryFlippedBitIsRefused(t *testing.T) {
	file := framed(t, "some state")
	for bit := range len(file) * 8 {
		changed := slices.Clone(file)
		changed[bit/8] ^= 1 << (bit % 8)
		if check(changed) == nil {
			t.Errorf("accepted with bit %d flipped", bit)
		}
	}
}

func TestEveryShortFileIsCalledDamaged(t *testing.T) {
	file := framed(t, "some state")
	for size := range file {
		if err := check(file[:size]); !errors.Is(err, backup.ErrDamaged) {
			t.Errorf("the first %d bytes: %v", size, err)
		}
	}
}

func TestRefusalNamesItsCause(t *testing.T) {
	file := framed(t, "some state")
	for name, test := range map[string]struct {
		file []byte
		want error
	}{
		"long":          {slices.Concat(file, []byte{0}), backup.ErrDamaged},
		"newer":         {slices.Concat(file[:11], []byte{2}, file[12:]), backup.ErrNewer},
		"huge size":     {slices.Concat(file[:12], []byte{0x7f}, file[13:]), backup.ErrDamaged},
		"foreign":       {[]byte(`{"error":{"code":"unauthorized"}}`), backup.ErrForeign},
		"short foreign": {[]byte("ok\n"), backup.ErrForeign},
	} {
		if err := check(test.file); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
}

func TestFailingDiskIsNotCalledDamage(t *testing.T) {
	file := framed(t, "some state")
	for size := range len(file) + 1 {
		err := backup.Extract(io.Discard, io.MultiReader(bytes.NewReader(file[:size]), iotest.ErrReader(syscall.EIO)))
		if !errors.Is(err, syscall.EIO) || errors.Is(err, backup.ErrDamaged) {
			t.Errorf("failing after %d bytes: %v", size, err)
		}
	}
}

func TestStateOfTheWrongSizeLeavesNoValidBackup(t *testing.T) {
	for _, size := range []int64{-1, 4, 6} {
		var file bytes.Buffer
		if backup.Write(&file, strings.NewReader("state"), size) == nil {
			t.Errorf("5 bytes were written as %d", size)
		}
		if check(file.Bytes()) == nil {
			t.Errorf("5 bytes announced as %d left a valid backup", size)
		}
	}
}

func FuzzExtractAcceptsOnlyWhatWriteWrites(f *testing.F) {
	f.Add(framed(f, ""))
	f.Add(framed(f, "some state"))
	f.Add([]byte("RAFTIDBK\x00\x00\x00\x01\xff\xff\xff\xff\xff\xff\xff\xff"))
	f.Add([]byte("RAFT"))
	f.Fuzz(func(t *testing.T, file []byte) {
		var state strings.Builder
		switch err := backup.Extract(&state, bytes.NewReader(file)); {
		case err == nil:
			if !bytes.Equal(framed(t, state.String()), file) {
				t.Error("accepted a file that Write does not produce")
			}
		case !errors.Is(err, backup.ErrDamaged) && !errors.Is(err, backup.ErrForeign) && !errors.Is(err, backup.ErrNewer):
			t.Errorf("refused for no known reason: %v", err)
		}
	})
}
