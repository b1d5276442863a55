package api

import (
	"encoding/hex"
	"strconv"
	"strings"
)

// maxEscapedNameLength bounds what RedisName returns.
const maxEscapedNameLength = 3*MaxRedisKeyBytes + 16

func isNameByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' ||
		c == '_' || c == '.' || c == ':' || c == '-'
}

// CheckName refuses a name that cannot be given to a new sequence, namespace,
// token or node. kind says which of them it is.
func CheckName(kind, name string) error {
	if name == "" || len(name) > MaxNameLength {
		return Errorf(Invalid, "a %s name must be 1 to %d characters long, not %d", kind, MaxNameLength, len(name))
	}
	for i := range len(name) {
		if !isNameByte(name[i]) {
			return Errorf(Invalid, "%s name %q may hold only A-Z a-z 0-9 _ . : -", kind, name)
		}
	}
	return nil
}

// RedisName returns the name of the sequence that is key in database db.
// A key that is made of name characters keeps its name in database 0. Any
// other byte is written ~XX, the empty key is ~, and other databases put
// dbN~~ in front. So every name is safe in a URL, a log and a terminal.
func RedisName(db int, key []byte) string {
	const digits = "0123456789ABCDEF"
	name := make([]byte, 0, 64)
	if db != 0 {
		name = append(strconv.AppendInt(append(name, "db"...), int64(db), 10), "~~"...)
	}
	if len(key) == 0 {
		name = append(name, '~')
	}
	for _, c := range key {
		if isNameByte(c) {
			name = append(name, c)
		} else {
			name = append(name, '~', digits[c>>4], digits[c&15])
		}
	}
	return string(name)
}

// RedisKey undoes RedisName. ok is false if no key has that name, and then no
// sequence has it either.
func RedisKey(name string) (db int, key []byte, ok bool) {
	if len(name) > maxEscapedNameLength {
		return 0, nil, false
	}
	rest := name
	if prefix, after, found := strings.Cut(name, "~~"); found {
		db, _ = strconv.Atoi(strings.TrimPrefix(prefix, "db"))
		rest = after
	}
	plain, rest, escaped := strings.Cut(rest, "~")
	key = []byte(plain)
	for escaped && len(rest) >= 2 {
		key, _ = hex.AppendDecode(key, []byte(rest[:2]))
		plain, rest, escaped = strings.Cut(rest[2:], "~")
		key = append(key, plain...)
	}
	// Whatever was malformed above fails to reproduce the name.
	return db, key, db >= 0 && len(key) <= MaxRedisKeyBytes && RedisName(db, key) == name
}
