package main

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// writes records each call of Write.
type writes struct {
	mu    sync.Mutex
	calls []string
}

func (w *writes) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls = append(w.calls, string(p))
	return len(p), nil
}

func (w *writes) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Join(w.calls, "")
}

func TestALoneLogLineIsWrittenSoon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out writes
		lines := &logBuffer{out: &out}
		for _, want := range []string{"line\n", "line\nline\n"} {
			fmt.Fprintln(lines, "line")
			time.Sleep(logDelay)
			synctest.Wait()
			if out.String() != want {
				t.Fatalf("got %q, want %q", out.String(), want)
			}
		}
	})
}

func TestABurstOfLogLinesIsWrittenWholeInFewCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out writes
		var want strings.Builder
		lines := &logBuffer{out: &out}
		for i := range 10_000 {
			fmt.Fprintln(lines, "line", i)
			fmt.Fprintln(&want, "line", i)
		}
		lines.Flush()

		if out.String() != want.String() {
			t.Error("lines were lost or changed")
		}
		if n := len(out.calls); n < 2 || n > 10 {
			t.Errorf("%d bytes took %d writes, want a few", want.Len(), n)
		}
		for _, call := range out.calls {
			if !strings.HasSuffix(call, "\n") {
				t.Errorf("a write ends within a line: …%s", call[len(call)-10:])
			}
		}
	})
}
