package storetest

import (
	"context"
	"errors"
	"sync"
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
	// probes holds the ids of the messages that AwaitOpen made.
	probes map[string]bool
}

// Listen watches a store, and returns once it hears what the writer commits.
func Listen(watched store.Store, writer Tester) *Listener {
	t := writer.T
	l := &Listener{writer: writer, events: make(chan message.Event, 1000), probes: map[string]bool{}}
	var watch sync.WaitGroup
	t.Cleanup(watch.Wait)
	watch.Go(func() {
		if err := watched.Watch(t.Context(), func(e message.Event) { l.events <- e }); !errors.Is(err, context.Canceled) {
			t.Errorf("Watch ended with %v before its context did", err)
		}
	})
	l.AwaitOpen()
	return l
}

// AwaitOpen commits events until one is heard: Watch does not say when its stream is open.
func (l *Listener) AwaitOpen() {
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

// Want waits for the next event, which must be the update's.
func (l *Listener) Want(update store.Update) {
	t := l.writer.T
	t.Helper()
	for timeout := time.After(patience); ; {
		select {
		case event := <-l.events:
			if !l.probes[event.ID] {
				WantEqual(t, "the next event", event, *update.Event)
				return
			}
		case <-timeout:
			t.Fatalf("no event came for %s", update.ID)
		}
	}
}

func testWatch(_ *testing.T, s *subject) {
	listener := Listen(s.peer(), s.Tester)
	in := Sample(message.Queued)
	s.Insert(in)
	claimed := s.Claim(1)[0]
	s.renew(time.Hour, claimed.Version())
	silent := released(claimed)
	s.Apply(store.Batch{Updates: []store.Update{silent}})

	// The second event equals the first, and the third differs in one field.
	update := Sent(after(claimed, silent))
	update.Event.Reason = message.ReasonRejected
	for _, attempts := range []int{1, 1, 2} {
		update.Event.Attempts = attempts
		s.Apply(store.Batch{Updates: []store.Update{update}})
		listener.Want(update)
		update.Token, update.Next = update.Next, store.NewToken()
	}
}

func testNoWatch(t *testing.T, s *subject) {
	WantEqual(t, "the error of Watch", s.Store.Watch(t.Context(), func(message.Event) {}), store.ErrNoWatch)
}
