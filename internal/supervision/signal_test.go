package supervision

import (
	"testing"
	"time"
)

func (p *puppet) monitor(target *PID) { p.do(func(c *Context[command]) { c.Monitor(target) }) }
func (p *puppet) link(other *PID)     { p.do(func(c *Context[command]) { c.Link(other) }) }
func (p *puppet) trap()               { p.do((*Context[command]).TrapExits) }

// afterwards runs f on the puppet, and holds it there until meanwhile is done.
func (p *puppet) afterwards(meanwhile func(), f func(*Context[command])) {
	gate := make(chan struct{})
	p.do(func(c *Context[command]) { <-gate; f(c) })
	meanwhile()
	close(gate)
}

func TestAMonitorFiresOnceAfterTheStopHook(t *testing.T) {
	play(t, func(s *stage) {
		a, b := s.cast(Temporary)
		target := b.pid()
		a.monitor(target)
		a.monitor(target)
		b.tell(returning(errBoom))
		s.expect("stop b: boom", "a hears down root/b: boom")
	})
}

func TestAMonitorOnADeadActorFiresAtOnce(t *testing.T) {
	play(t, func(s *stage) {
		a, b := s.cast(Temporary)
		target := b.pid()
		b.tell(returning(ErrDone))
		a.monitor(target)
		s.expect("stop b: normal", "a hears down root/b: normal")
	})
}

func TestAMonitorIsOneWayAndEndsWithItsOwner(t *testing.T) {
	play(t, func(s *stage) {
		a, b := s.cast(Temporary)
		target := b.pid()
		a.monitor(target)
		a.tell(returning(errBoom))
		s.expect("stop a: boom")
		for watcher := range target.watchers.all {
			s.Fatalf("%s is dead and still watching", watcher.Path())
		}
	})
}

func TestAMonitorFollowsOneIncarnation(t *testing.T) {
	play(t, func(s *stage) {
		a, b := s.cast(Permanent)
		a.monitor(b.pid())
		b.tell(returning(errBoom))
		s.expectUnordered("stop b: boom", "a hears down root/b: boom", "start b")
		b.tell(returning(errBoom))
		s.expect("stop b: boom", "start b")
	})
}

func TestADownSignalPassesAFullMailboxAndKeepsItsPlace(t *testing.T) {
	play(t, func(s *stage) {
		a, b := s.cast(Temporary)
		a.monitor(b.pid())
		free := a.busy()
		a.tell(s.say("1"), s.say("2"), s.say("3"))
		b.tell(command{do: func(*Context[command]) error {
			if err := a.ref.Send(s.say("reply")); err != nil {
				return err
			}
			return errBoom
		}})
		s.expectError(a.ref.Force(s.say("later")), nil)
		free()
		s.expect("stop b: boom", "1", "2", "3", "reply", "a hears down root/b: boom", "later")
	})
}

func TestDemonitorAndUnlinkDropSignalsAlreadyQueued(t *testing.T) {
	play(t, func(s *stage) {
		a, b := s.cast(Temporary)
		target := b.pid()
		a.trap()
		a.monitor(target)
		a.link(target)
		a.afterwards(func() { b.tell(returning(errBoom)) }, func(c *Context[command]) {
			c.Demonitor(target)
			c.Unlink(target)
		})
		s.expect("stop b: boom")
	})
}

func TestLinks(t *testing.T) {
	cases := []struct {
		name   string
		trap   bool
		reason error
		want   []string
	}{
		{"a normal exit is ignored", false, ErrDone, []string{"stop b: normal"}},
		{"a failure spreads", false, errBoom, []string{"stop b: boom", "stop a: linked actor root/b: boom"}},
		{"a normal exit is trapped", true, ErrDone, []string{"stop b: normal", "a hears exit root/b: normal"}},
		{"a failure is trapped", true, errBoom, []string{"stop b: boom", "a hears exit root/b: boom"}},
	}
	ways := map[string]func(a, b *puppet, end command){
		"linked by the survivor": func(a, b *puppet, end command) { a.link(b.pid()); b.tell(end) },
		"linked by the other":    func(a, b *puppet, end command) { b.link(a.pid()); b.tell(end) },
		"linked too late":        func(a, b *puppet, end command) { pid := b.pid(); b.tell(end); a.link(pid) },
	}
	for _, tc := range cases {
		for way, linkAndEnd := range ways {
			t.Run(tc.name+"/"+way, func(t *testing.T) {
				play(t, func(s *stage) {
					a, b := s.cast(Temporary)
					if tc.trap {
						a.trap()
					}
					linkAndEnd(a, b, returning(tc.reason))
					s.expect(tc.want...)
				})
			})
		}
	}
}

func TestUnlinkWorksBothWays(t *testing.T) {
	play(t, func(s *stage) {
		a, b := s.cast(Temporary)
		other := b.pid()
		a.link(other)
		a.do(func(c *Context[command]) { c.Unlink(other) })
		a.tell(returning(errBoom))
		s.expect("stop a: boom")
	})
}

func TestDeathByALinkCannotBeResumed(t *testing.T) {
	play(t, func(s *stage) {
		a, b := s.puppet("a"), s.puppet("b")
		doomed := b.spec(Temporary)
		doomed.Decide = always(Stop)
		s.start(Supervisor{Intensity: generous, Decide: always(Resume), Children: []Spec{a.spec(Transient), doomed}})
		a.link(b.pid())
		b.tell(returning(errBoom))
		s.expect("stop b: boom", "stop a: linked actor root/b: boom", "start a")
		s.expectEvents(Failed, "root/b stop", "root/a restart")
	})
}

func TestATimerFiresOnTimeAndPastTheBound(t *testing.T) {
	play(t, func(s *stage) {
		a, _ := s.cast(Permanent)
		a.do(func(c *Context[command]) {
			c.After(time.Second, s.say("first"))
			c.After(2*time.Second, s.say("second"))
		})
		s.pass(time.Second - 1)
		s.expect()
		s.pass(1)
		s.expect("first")
		free := a.busy()
		a.tell(s.say("1"), s.say("2"), s.say("3"), s.say("4"))
		s.pass(time.Second)
		free()
		s.expect("1", "2", "3", "4", "second")
	})
}

func TestACancelledTimerIsNotHandledEvenIfDue(t *testing.T) {
	play(t, func(s *stage) {
		a, _ := s.cast(Permanent)
		var due, pending, never *Timer
		a.do(func(c *Context[command]) {
			due, pending = c.After(time.Second, s.say("due")), c.After(time.Minute, s.say("pending"))
			c.After(time.Minute, s.say("kept"))
		})
		a.afterwards(func() { s.pass(time.Second) }, func(*Context[command]) {
			due.Cancel()
			pending.Cancel()
			pending.Cancel()
			never.Cancel()
		})
		s.pass(time.Hour)
		s.expect("kept")
	})
}

func TestATimerDiesWithItsIncarnation(t *testing.T) {
	play(t, func(s *stage) {
		a, _ := s.cast(Permanent)
		a.do(func(c *Context[command]) { c.After(time.Second, s.say("stale")) })
		a.tell(returning(errBoom))
		s.pass(time.Hour)
		s.expect("stop a: boom", "start a")
	})
}
