package supervision

import (
	"errors"
	"testing"
	"time"
)

// trio starts permanent puppets a, b and c under root, and returns b.
func (s *stage) trio(root Supervisor) *puppet {
	s.Helper()
	b := s.puppet("b")
	root.Children = []Spec{s.puppet("a").spec(Permanent), b.spec(Permanent), s.puppet("c").spec(Permanent)}
	s.start(root)
	return b
}

func TestStrategies(t *testing.T) {
	for strategy, want := range map[Strategy][]string{
		OneForOne:  {"stop b: boom", "start b"},
		RestForOne: {"stop b: boom", "stop c: shut down", "start b", "start c"},
		OneForAll:  {"stop b: boom", "stop c: shut down", "stop a: shut down", "start a", "start b", "start c"},
	} {
		t.Run(strategy.String(), func(t *testing.T) {
			play(t, func(s *stage) {
				// A budget of one shows that a group restart counts once, and that the exits of
				// the replaced siblings are not taken for their successors'.
				b := s.trio(Supervisor{Strategy: strategy, Intensity: Intensity{1, time.Hour}})
				b.tell(returning(errBoom))
				s.pass(time.Minute)
				s.expect(want...)
				s.expectError(s.system.Err(), nil)
			})
		})
	}
}

func TestRestartPolicies(t *testing.T) {
	for name, tc := range map[string]struct {
		policy    RestartPolicy
		directive Directive
		exit      error
		restarted bool
	}{
		"permanent, normal":  {Permanent, Restart, ErrDone, true},
		"permanent, failed":  {Permanent, Restart, errBoom, true},
		"permanent, stopped": {Permanent, Stop, errBoom, true},
		"transient, normal":  {Transient, Restart, ErrDone, false},
		"transient, failed":  {Transient, Restart, errBoom, true},
		"transient, stopped": {Transient, Stop, errBoom, false},
		"temporary, normal":  {Temporary, Restart, ErrDone, false},
		"temporary, failed":  {Temporary, Restart, errBoom, false},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, func(s *stage) {
				a := s.puppet("a")
				s.start(Supervisor{Intensity: generous, Decide: always(tc.directive), Children: []Spec{a.spec(tc.policy)}})
				a.tell(returning(tc.exit))
				if tc.restarted {
					s.expectEvents(Restarted, "root/a "+tc.directive.String())
					s.expectError(a.ref.Send(returning(nil)), nil)
				} else {
					s.expectEvents(Restarted)
					s.expectError(a.ref.Send(returning(nil)), ErrStopped)
				}
			})
		})
	}
}

func TestATemporaryChildsCrashDisturbsNoSibling(t *testing.T) {
	play(t, func(s *stage) {
		a := s.puppet("a")
		s.start(Supervisor{Strategy: OneForAll, Children: []Spec{a.spec(Temporary), s.puppet("b").spec(Permanent)}})
		a.tell(returning(errBoom))
		s.expect("stop a: boom")
		s.expectEvents(Failed, "root/a stop")
	})
}

func TestAGroupRestartDropsTemporaryAndRevivesTransientChildren(t *testing.T) {
	play(t, func(s *stage) {
		a, temp, trans := s.puppet("a"), s.puppet("temp"), s.puppet("trans")
		s.start(Supervisor{Strategy: OneForAll, Intensity: generous, Backoff: fixed(time.Second), Children: []Spec{
			a.spec(Permanent), temp.spec(Temporary), trans.spec(Transient),
		}})
		trans.tell(returning(ErrDone))
		a.tell(returning(errBoom))
		trans.tell(s.say("revived"))
		s.pass(time.Second)
		s.expect("stop trans: normal", "stop a: boom", "stop temp: shut down", "start a", "start trans", "revived")
		s.expectError(temp.ref.Send(returning(nil)), ErrStopped)
	})
}

func TestAnEarlierChildsCrashTakesOverALaterOnesBackoff(t *testing.T) {
	play(t, func(s *stage) {
		a, b := s.puppet("a"), s.puppet("b")
		s.start(Supervisor{Strategy: RestForOne, Intensity: generous, Backoff: fixed(2 * time.Second), Children: []Spec{
			a.spec(Permanent), b.spec(Permanent),
		}})
		b.tell(returning(errBoom))
		s.pass(time.Second)
		a.tell(returning(errBoom))
		s.pass(time.Second)
		s.expect("stop b: boom", "stop a: boom")
		s.pass(time.Second)
		s.expect("start a", "start b")
	})
}

func TestResumeKeepsTheIncarnation(t *testing.T) {
	play(t, func(s *stage) {
		b := s.trio(Supervisor{Strategy: OneForAll, Decide: always(Resume)})
		before := b.pid()
		b.tell(s.traced("bad", panicking("oops")), s.say("next"))
		s.expect("bad bounced: panic with a value of type string", "next")
		s.expectEvents(Failed, "root/b resume")
		if b.pid() != before {
			s.Fatal("the actor was replaced")
		}
	})
}

func TestStopDisturbsNoSiblingAndSpendsNoBudget(t *testing.T) {
	play(t, func(s *stage) {
		b := s.trio(Supervisor{Strategy: OneForAll, Decide: always(Stop), Backoff: fixed(time.Second)})
		for range 3 {
			b.tell(returning(errBoom))
			s.expect("stop b: boom")
			s.pass(time.Second)
			s.expect("start b")
		}
	})
}

