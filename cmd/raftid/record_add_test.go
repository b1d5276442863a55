package main

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/node/nodetest"
)

func gaplessSequence(t *testing.T) *client.Sequence {
	c, err := client.New(client.Config{Servers: nodetest.Start(t, 1).URLs(), Timeout: time.Minute})
	noError(t, err)
	t.Cleanup(func() { noError(t, c.Close()) })
	_, _, err = c.Sequence("s").Create(t.Context(), client.SequenceSpec{Mode: client.Gapless})
	noError(t, err)
	return c.Sequence("s")
}

func TestEachLineIsAnsweredBeforeTheNextIsWritten(t *testing.T) {
	t.Parallel()
	sequence := gaplessSequence(t)
	input, write := io.Pipe()
	read, output := io.Pipe()
	go func() { output.CloseWithError(addLines(t.Context(), sequence, input, output)) }()
	answers := bufio.NewReader(read)
	for i := 1; i <= 3; i++ {
		_, err := fmt.Fprintf(write, "{\"data\":%d}\r\n\r\n", i)
		noError(t, err)
		if answer, err := answers.ReadString('\n'); !strings.HasPrefix(answer, fmt.Sprintf(`{"id":"%d"`, i)) {
			t.Fatalf("answer %d is %q, %v", i, answer, err)
		}
	}
	noError(t, write.Close())
}

func TestInputBeyondTheLimitsOfOneCallIsAddedInOrder(t *testing.T) {
	t.Parallel()
	var input, output strings.Builder
	const lines = 2200
	for i := 1; i <= lines; i++ {
		fmt.Fprintf(&input, "{\"key\":\"k%d\",\"data\":%q}\n", i, when(i <= 80, strings.Repeat("x", 60_000)))
	}
	noError(t, addLines(t.Context(), gaplessSequence(t), strings.NewReader(input.String()), &output))
	var i int
	for line := range strings.Lines(output.String()) {
		if i++; !strings.HasPrefix(line, fmt.Sprintf(`{"id":"%d","key":"k%d"`, i, i)) {
			t.Fatalf("line %d is %.60s", i, line)
		}
	}
	if i != lines {
		t.Errorf("%d lines came back", i)
	}
}

func TestLineThatIsNotOneRecordIsRefused(t *testing.T) {
	for _, line := range []string{
		`null`, `[{}]`, `{} {}`, `{}}`, `{"key":1}`, `{"key":"a"`, "{\"key\":\"\xff\"}",
		`{"key":"a","key":"b"}`, `{"key":"a","KEY":"b"}`, `{"key":"\ud800"}`,
	} {
		if record, err := parseRecord([]byte(line)); err == nil {
			t.Errorf("%q gave %+v", line, record)
		}
	}
}
