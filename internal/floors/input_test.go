package floors

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/raftid/raftid/internal/api"
)

func sample(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func read(t *testing.T, text string) *Input {
	t.Helper()
	in, err := Read(strings.NewReader(text), "")
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func floor(name string, mark api.Int64) api.Floor { return api.Floor{Name: name, Mark: &mark} }

func wantFloors(t *testing.T, in *Input, want ...api.Floor) {
	t.Helper()
	if diff := cmp.Diff(want, in.Floors); diff != "" {
		t.Errorf("floors (-want +got):\n%s", diff)
	}
}

func each(floors []api.Floor) iter.Seq2[api.Floor, error] {
	return func(yield func(api.Floor, error) bool) {
		for _, f := range floors {
			if !yield(f, nil) {
				return
			}
		}
	}
}

func TestLeafsTableIsTheSameHoweverItWasSaved(t *testing.T) {
	clean := sample(t, "leaf.csv")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"csv":             clean,
		"mysql in a pipe": sample(t, "leaf.tsv"),
		"mysql's box":     sample(t, "leaf-box.txt"),
		"mysql's \\G":     sample(t, "leaf-vertical.txt"),
		"semicolons":      "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
		"bars":            strings.ReplaceAll(clean, ",", "|"),
		"letter case":     strings.Replace(clean, "biz_tag,max_id", "BIZ_TAG, Max ID ", 1),
		"byte-order mark": "\ufeff" + clean,
		"UTF-16":          utf16,
		"GBK":             strings.Replace(clean, "NULL", "\xb6\xa9\xb5\xa5", 1),
		"Windows":         strings.ReplaceAll(clean, "\n", "\r\n"),
		"blank rows":      "\n" + strings.ReplaceAll(clean, "\n", "\n\n,,,,\n  \n"),
		"title":           "Counters of \"production\", 2 January\n\n" + clean,
		"header repeated": strings.Replace(clean, "Refunds", "biz_tag,max_id,step,description,update_time\nRefunds", 1),
		"floats":          strings.Replace(clean, "2001", "2001.0", 1),
		"other order":     "max_id,biz_tag\n2001,orders\n1,Refunds\n2193741234567891235,pay.eu",
	} {
		t.Run(name, func(t *testing.T) {
			// max_id is the next ID, so the mark is one less.
			wantFloors(t, read(t, text), floor("orders", 2000), floor("Refunds", 0), floor("pay.eu", 2193741234567891234))
		})
	}
}

func TestTinyidKeepsItsMaxIDAndItsStripe(t *testing.T) {
	odd, tens := floor("odd", 200001), floor("tens", 5000)
	odd.Start, odd.Increment = new(api.Int64(1)), new(api.Int64(2))
	tens.Start, tens.Increment = new(api.Int64(10)), new(api.Int64(10))
	wantFloors(t, read(t, sample(t, "tinyid.csv")), floor("users", 100001), odd, tens)
}

func TestFloorsCanBeWrittenByHand(t *testing.T) {
	invoices := floor("invoices", 4812)
	invoices.Period = "2027"
	for _, text := range []string{
		"name,mark,period\norders,9007199254740993,\ninvoices,4812,2027\n",
		"   name   |       mark       | period\n----------+------------------+--------\n orders   | 9007199254740993 |\n invoices |             4812 | 2027\n(2 rows)\n",
		`{"Name":"orders","MARK":9007199254740993}` + "\n\n{\n" + `"name":"invoices","mark":"4812","period":"2027"` + "\n}",
	} {
		wantFloors(t, read(t, text), floor("orders", 9007199254740993), invoices)
	}
}

func TestWhatCannotBeReadExactlyIsRefusedWithItsLine(t *testing.T) {
	const leaf, tinyid, line = "title\nbiz_tag,max_id,step\na,5,1\n", "biz_type,max_id,delta,remainder\n", `{"name":"a","mark":"1"}` + "\n\n"
	for text, want := range map[string]string{
		leaf + "b,2.19374E+18,1":                 `line 4: "b": max_id 2.19374E+18 was rounded by a spreadsheet`,
		leaf + `b,"2,19374E+18",1`:               "rounded by a spreadsheet",
		leaf + "b,1e6,1":                         "rounded by a spreadsheet",
		leaf + "b,1.000,1":                       "digits only",
		leaf + "b,2193741234567891200.0,1":       "floating point",
		leaf + "b,-5,1":                          "0 or more",
		leaf + "b,NULL,1":                        `not "NULL"`,
		leaf + "b,,1":                            `not ""`,
		leaf + "b,9223372036854775808,1":         "above the largest ID",
		leaf + "b,1,000,000,1":                   "line 4: the header has 3 columns and this row has 5",
		leaf + "b,12":                            "cut short",
		leaf + "\na,6,1":                         `line 5: "a" is on line 3 too`,
		leaf + "b c,6,1":                         `line 4: sequence name "b c"`,
		leaf + "b~20,6,1":                        `line 4: sequence name "b~20"`,
		leaf + ",6,1":                            "line 4: biz_tag is empty",
		leaf + "b,6,\"1\nc,7,1\n":                "line 4: extraneous or missing",
		tinyid + "a,5,2,2":                       "line 2: \"a\": no ID leaves remainder 2",
		tinyid + "a,5,0,0":                       "no ID leaves remainder 0",
		"biz_type,max_id\na,5":                   "line 1: the column delta is missing",
		"biz_tag,max_id,max_id\na,5,6":           "max_id is there twice",
		"name,mark,Increment\na,41,10":           "line 1: a table cannot define a sequence, so the column increment",
		"a,5,1\nb,6,1":                           "header line",
		"biz_tag,max_id\n":                       "no sequences",
		" \n":                                    "no sequences",
		`e":"z","mark":"1"}` + "\n" + line:       "line 1: malformed JSON",
		`[{"name":"a","mark":"1"}]`:              "each line must be a floor",
		"title\n" + line + line:                  `line 4: "a" is on line 2 too`,
		line + line:                              `line 3: "a" is on line 1 too`,
		line + `{"name":"b"}`:                    `line 3: "b" has no "mark"`,
		line + `{"name":"b","mark":2.19374e+18}`: `line 3: field "mark": 2.19374e+18 is not a whole number`,
		line + `{"name":"b","marc":"1"}`:         `line 3: unknown field "marc"`,
		`{"name":"b","mark":"9","mark":"1"}`:     `line 1: field "mark" is repeated`,
		`{"name":"b","mark":"9","MARK":"1"}`:     `line 1: field "MARK" is repeated`,
		`{"version":"1","name":"b","mark":1}`:    `field "version" must be a whole number`,
		line + `{"name":"b","mark":"12`:          "line 3: the file ends in the middle",
		line + `{"mark":[1],"version":2}`:        "line 3: the export has version 2",
		line + `{"name":"\u001b","mark":"1"}`:    `sequence name "\x1b"`,

		"| biz_tag | max_id |\n| a | 12":                                      "line 2: the header has",
		"| biz_tag | max_id | description |\n| a | 1 | cut\n| b | 2 | x |":    "line 2: the header has",
		"*** 1. row ***\nbiz_tag: a\nmax_id: 1\n*** 2. row ***\nbiz_tag: b\n": "line 4: this row has other columns",
	} {
		if _, err := Read(strings.NewReader(text), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// The two tables' max_id differ by one, so the wrong guess would repeat an ID.
func TestOneSystemsTableIsNotTakenForAnothers(t *testing.T) {
	if _, err := Read(strings.NewReader(sample(t, "tinyid.csv")), Leaf); err == nil || !strings.Contains(err.Error(), "fields of tinyid, not of leaf") {
		t.Errorf("got %v", err)
	}
}

func TestLongNumbersThatEndInZerosGetANote(t *testing.T) {
	if notes := read(t, "biz_tag,max_id\na,5\nb,2193741234567890000").Notes; len(notes) != 1 || !strings.HasPrefix(notes[0], "line 3:") {
		t.Errorf("got %q", notes)
	}
	if notes := read(t, sample(t, "leaf.csv")).Notes; notes != nil {
		t.Errorf("exact numbers got %q", notes)
	}
}

func TestAnExportIsReadBackWhole(t *testing.T) {
	key, scrambled := floor(api.RedisName(3, []byte("a b\xff")), 1<<63-1), floor("orders", -1)
	key.Redis, key.ExpiresAt = true, api.Time(time.Date(2027, 1, 2, 3, 4, 5, 6e6, time.UTC).UnixMilli())
	scrambled.SequenceSpec = api.SequenceSpec{Mode: api.Cached, Start: new(api.Int64(0)), Format: "<{yy}{seq:6}>", Reset: "yearly", Timezone: "UTC", Scramble: true}
	scrambled.Period, scrambled.KeyID, scrambled.Deleted = "2027", "0123", true

	var export bytes.Buffer
	if count, err := Write(&export, each([]api.Floor{key, scrambled})); count != 2 || err != nil {
		t.Fatalf("wrote %d, %v", count, err)
	}
	for line := range bytes.Lines(export.Bytes()) {
		if !json.Valid(line) || !bytes.HasPrefix(line, []byte(`{"version":1,`)) {
			t.Errorf("%s is not a stamped line of JSON", line)
		}
	}
	wantFloors(t, read(t, export.String()), key, scrambled)

	failure := errors.New("no leader")
	if _, err := Write(&export, func(yield func(api.Floor, error) bool) { yield(api.Floor{}, failure) }); !errors.Is(err, failure) {
		t.Errorf("a listing that fails gives %v", err)
	}
}

// Whatever is accepted has usable floors, which survive an export.
func FuzzRead(f *testing.F) {
	for _, name := range []string{"leaf.csv", "leaf.tsv", "leaf-box.txt", "leaf-vertical.txt", "tinyid.csv"} {
		f.Add(sample(f, name))
	}
	f.Add(`{"version":1,"name":"db2~~a~20","mark":"5","redis":true,"expires_at":"2027-01-02T00:00:00Z"}`)
	f.Fuzz(func(t *testing.T, text string) {
		in, err := Read(strings.NewReader(text), "")
		if err != nil {
			return
		}
		var export bytes.Buffer
		if _, err := Write(&export, each(in.Floors)); err != nil {
			t.Fatal(err)
		}
		for i, again := range read(t, export.String()).Floors {
			if was := in.Floors[i]; again.Name != was.Name || *again.Mark != *was.Mark {
				t.Errorf("%s at %d became %s at %d", was.Name, *was.Mark, again.Name, *again.Mark)
			}
		}
	})
}

func leafTable(rows int) string {
	table := []byte("biz_tag,max_id\n")
	for i := range rows {
		table = fmt.Appendf(table, "tag%d,%d\n", i, 1001+i)
	}
	return string(table)
}

func BenchmarkRead100000Rows(b *testing.B) {
	table := leafTable(100_000)
	for b.Loop() {
		if _, err := Read(strings.NewReader(table), Leaf); err != nil {
			b.Fatal(err)
		}
	}
}
