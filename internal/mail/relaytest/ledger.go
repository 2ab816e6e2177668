package relaytest

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"
)

// Mail is one message as the relay took it.
type Mail struct {
	From string
	To   []string
	// Parameters is what followed the address in MAIL.
	Parameters string
	// MessageID has its angle brackets.
	MessageID string
	// Data is the content with its dot-stuffing undone.
	Data []byte
	At   time.Time
	// TLS and Mechanism describe the connection that brought it.
	TLS       bool
	Mechanism string
}

// ledger records what a relay has received.
type ledger struct {
	mu     sync.Mutex
	mail   []Mail
	copies map[string]int
	count  int
	// changed is closed by the next mail, if anyone waits for it.
	changed chan struct{}
}

func (l *ledger) record(m Mail, idOnly bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.count++
	l.copies[m.MessageID]++
	if !idOnly {
		m.Data = bytes.Clone(m.Data)
		l.mail = append(l.mail, m)
	}
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

// Mail returns what was received, in order. It is empty with IDsOnly.
func (l *ledger) Mail() []Mail {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.mail)
}

// Count is how many messages were received, copies included.
func (l *ledger) Count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.count
}

// Distinct is how many different Message-IDs were received.
func (l *ledger) Distinct() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.copies)
}

// Copies is how often a Message-ID, with its angle brackets, was received.
func (l *ledger) Copies(messageID string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.copies[messageID]
}

// Counts returns the number of copies of every Message-ID.
func (l *ledger) Counts() map[string]int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.copies)
}

// await returns once n messages have been received in all, or with an error when ctx ends.
func (l *ledger) await(ctx context.Context, n int) error {
	for {
		l.mu.Lock()
		if l.changed == nil {
			l.changed = make(chan struct{})
		}
		count, changed := l.count, l.changed
		l.mu.Unlock()
		if count >= n {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("the relay has %d of %d messages: %w", count, n, ctx.Err())
		}
	}
}

// Wait returns the mail once there are n messages, and fails the test if that takes a minute.
func (l *ledger) Wait(t testing.TB, n int) []Mail {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := l.await(ctx, n); err != nil {
		t.Fatal(err)
	}
	return l.Mail()
}

// messageID finds the Message-ID header, which may be folded.
func messageID(data []byte) string {
	const name = "message-id:"
	for len(data) > len(name) && data[0] != '\r' {
		if bytes.EqualFold(data[:len(name)], []byte(name)) {
			id, _, _ := bytes.Cut(bytes.TrimLeft(data[len(name):], " \t\r\n"), []byte("\r\n"))
			return string(id)
		}
		_, data, _ = bytes.Cut(data, []byte("\n"))
	}
	return ""
}