func TestEscalateStopsTheChildrenAndHandsTheCauseUp(t *testing.T) {
	play(t, func(s *stage) {
		a, b := s.puppet("a"), s.puppet("b")
		inner := Supervisor{Intensity: generous, Decide: always(Escalate), Children: []Spec{a.spec(Permanent), b.spec(Permanent)}}
		s.start(Supervisor{
			Intensity: generous,
			Decide: func(failure error) Directive {
				if _, ok := errors.AsType[*Panic](failure); ok {
					return Resume // which a supervisor that gave up cannot
				}
				return Escalate
			},
			Children: []Spec{inner.Spec("inner")},
		})
		b.tell(panicking("oops"))
		s.expect("stop b: panic with a value of type string", "stop a: shut down", "start a", "start b")
		b.tell(returning(errBoom))
		<-s.system.Done()
		s.expectError(s.system.Err(), errBoom)
		s.expectEvents(Failed,
			"root/inner/b escalate", "root/inner restart", "root/inner/b escalate", "root/inner escalate", "root stop")
	})
}

func TestAChildsOwnDeciderAndBackoffComeFirst(t *testing.T) {
	play(t, func(s *stage) {
		a := s.puppet("a")
		spec := a.spec(Permanent)
		spec.Decide, spec.Backoff = always(Stop), new(fixed(time.Second))
		s.start(Supervisor{Decide: always(Escalate), Backoff: fixed(time.Hour), Children: []Spec{spec}})
		a.tell(returning(errBoom))
		s.pass(time.Second)
		s.expect("stop a: boom", "start a")
	})
}

func TestIntensityIsASlidingWindow(t *testing.T) {
	play(t, func(s *stage) {
		b := s.trio(Supervisor{Intensity: Intensity{2, 10 * time.Second}})
		for range 5 {
			s.pass(6 * time.Second)
			b.tell(returning(errBoom))
			s.expect("stop b: boom", "start b")
		}
		b.tell(returning(errBoom))
		<-s.system.Done()
		s.expect("stop b: boom", "stop c: shut down", "stop a: shut down")
		s.expectError(s.system.Err(), ErrIntensity)
		s.expectError(s.system.Err(), errBoom)
		s.expectError(b.ref.Send(returning(nil)), ErrStopped)
	})
}

func TestNormalExitsOfAPermanentChildSpendBudget(t *testing.T) {
	play(t, func(s *stage) {
		s.trio(Supervisor{Excused: func(error) bool { return true }}).tell(returning(ErrDone))
		s.expectError(s.system.Err(), ErrIntensity)
	})
}

func TestExcusedFailuresSpendNoBudget(t *testing.T) {
	play(t, func(s *stage) {
		a := s.puppet("a")
		inner := Supervisor{Children: []Spec{a.spec(Permanent)}}
		s.start(Supervisor{
			Excused:  func(err error) bool { return errors.Is(err, ErrIntensity) && errors.Is(err, errBoom) },
			Children: []Spec{inner.Spec("inner")},
		})
		for range 3 {
			a.tell(returning(errBoom))
			s.expect("stop a: boom", "start a")
		}
		a.tell(panicking("not excused"))
		s.expectError(s.system.Err(), ErrIntensity)
	})
}

func TestAFailedRestartIsRetriedBeforeLaterSiblingsStart(t *testing.T) {
	play(t, func(s *stage) {
		b := s.trio(Supervisor{Strategy: RestForOne, Intensity: generous, Backoff: fixed(time.Second)})
		b.failStarts(1)
		b.tell(returning(errBoom))
		s.pass(time.Second)
		s.expect("stop b: boom", "stop c: shut down", "start b", "stop b: boom")
		s.pass(time.Second)
		s.expect("start b", "start c")
	})
}

func TestAFailedRestartSpendsBudgetWhateverTheDirective(t *testing.T) {
	for _, directive := range []Directive{Resume, Restart, Stop} {
		t.Run(directive.String(), func(t *testing.T) {
			play(t, func(s *stage) {
				b := s.trio(Supervisor{Intensity: Intensity{3, time.Hour}, Decide: always(directive)})
				b.failStarts(100)
				b.tell(returning(ErrDone))
				s.expectError(s.system.Err(), ErrIntensity)
				s.expectEvents(Failed, "root/b restart", "root/b restart", "root/b restart", "root stop")
			})
		})
	}
}

func TestBackoffDoublesWithJitterUpToMaxAndIsForgotten(t *testing.T) {
	play(t, func(s *stage) {
		a := s.puppet("a")
		s.start(Supervisor{Intensity: generous, Backoff: Backoff{time.Second, 10 * time.Second}, Children: []Spec{a.spec(Permanent)}})
		restarted := make(chan struct{})
		a.onStart = func(*Context[command]) error { restarted <- struct{}{}; return nil }
		seen := make(map[time.Duration]bool)
		expectWait := func(least, most float64) {
			s.Helper()
			began := time.Now()
			a.tell(returning(errBoom))
			<-restarted
			wait := time.Since(began)
			if wait.Seconds() < least || wait.Seconds() > most {
				s.Fatalf("waited %v, want %v to %v seconds", wait, least, most)
			}
			seen[wait] = true
		}
		expectWait(1, 2)
		expectWait(2, 4)
		expectWait(4, 8)
		for range 80 { // enough to overflow a doubling that is not capped
			expectWait(5, 10)
		}
		s.pass(9 * time.Second)
		expectWait(5, 10)
		s.pass(10 * time.Second)
		expectWait(1, 2)
		if len(seen) < 40 {
			s.Fatalf("only %d different waits", len(seen))
		}
	})
}
