package supervision

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestMailSentBeforeTheStartIsHandledInOrder(t *testing.T) {
	play(t, func(s *stage) {
		a := s.puppet("a")
		a.tell(s.say("1"), s.say("2"), s.say("3"))
		var err error
		s.system, err = Start(a.spec(Permanent), nil)
		s.expectError(err, nil)
		s.expect("start a", "1", "2", "3")
	})
}

func TestAFullMailboxRefusesSendButNotForce(t *testing.T) {
	play(t, func(s *stage) {
		a, _ := s.cast(Permanent)
		free := a.busy()
		a.tell(s.say("1"), s.say("2"), s.say("3"), s.say("4"))
		s.expectError(a.ref.Send(s.say("refused")), ErrMailboxFull)
		s.expectError(a.ref.Force(s.say("forced")), nil)
		if got := a.ref.Len(); got != 5 {
			s.Fatalf("Len is %d, want 5", got)
		}
		free()
		s.expect("1", "2", "3", "4", "forced")
		s.expectEvents(DeadLetter, "root/a")
	})
}

func TestAClosingMailboxBouncesItsQueue(t *testing.T) {
	play(t, func(s *stage) {
		a, _ := s.cast(Temporary)
		free := a.busy()
		a.tell(returning(ErrDone), s.say("queued"))
		free()
		s.expect("stop a: normal", "queued bounced: the actor has stopped")
		s.expectError(a.ref.Send(s.say("late")), ErrStopped)
		s.expectError(a.ref.Force(s.say("late")), ErrStopped)
		s.expect()
		s.expectEvents(DeadLetter, "root/a", "root/a", "root/a")
	})
}

func TestTheMessageThatCrashesIsBouncedAndNotReplayed(t *testing.T) {
	play(t, func(s *stage) {
		a, _ := s.cast(Permanent)
		free := a.busy()
		a.tell(s.say("before"), s.traced("poison", returning(errBoom)), s.say("after"))
		free()
		s.expect("before", "poison bounced: boom", "stop a: boom", "start a", "after")
	})
}

func TestAFailureBouncesAllThatNextTookInThatCall(t *testing.T) {
	play(t, func(s *stage) {
		a, _ := s.cast(Permanent)
		takeOneAnd := func(err error) command {
			return command{do: func(c *Context[command]) error { c.Next(); return err }}
		}
		free := a.busy()
		a.tell(takeOneAnd(nil), s.say("1"), s.traced("2", takeOneAnd(errBoom)), s.say("3"))
		free()
		s.expect("2 bounced: boom", "3 bounced: boom", "stop a: boom", "start a")
		a.do(func(c *Context[command]) {
			if _, ok := c.Next(); ok {
				s.Error("Next found a message in an empty mailbox")
			}
		})
	})
}

func TestQueuedMailSurvivesASecondCrashAndBothBackoffs(t *testing.T) {
	play(t, func(s *stage) {
		a := s.puppet("a")
		s.start(Supervisor{Intensity: generous, Backoff: fixed(time.Second), Children: []Spec{a.spec(Permanent)}})
		a.tell(returning(errBoom), returning(errBoom), s.say("1"))
		s.pass(time.Second)
		a.tell(s.say("2"))
		s.expect("stop a: boom", "start a", "stop a: boom")
		s.pass(time.Second)
		s.expect("start a", "1", "2")
	})
}

func TestAMailboxStaysOpenWhileAnAncestorBacksOff(t *testing.T) {
	play(t, func(s *stage) {
		a := s.puppet("a")
		inner := Supervisor{Decide: always(Escalate), Children: []Spec{a.spec(Permanent)}}
		s.start(Supervisor{Intensity: generous, Backoff: fixed(time.Second), Children: []Spec{inner.Spec("inner")}})
		a.tell(returning(errBoom), s.say("kept"))
		s.expect("stop a: boom")
		s.pass(time.Second)
		s.expect("start a", "kept")
	})
}

