package resp

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// parseStream feeds a parser step bytes at a time, moving the input as a connection may.
func parseStream(t *testing.T, stream []byte, step int, limit *limits) (requests [][]string, _ error) {
	var p parser
	var in []byte
	for piece := range slices.Chunk(stream, step) {
		in = slices.Concat(in, piece)
		for {
			args, size, err := p.next(in, limit)
			if err != nil {
				return requests, err
			}
			if size == 0 {
				break
			}
			if len(args) > limit.arguments || size > limit.requestBytes {
				t.Fatalf("accepted a request of %d arguments and %d bytes", len(args), size)
			}
			var request []string
			for _, arg := range args {
				request = append(request, string(arg))
			}
			if in = in[size:]; request != nil {
				requests = append(requests, request)
			}
		}
		if len(in) > limit.requestBytes+maxHeaderBytes {
			t.Fatalf("still waiting after %d bytes", len(in))
		}
	}
	return requests, nil
}

var streams = []struct {
	stream string
	want   [][]string
	err    error
}{
	{"*2\r\n$4\r\nINCR\r\n$0\r\n\r\nPING\n", [][]string{{"INCR", ""}, {"PING"}}, nil},
	{"*1\r\n$12\r\na\r\n\x00*1\r\n$1\r\n\r\n", [][]string{{"a\r\n\x00*1\r\n$1\r\n"}}, nil},
	{"*0\r\n*-1\r\n\r\n \t\nPING\r\n*1\r\n$4\r\nPI", [][]string{{"PING"}}, nil},
	{`a"b c" "\x41\n\q\xZ" 'it\'s\n' ""` + "\r\n", [][]string{{"ab c", "A\nqxZ", `it's\n`, ""}}, nil},
	{"a \"b\r\n", nil, errQuotes},
	{"a \"b\"c\r\n", nil, errQuotes},
	{"a \"b\\\n", nil, errQuotes},
	{"PING\r\n*x\r\n", [][]string{{"PING"}}, errArrayLength},
	{"*1\n", nil, errArrayLength},
	{"*" + strings.Repeat("1", 30), nil, errArrayLength},
	{"*11\r\n", nil, anonymousLimits.tooMany},
	{strings.Repeat("a ", 11) + "\n", nil, anonymousLimits.tooMany},
	{"*1\r\n+a\r\n", nil, protocolError("expected '$', got '+'")},
	{"*1\r\n$-1\r\n", nil, errBulkLength},
	{"*1\r\n$9223372036854775808\r\n", nil, errBulkLength},
	{"*1\r\n$9223372036854775807\r\n", nil, anonymousLimits.tooLong},
	{"*2\r\n$9000\r\n" + strings.Repeat("a", 9000) + "\r\n$9000\r\n", nil, anonymousLimits.tooLong},
	{"*1\r\n$1\r\nabc", nil, errBulkEnd},
	{strings.Repeat("a", 16<<10) + "\n", nil, errInlineSize},
	{"OPTIONS /x HTTP/1.1\r\nINCR a\r\n", nil, errHTTP},
	{"\x16\x03\x01\nINCR a\r\n", nil, errTLS},
}

func TestRequestsAreFoundHoweverTheyAreSplit(t *testing.T) {
	for _, test := range streams {
		for _, step := range []int{1 + len(test.stream)/1000, 7, len(test.stream)} {
			got, err := parseStream(t, []byte(test.stream), step, anonymousLimits)
			if !cmp.Equal(got, test.want) || !errors.Is(err, test.err) {
				t.Errorf("%.60q by %d: got %q, %v; want %q, %v", test.stream, step, got, err, test.want, test.err)
			}
		}
	}
}

func FuzzParser(f *testing.F) {
	small := &limits{arguments: 6, requestBytes: 100, tooMany: "too many", tooLong: "too long"}
	for _, test := range streams {
		f.Add([]byte(test.stream[:min(len(test.stream), 200)]), uint8(0))
	}
	f.Fuzz(func(t *testing.T, stream []byte, step uint8) {
		whole, wholeErr := parseStream(t, stream, len(stream)+1, small)
		split, splitErr := parseStream(t, stream, int(step)+1, small)
		if !cmp.Equal(whole, split) || !errors.Is(wholeErr, splitErr) {
			t.Fatalf("whole: %q, %v; split: %q, %v", whole, wholeErr, split, splitErr)
		}
		// EXEC relies on reading back what was accepted.
		var w writer
		for _, request := range whole {
			w.array(len(request))
			for _, arg := range request {
				w.text(arg)
			}
		}
		if again, err := parseStream(t, w.bytes, len(w.bytes)+1, queuedLimits); err != nil || !cmp.Equal(whole, again) {
			t.Fatalf("%q came back as %q, %v", whole, again, err)
		}
	})
}

func FuzzParseInt(f *testing.F) {
	for _, text := range []string{"", "-", "0", "-0", "+1", "01", "1 ", "9223372036854775807", "9223372036854775808", "-9223372036854775808", "18446744073709551617"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseInt(text, 10, 64)
		valid := err == nil && strconv.FormatInt(want, 10) == text
		if got, ok := parseInt([]byte(text)); ok != valid || ok && got != want {
			t.Fatalf("%q gave %d, %v", text, got, ok)
		}
	})
}

func TestParsingAllocatesNothing(t *testing.T) {
	var p parser
	for _, request := range []string{"*3\r\n$6\r\nINCRBY\r\n$12\r\ncounter:0001\r\n$1\r\n5\r\n", "INCRBY \"a b\\x41\" 5\r\n"} {
		in := make([]byte, len(request))
		allocations := testing.AllocsPerRun(100, func() {
			copy(in, request)
			if args, _, err := p.next(in, anonymousLimits); len(args) != 3 {
				t.Fatal(args, err)
			}
		})
		if allocations > 0 {
			t.Errorf("%q: %v allocations", request, allocations)
		}
	}
}

func TestAPatternOfManyStarsIsQuick(t *testing.T) {
	// With backtracking at every star this would never end.
	if matchGlob(append(bytes.Repeat([]byte("a*"), 200), 'b'), bytes.Repeat([]byte("a"), 512)) {
		t.Error("matched")
	}
}
