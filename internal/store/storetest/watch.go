package storetest

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
)

// patience is how long a test waits for an event. Only a failing one waits that long.
const patience = 90 * time.Second

// Listener collects what a store's Watch hears, until the test ends.
type Listener struct {
	writer Tester
	events chan message.Event
	// probes holds the ids of the messages that AwaitRecovery made.
	probes map[string]bool
}

// Listen watches a store for what the writer commits, and returns once the stream is open.
func Listen(watched store.Store, writer Tester) *Listener {
	t := writer.T
	t.Helper()
	l := &Listener{writer: writer, events: make(chan message.Event, 1000), probes: map[string]bool{}}
	opened, ended := make(chan struct{}), make(chan struct{})
	t.Cleanup(func() { <-ended })
	go func() {
		defer close(ended)
		err := watched.Watch(t.Context(), func() { close(opened) }, func(e message.Event) { l.events <- e })
		if !errors.Is(err, context.Canceled) {
			t.Errorf("Watch ended with %v before its context did", err)
		}
	}()
	select {
	case <-opened:
	case <-ended:
		t.FailNow()
	}
	return l
}

// AwaitRecovery commits events until one is heard, for a stream that has lost its place.
func (l *Listener) AwaitRecovery() {
	l.writer.T.Helper()
	fresh := map[string]bool{}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline) && !l.writer.T.Failed(); {
		probe := Sample(message.Sending)
		l.probes[probe.ID], fresh[probe.ID] = true, true
		l.writer.Insert(probe)
		l.writer.Apply(store.Batch{Updates: []store.Update{Sent(probe.Record)}})
		for quiet := false; !quiet; {
			select {
			case event := <-l.events:
				if fresh[event.ID] {
					return
				}
			case <-time.After(200 * time.Millisecond):
				quiet = true
			}
		}
	}
	l.writer.T.Fatal("Watch hears nothing")
}

// Want waits for the next events, which must be those of the updates, in any order.
func (l *Listener) Want(updates ...store.Update) {
	t := l.writer.T
	t.Helper()
	got, want := map[string]message.Event{}, map[string]message.Event{}
	for _, update := range updates {
		want[update.ID] = *update.Event
	}
	for timeout := time.After(patience); len(got) < len(want); {
		select {
		case event := <-l.events:
			if !l.probes[event.ID] {
				got[event.ID] = event
			}
		case <-timeout:
			t.Fatalf("%d events came, want %d", len(got), len(want))
		}
	}
	WantEqual(t, "the next events", got, want)
}

func testWatch(_ *testing.T, s *subject) {
	listener := Listen(s.peer(), s.Tester)
	for _, n := range []int{1, 12} {
		s.Insert(Samples(message.Queued, n)...)
		claimed := s.Claim(n)
		s.renew(time.Hour, claimed[0].Version())
		updates := make([]store.Update, n)
		for i, r := range claimed {
			updates[i] = Sent(r)
		}
		// The second event equals the first, the third update has none, and the last differs in one field.
		for _, attempts := range []int{1, 1, 0, 2} {
			for i := range updates {
				if updates[i].Event = nil; attempts > 0 {
					updates[i].Event = new(claimed[i].Announce(message.NewStamp(node, claimed[i].CreatedAt)))
					updates[i].Event.Attempts, updates[i].Event.Reason = attempts, message.ReasonRejected
				}
			}
			s.Apply(store.Batch{Updates: updates})
			if attempts > 0 {
				listener.Want(updates...)
			}
			for i := range updates {
				updates[i].Token, updates[i].Next = updates[i].Next, store.NewToken()
			}
		}
	}
}

func testNoWatch(t *testing.T, s *subject) {
	WantEqual(t, "the error of Watch", s.Store.Watch(t.Context(), func() { t.Error("it opened") }, func(message.Event) {}), store.ErrNoWatch)
}
