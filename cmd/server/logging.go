package main

import (
	"io"
	"log/slog"
	"sync"
	"time"
)

// logDelay is the longest that a line waits to be written, and so the most that kill -9 can lose.
const logDelay = 50 * time.Millisecond

func newLogger(out io.Writer, format string, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}

// logBuffer gathers lines, so that a busy node does not make a system call for each message.
// It passes on whole lines only.
type logBuffer struct {
	out io.Writer

	mu      sync.Mutex
	pending []byte
	timer   *time.Timer
}

func (b *logBuffer) Write(line []byte) (int, error) {
	const limit = 32 << 10
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.pending) == 0 {
		b.timer = time.AfterFunc(logDelay, b.Flush)
	}
	b.pending = append(b.pending, line...)
	if len(b.pending) >= limit {
		b.flush()
	}
	return len(line), nil
}

// Flush writes what is waiting. Call it before the process ends.
func (b *logBuffer) Flush() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.flush()
}

func (b *logBuffer) flush() {
	if len(b.pending) == 0 {
		return
	}
	b.timer.Stop()
	// Lines that cannot be written have nowhere to be reported. Later ones get their own try.
	_, _ = b.out.Write(b.pending)
	b.pending = b.pending[:0]
}
