package supervision

import (
	"errors"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestChildrenStartInOrderAndStopInReverse(t *testing.T) {
	play(t, func(s *stage) {
		a, b, c := s.puppet("a"), s.puppet("b"), s.puppet("c")
		b.onStart = func(*Context[command]) error { time.Sleep(time.Second); s.note("b is up"); return nil }
		b.onStop = func() { time.Sleep(time.Second); s.note("b is down") }
		inner := Supervisor{Children: []Spec{b.spec(Permanent)}}
		system, err := Start(Supervisor{Children: []Spec{a.spec(Permanent), inner.Spec("inner"), c.spec(Permanent)}}.Spec("root"), s.hook)
		s.expectError(err, nil)
		s.expect("start a", "start b", "b is up", "start c")

		var stopping sync.WaitGroup
		stopping.Go(system.Stop)
		system.Stop()
		stopping.Wait()
		<-system.Done()
		s.expect("stop c: shut down", "stop b: shut down", "b is down", "stop a: shut down")
		s.expectError(system.Err(), nil)
		s.expectEvents(Failed)
	})
}

func TestAFailedFirstStartUndoesTheEarlierChildren(t *testing.T) {
	play(t, func(s *stage) {
		a, b, c := s.puppet("a"), s.puppet("b"), s.puppet("c")
		b.failStarts(1)
		c.tell(s.say("queued"))
		root := Supervisor{Intensity: generous, Children: []Spec{a.spec(Permanent), b.spec(Permanent), c.spec(Permanent)}}
		_, err := Start(root.Spec("root"), s.hook)
		s.expectError(err, errBoom)
		s.pass(time.Hour)
		s.expect("start a", "start b", "stop b: boom", "stop a: shut down", "queued bounced: the actor has stopped")
	})
}

func TestACrashOnTheFirstMessageIsNotAFailedStart(t *testing.T) {
	play(t, func(s *stage) {
		a := s.puppet("a")
		a.tell(returning(errBoom))
		s.start(Supervisor{Intensity: generous, Children: []Spec{a.spec(Permanent)}})
		s.expectEvents(Restarted, "root/a restart")
	})
}

func TestStartRefusesABadTree(t *testing.T) {
	broken := Worker("a", NewRef[command](1), func() Actor[command] { panic("oops") })
	for want, children := range map[string][]Spec{
		`"root" has two children named "a"`:  {broken, broken},
		`the spec of "root/b" was not made`:  {{Name: "b"}},
		"starting a: panic with a value of ": {broken},
	} {
		if _, err := Start(Supervisor{Children: children}.Spec("root"), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestStopIsPrompt(t *testing.T) {
	waitForOrder := func(c *Context[command]) error { <-c.Context().Done(); return c.Context().Err() }
	for name, prepare := range map[string]func(*stage, *puppet){
		"after a restart":  func(s *stage, b *puppet) { b.tell(returning(errBoom)); s.pass(time.Minute) },
		"during a backoff": func(_ *stage, b *puppet) { b.tell(returning(errBoom)) },
		"during a handler": func(_ *stage, b *puppet) { b.tell(command{do: waitForOrder}) },
		"during a start": func(s *stage, b *puppet) {
			b.onStart = waitForOrder
			b.tell(returning(errBoom))
			s.pass(time.Minute)
		},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, func(s *stage) {
				prepare(s, s.trio(Supervisor{Intensity: generous, Backoff: fixed(time.Minute)}))
				s.expectToTake(0, s.system.Stop)
				s.expectError(s.system.Err(), nil)
				s.lines()
				s.pass(time.Hour)
				s.expect()
			})
		})
	}
}

func TestAnErrorAfterTheOrderToStopIsNoFailure(t *testing.T) {
	play(t, func(s *stage) {
		a, _ := s.cast(Permanent)
		a.tell(s.traced("in hand", command{do: func(c *Context[command]) error {
			<-c.Context().Done()
			c.Next() // must take nothing
			return errBoom
		}}), s.say("queued"))
		s.system.Stop()
		s.expect("stop b: shut down", "in hand bounced: boom", "stop a: shut down", "queued bounced: the actor has stopped")
		s.expectEvents(Failed)
	})
}

func TestStopFromAHandlerReturnsAfterTheShutdownTimeout(t *testing.T) {
	play(t, func(s *stage) {
		a, _ := s.cast(Permanent)
		a.do(func(*Context[command]) { s.system.Stop(); s.note("returned") })
		s.expectToTake(defaultShutdown, func() { <-s.system.Done() })
		s.expect("stop b: shut down", "returned", "stop a: shut down")
	})
}

func TestAnActorThatHangsIsAbandonedAndFencedOff(t *testing.T) {
	play(t, func(s *stage) {
		watcher, a, b := s.puppet("watcher"), s.puppet("a"), s.puppet("b")
		stuck := b.spec(Permanent)
		stuck.Shutdown = time.Second
		s.start(Supervisor{Strategy: RestForOne, Intensity: generous, Children: []Spec{
			watcher.spec(Permanent), a.spec(Permanent), stuck,
		}})
		watcher.monitor(b.pid())
		gate := make(chan struct{})
		b.do(func(c *Context[command]) {
			<-gate
			c.After(0, s.say("the old one's timer"))
			c.Next()
			panic("too late to matter")
		})
		a.tell(returning(errBoom))
		s.pass(time.Second)
		s.expectUnordered("stop a: boom", "watcher hears down root/b: did not stop in time and was abandoned", "start a", "start b")

		free := b.busy()
		b.tell(s.say("for the new one"))
		close(gate)
		s.expect("stop b: panic with a value of type string")
		free()
		s.expect("for the new one")
		s.expectEvents(Abandoned, "root/b")
		s.expectEvents(Failed, "root/a restart")
		if got := s.system.Snapshot(); got.Abandoned != 1 || got.Root.Children[2].State != Running {
			s.Fatalf("snapshot is %+v, want one abandoned and b running", got)
		}
	})
}

func TestAStopHookThatPanicsRunsOnceAndIsAFailure(t *testing.T) {
	play(t, func(s *stage) {
		a, _ := s.cast(Transient)
		a.onStop = func() { panic("oops") }
		a.tell(returning(ErrDone))
		s.expect("stop a: normal", "start a")
		s.expectEvents(Failed, "root/a restart")
	})
}

func TestGoexitIsAFailure(t *testing.T) {
	play(t, func(s *stage) {
		a, _ := s.cast(Transient)
		a.do(func(*Context[command]) { runtime.Goexit() })
		s.expect("stop a: "+errGoexit.Error(), "start a")
	})
}

func TestAPanicsTextHoldsNoUserData(t *testing.T) {
	var empty []error
	for want, crash := range map[string]func() error{
		"panic with a value of type string":                          func() error { panic("ana@example.org") },
		"panic with a value of type *errors.errorString":             func() error { panic(errors.New("ana@example.org")) },
		"panic: runtime error: index out of range [0] with length 0": func() error { return empty[0] },
	} {
		got, _ := errors.AsType[*Panic](guard(crash))
		if got.Error() != want || !strings.Contains(string(got.Stack), t.Name()) {
			t.Errorf("got %q, want %q and a stack through this test:\n%s", got, want, got.Stack)
		}
	}
}

func TestSnapshotShowsTheTreeWhileAnActorIsBusy(t *testing.T) {
	play(t, func(s *stage) {
		a, b, c, d := s.puppet("a"), s.puppet("b"), s.puppet("c"), s.puppet("d")
		dynamic := NewDynamic[command](1)
		s.start(Supervisor{Intensity: generous, Backoff: fixed(time.Second), Children: []Spec{
			a.spec(Permanent), b.spec(Permanent), c.spec(Temporary), dynamic.Spec("dynamic"),
		}})
		b.tell(returning(errBoom))
		s.pass(time.Second)
		b.tell(panicking("ana@example.org"))
		a.busy()
		a.tell(returning(nil), returning(nil))
		c.tell(returning(ErrDone))
		d.spawn(dynamic)
		var letters []Letter
		for range keptLetters + 5 {
			s.pass(time.Millisecond)
			s.expectError(c.ref.Send(returning(nil)), ErrStopped)
			letters = append(letters, Letter{"root/c", "supervision.command", ErrStopped.Error(), time.Now()})
		}

		want := Snapshot{DeadLetters: len(letters), Letters: letters[5:], Root: Status{
			Path: "root", Strategy: "one_for_one", State: Running, Children: []Status{
				{Path: "root/a", State: Running, Mailbox: 2},
				{
					Path: "root/b", State: Restarting, Restarts: 1, LastDirective: Restart,
					LastFailure: "panic with a value of type string", LastFailureAt: letters[0].At.Add(-time.Millisecond),
				},
				{Path: "root/c", State: Stopped},
				{Path: "root/dynamic", Strategy: "dynamic", State: Running, Dynamic: 1},
			},
		}}
		if diff := cmp.Diff(want, s.system.Snapshot()); diff != "" {
			s.Fatalf("(-want +got):\n%s", diff)
		}
	})
}
