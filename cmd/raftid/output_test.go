package main

import (
	"strings"
	"testing"
)

func TestTablesShowControlCharactersAsText(t *testing.T) {
	var shown strings.Builder
	table := newTable(&shown, "MODULE", "HOST")
	table.row("a\tb\n\x1b[2J\u009b\u202e", "")
	table.row("计费\xff", "h")
	noError(t, table.flush())
	want := `MODULE                     HOST
a\tb\n\x1b[2J\u009b\u202e  -
计费�                        h
`
	if shown.String() != want {
		t.Errorf("got\n%swant\n%s", &shown, want)
	}
}
