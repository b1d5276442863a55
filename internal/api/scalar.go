package api

import (
	"bytes"
	"strconv"
	"time"
)

// Int64 is written to JSON as a string, because JavaScript and many JSON
// libraries round numbers above 2^53. It is read exactly from either form.
type Int64 int64

func (n Int64) String() string { return strconv.FormatInt(int64(n), 10) }

// MarshalJSON writes the number as a string.
func (n Int64) MarshalJSON() ([]byte, error) {
	return append(strconv.AppendInt([]byte{'"'}, int64(n), 10), '"'), nil
}

// UnmarshalJSON reads a whole number, quoted or not.
func (n *Int64) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	value, err := strconv.ParseInt(string(bytes.Trim(text, `"`)), 10, 64)
	if err != nil {
		return Errorf(Invalid, "%.40s is not a whole number below 2^63", text)
	}
	*n = Int64(value)
	return nil
}

// Duration is written to JSON as Go writes it: "10m0s". "10m" is read too.
type Duration time.Duration

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText writes the duration with its units.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads a duration with its units.
func (d *Duration) UnmarshalText(text []byte) error {
	value, err := time.ParseDuration(string(text))
	if err != nil {
		return Errorf(Invalid, `%.40q is not a duration; write it like "30s", "10m" or "2h"`, text)
	}
	*d = Duration(value)
	return nil
}

// LastMillis is the end of the year 9999, the last that RFC 3339 can write.
const LastMillis = 253_402_300_799_999

// Time converts Unix milliseconds to the time that replies show. A Redis key can
// be given a later expiry than they can, which must not make its listing fail.
func Time(unixMillis int64) time.Time { return time.UnixMilli(min(unixMillis, LastMillis)).UTC() }
