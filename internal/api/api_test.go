package api_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/raftid/raftid/internal/api"
)

func FuzzEveryRedisKeyHasOneSafeName(f *testing.F) {
	for _, key := range []string{"", "order_no", "~", "db3~~x", "a~~b", "\xac\xed\x00\x05t", "a/b c\r\n", "~7E", "~7e", "db0~~x", "db-1~~x"} {
		f.Add(uint8(0), []byte(key))
		f.Add(uint8(3), []byte(key))
	}
	f.Fuzz(func(t *testing.T, db uint8, key []byte) {
		name := api.RedisName(int(db), key)
		if plain := strings.ReplaceAll(name, "~", "_"); api.CheckName("sequence", plain[:min(len(plain), api.MaxNameLength)]) != nil {
			t.Fatalf("%q is not safe", name)
		}
		gotDB, gotKey, ok := api.RedisKey(name)
		if ok != (len(key) <= api.MaxRedisKeyBytes) || ok && (gotDB != int(db) || !bytes.Equal(gotKey, key)) {
			t.Fatalf("%q gave %d, %q, %v", name, gotDB, gotKey, ok)
		}
	})
}

func TestANameThatNoKeyHasIsNotAKey(t *testing.T) {
	for _, name := range []string{"", "a b", "~7e", "~41", "a~", "a~4", "db0~~x", "db-1~~x", "db01~~x", "x~~y", "db3~~"} {
		if _, _, ok := api.RedisKey(name); ok {
			t.Errorf("%q was accepted", name)
		}
	}
}

func TestNumbersAreReadExactlyOrNotAtAll(t *testing.T) {
	for _, text := range []string{`9223372036854775807`, `"9223372036854775807"`} {
		var n api.Int64
		if err := json.Unmarshal([]byte(text), &n); err != nil || n != math.MaxInt64 {
			t.Errorf("%s gave %d, %v", text, n, err)
		}
	}
	for _, text := range []string{`9223372036854775808`, `2.19374e18`, `1.0`, `""`, `"1 "`, `true`, `[1]`} {
		if err := json.Unmarshal([]byte(text), new(api.Int64)); !errors.Is(err, api.Invalid) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