func TestAnIdlePoolMemberTakesTheNextMessage(t *testing.T) {
	play(t, func(s *stage) {
		p := s.puppet("p")
		s.start(Supervisor{
			Decide: always(Stop), Backoff: fixed(time.Second),
			Children: Pool("p", 2, p.ref, func() Actor[command] { return p }),
		})
		free := p.busy()
		p.tell(s.say("taken by the other"), returning(errBoom), s.say("waits"))
		s.expect("taken by the other", "stop p: boom")
		s.pass(time.Second)
		s.expect("start p", "waits")
		free()
		s.system.Stop()
		s.expectError(p.ref.Send(s.say("late")), ErrStopped)
		s.expectEvents(DeadLetter, "root/p")
	})
}

// Members crash and take timers while senders race them. A lost wake-up leaves
// mail queued with every actor blocked.
func TestAPoolHandlesEveryMessageOnce(t *testing.T) {
	play(t, func(s *stage) {
		const senders, each = 4, 500
		p := s.puppet("p")
		s.start(Supervisor{Decide: always(Stop), Children: Pool("p", 3, p.ref, func() Actor[command] { return p })})
		var handled [senders * each]atomic.Int32
		var sending sync.WaitGroup
		for sender := range senders {
			sending.Go(func() {
				for id := sender * each; id < (sender+1)*each; id++ {
					err := p.ref.Force(command{do: func(c *Context[command]) error {
						handled[id].Add(1)
						if c.After(0, returning(nil)); id%50 == 0 {
							return errBoom
						}
						return nil
					}})
					if err != nil {
						s.Error(err)
					}
				}
			})
		}
		sending.Wait()
		s.pass(time.Second)
		for id := range handled {
			if n := handled[id].Load(); n != 1 {
				s.Fatalf("message %d was handled %d times", id, n)
			}
		}
	})
}

func TestAsk(t *testing.T) {
	play(t, func(s *stage) {
		a, _ := s.cast(Permanent)
		ask := func(answer func(Reply[int]) error) (int, error) {
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			defer cancel()
			return Ask(ctx, a.ref, func(reply Reply[int]) command {
				return command{do: func(*Context[command]) error { return answer(reply) }, bounced: reply.Bounce}
			})
		}
		silent := func(Reply[int]) error { return nil }

		if got, err := ask(func(r Reply[int]) error { r.Send(7); r.Send(8); return errBoom }); got != 7 || err != nil {
			s.Fatalf("got %d, %v; want the first answer", got, err)
		}
		s.expectToTake(0, func() {
			_, err := ask(func(Reply[int]) error { panic("oops") })
			if crash, ok := errors.AsType[*Panic](err); !ok || crash.Value != "oops" {
				s.Fatalf("got %v, want the panic", err)
			}
		})
		_, err := ask(silent)
		s.expectError(err, context.DeadlineExceeded)
		s.system.Stop()
		_, err = ask(silent)
		s.expectError(err, ErrStopped)
	})
}

func TestQueueAndSetAgreeWithPlainModels(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var (
		q       queue[int]
		line    []int
		s       set[int]
		members [5]int // 1 while in the set
	)
	for step := range 2000 {
		member := &members[random.IntN(len(members))]
		if len(line) == 0 || random.IntN(5) < 3 {
			q.push(step)
			line = append(line, step)
			s.add(member)
			*member = 1
			continue
		}
		if got := q.pop(); got != line[0] {
			t.Fatalf("popped %d, want %d", got, line[0])
		}
		line = line[1:]
		if got := s.remove(member); got != (*member == 1) {
			t.Fatalf("step %d: remove returned %t", step, got)
		}
		*member = 0
		want := len(slices.DeleteFunc(slices.Clone(members[:]), func(in int) bool { return in == 0 }))
		if got := len(slices.Collect(s.all)); got != want {
			t.Fatalf("step %d: the set has %d members, want %d", step, got, want)
		}
	}
}

func TestAPoolsMailboxClosesWithItsLastMember(t *testing.T) {
	play(t, func(s *stage) {
		p := s.puppet("p")
		members := Pool("p", 2, p.ref, func() Actor[command] { return p })
		members[0].Restart, members[1].Restart = Temporary, Temporary
		s.start(Supervisor{Children: members})
		p.tell(returning(ErrDone), s.say("still open"), returning(ErrDone))
		s.expect("stop p: normal", "still open", "stop p: normal")
		s.expectError(p.ref.Send(s.say("late")), ErrStopped)
	})
}
