package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
)

// arrivals records when each message of a run reached the relay.
type arrivals struct {
	minSize  int           // a smaller mail has lost content, and does not count
	complete chan struct{} // closed once every message has come

	mu       sync.Mutex
	at       []time.Time // by message number; the first copy's
	distinct int
	extra    int // further copies, and mail that is not a whole message of this run
}

func newArrivals(messages, minSize int) *arrivals {
	return &arrivals{minSize: minSize, at: make([]time.Time, messages), complete: make(chan struct{})}
}

// observe is the relay's script. It lets the relay answer as usual.
func (a *arrivals) observe(command relaytest.Command) (usual relaytest.Action) {
	if command.Verb != relaytest.EndOfData {
		return usual
	}
	n, numbered := numberOf(command.Data)
	a.mu.Lock()
	defer a.mu.Unlock()
	if !numbered || n < 0 || n >= len(a.at) || len(command.Data) < a.minSize || !a.at[n].IsZero() {
		a.extra++
		return usual
	}
	a.at[n] = time.Now()
	if a.distinct++; a.distinct == len(a.at) {
		close(a.complete)
	}
	return usual
}

func (a *arrivals) counts() (distinct, extra int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.distinct, a.extra
}

// await returns the time of each arrival once all have come. It fails when a
// whole quiet period brings none.
func (a *arrivals) await(ctx context.Context, quiet time.Duration) ([]time.Time, error) {
	for {
		before, _ := a.counts()
		select {
		case <-a.complete:
			return a.at, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(quiet):
		}
		if err := a.missing(before); err != nil {
			return nil, err
		}
	}
}

// missing describes what has not come, if the count has not moved from before.
func (a *arrivals) missing(before int) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	first := slices.IndexFunc(a.at, time.Time.IsZero)
	if first < 0 || a.distinct > before {
		return nil
	}
	return fmt.Errorf("%d of %d acknowledged messages never reached the relay whole; the first is number %d",
		len(a.at)-a.distinct, len(a.at), first)
}
