package supervision

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func (s *stage) dynamic(limit int) *Dynamic[command] {
	s.Helper()
	d := NewDynamic[command](limit)
	s.start(Supervisor{Children: []Spec{d.Spec("pool")}})
	return d
}

func (p *puppet) spawn(d *Dynamic[command]) *puppet {
	p.stage.Helper()
	_, err := d.Spawn(p.name, p.ref, p)
	p.stage.expectError(err, nil)
	synctest.Wait()
	return p
}

func TestADynamicChildEndsAlone(t *testing.T) {
	play(t, func(s *stage) {
		d := s.dynamic(3)
		a, b, c := s.puppet("a").spawn(d), s.puppet("b").spawn(d), s.puppet("c").spawn(d)
		c.monitor(a.pid())
		a.tell(returning(errBoom))
		b.tell(returning(ErrDone))
		s.expect("start a", "start b", "start c", "stop a: boom", "c hears down root/pool/a: boom", "stop b: normal")
		s.expectEvents(Failed, "root/pool/a stop")
		if len(s.events) != 1 || d.Len() != 1 {
			s.Fatalf("%d children after %v, want 1 after only the failure", d.Len(), s.events)
		}
		s.expectError(a.ref.Send(returning(nil)), ErrStopped)
		s.expectEvents(DeadLetter, "root/pool/a")
	})
}

func TestSpawnIsRefusedWhenFullOrStopped(t *testing.T) {
	play(t, func(s *stage) {
		b := s.puppet("b")
		_, err := NewDynamic[command](1).Spawn("b", b.ref, b)
		s.expectError(err, ErrStopped)

		d := s.dynamic(1)
		a := s.puppet("a").spawn(d)
		_, err = d.Spawn("b", b.ref, b)
		s.expectError(err, ErrFull)
		b.tell(s.say("kept"))
		a.tell(returning(ErrDone))
		b.spawn(d)
		s.expect("start a", "stop a: normal", "start b", "kept")

		s.system.Stop()
		_, err = d.Spawn("a", a.ref, a)
		s.expectError(err, ErrStopped)
	})
}

func TestSpawnDoesNotWaitForStart(t *testing.T) {
	play(t, func(s *stage) {
		d, a := s.dynamic(1), s.puppet("a")
		a.onStart = func(c *Context[command]) error { <-c.Context().Done(); return nil }
		s.expectToTake(0, func() { a.spawn(d) })
		s.expect("start a")
	})
}

func TestDynamicChildrenStopTogetherUnderOneTimer(t *testing.T) {
	play(t, func(s *stage) {
		d := s.dynamic(6)
		for range 3 {
			slow := s.puppet("slow")
			slow.onStop = func() { time.Sleep(defaultShutdown - time.Second) }
			slow.spawn(d)
			s.puppet("stuck").spawn(d).busy()
		}
		s.expectToTake(defaultShutdown, s.system.Stop)
		s.expectEvents(Abandoned, "root/pool/stuck", "root/pool/stuck", "root/pool/stuck")
		if d.Len() != 0 {
			s.Fatalf("%d children are left", d.Len())
		}
	})
}

func TestARestartedDynamicIsEmptyAndTakesChildren(t *testing.T) {
	play(t, func(s *stage) {
		keeper, d := s.puppet("keeper"), NewDynamic[command](1)
		s.start(Supervisor{Strategy: RestForOne, Intensity: generous, Children: []Spec{keeper.spec(Permanent), d.Spec("pool")}})
		s.puppet("a").spawn(d)
		keeper.tell(returning(errBoom))
		s.puppet("b").spawn(d)
		s.expect("start a", "stop keeper: boom", "stop a: shut down", "start keeper", "start b")
	})
}

func TestStopWhileChildrenAreBeingAddedLeavesNone(t *testing.T) {
	play(t, func(s *stage) {
		d := s.dynamic(500)
		underWay := make(chan struct{}, 4)
		var spawning sync.WaitGroup
		for range cap(underWay) {
			spawning.Go(func() {
				for n := 0; ; n++ {
					a := s.puppet("a")
					if _, err := d.Spawn("a", a.ref, a); errors.Is(err, ErrStopped) {
						return
					}
					if n == 0 {
						underWay <- struct{}{}
					}
				}
			})
		}
		<-underWay
		s.expectToTake(0, s.system.Stop)
		spawning.Wait()
		counts := make(map[string]int)
		for _, line := range s.lines() {
			counts[line]++
		}
		if counts["start a"] == 0 || counts["start a"] != counts["stop a: shut down"] || d.Len() != 0 {
			s.Fatalf("%d children are left after %v", d.Len(), counts)
		}
	})
}
