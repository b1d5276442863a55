package codec_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/codec"
)

func TestZeroBehindAPointerAndMillisecondsSurvive(t *testing.T) {
	want := api.Floor{
		Name:         "not UTF-8: \xff",
		SequenceSpec: api.SequenceSpec{Start: new(api.Int64(0))},
		ExpiresAt:    time.UnixMilli(1_800_000_000_123).UTC(),
	}
	encoded, err := codec.Strict.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	var got api.Floor
	if err := codec.Strict.Unmarshal(encoded, &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyLenientSkipsUnknownFields(t *testing.T) {
	encoded, err := codec.Strict.Marshal(struct{ Old, New int }{1, 2})
	if err != nil {
		t.Fatal(err)
	}
	var old struct{ Old int }
	if codec.Strict.Unmarshal(encoded, &old) == nil {
		t.Error("Strict skipped an unknown field")
	}
	if err := codec.Lenient.Unmarshal(encoded, &old); err != nil || old.Old != 1 {
		t.Errorf("Lenient: %+v, %v", old, err)
	}
}
