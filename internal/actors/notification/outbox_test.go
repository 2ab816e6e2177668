package notification

import (
	"crypto/rand"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mensajero/mensajero/internal/fsm"
	"github.com/mensajero/mensajero/internal/mail/smtp"
	"github.com/mensajero/mensajero/internal/message"
)

// openOutbox has one relay for each pace, with two connected notifiers that the test plays itself.
func openOutbox(paces ...time.Duration) *Outbox {
	var relays []Relay
	for _, pace := range paces {
		relays = append(relays, Relay{Name: "relay", Connections: 2, MaxRecipients: 2, Pace: pace})
	}
	o := NewOutbox(relays, slog.New(slog.DiscardHandler))
	o.SetPaused(false)
	for _, r := range o.relays {
		for place := range r.slots {
			o.connected(o.join(r, place))
		}
	}
	return o
}

// offered is a job with a lease of a minute, and the number of answers that it has had.
type offered struct {
	*Job
	until   time.Time
	answers int
}

func (j *offered) Left(now time.Time) time.Duration { return j.until.Sub(now) }

func offer(o *Outbox, priority message.Priority, to ...string) *offered {
	j := &offered{until: time.Now().Add(time.Minute)}
	j.Job = NewJob(j, func(fsm.Event) { j.answers++ })
	o.Put(j.Job, fsm.Notify{Message: &message.Message{ID: rand.Text(), Summary: message.Summary{Priority: priority}}, To: append(to, "ana@example.org")})
	return j
}

func dials(o *Outbox, s *slot) bool {
	dial, _ := o.shouldDial(s)
	return dial
}

func takes(o *Outbox, s *slot) *Job {
	return o.take(s, false).job
}

func TestOutboxServesPrioritiesByWeight(t *testing.T) {
	o := openOutbox(0)
	for range 100 {
		offer(o, message.Low)
		offer(o, message.Normal)
		offer(o, message.High)
	}
	var served [3]int
	for i := range 42 {
		priority := takes(o, o.relays[0].slots[0]).priority()
		if served[priority]++; i == 0 && priority != message.High {
			t.Errorf("%s went first", priority)
		}
	}
	if served != [3]int{32, 8, 2} {
		t.Errorf("high, normal and low were served %v times", served)
	}
}

func TestOutboxBoundsWhatIsUnrecorded(t *testing.T) {
	o := openOutbox(0)
	s := o.relays[0].slots[0]
	var last *Job
	for range 1024 {
		offer(o, message.Normal)
		last = takes(o, s)
		o.answer(s, last, outcome{results: last.results(message.Accepted, ""), busy: time.Millisecond})
	}
	next := offer(o, message.High)
	if takes(o, s) != nil {
		t.Fatal("a 1,025th message went to the relay")
	}
	if o.Forget(last); s.activity == idle || takes(o, s) != next.Job {
		t.Error("sending did not go on once an outcome was recorded")
	}
}

func TestOutboxStartsNoSendOnLapsedClaim(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := openOutbox(0)
		s := o.relays[0].slots[0]
		begun, queued := offer(o, message.Normal), offer(o, message.Normal)
		takes(o, s)
		time.Sleep(time.Minute)
		if o.commit(begun.Job) {
			t.Error("the final dot was allowed")
		}
		if takes(o, s) != nil || queued.answers != 1 {
			t.Error("a waiting job was not given back")
		}
	})
}

func TestJobIsTakenOrWithdrawnNeverBoth(t *testing.T) {
	o := openOutbox(0)
	first, second := offer(o, message.Normal), offer(o, message.Normal)
	takes(o, o.relays[0].slots[0])
	o.Withdraw(first.Job)
	o.Withdraw(second.Job)
	if first.answers != 0 || second.answers != 1 || takes(o, o.relays[0].slots[0]) != nil {
		t.Errorf("the taken job has %d answers and the waiting one %d", first.answers, second.answers)
	}
}

func TestOutboxPacesByRecipient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := openOutbox(time.Second)
		slots := o.relays[0].slots
		offer(o, message.Normal, "bo@example.org", "cy@example.org")
		offer(o, message.Normal)
		if request := o.take(slots[0], false).request; len(request.To) != 2 {
			t.Errorf("a transaction has %d recipients, with a limit of 2", len(request.To))
		}
		next := o.take(slots[1], false)
		if time.Sleep(next.wait); next.job != nil || next.wait != 2*time.Second || takes(o, slots[1]) == nil {
			t.Errorf("the next was told to wait %s", next.wait)
		}
	})
}

func TestFailoverAndReturn(t *testing.T) {
	o := openOutbox(0, 0)
	first, second := o.relays[0].slots, o.relays[1].slots
	offer(o, message.Normal)
	if takes(o, second[0]) != nil {
		t.Fatal("the second relay took mail while the first was up")
	}

	refused := takes(o, first[0])
	paused := &smtp.Fault{Kind: smtp.Service, Reason: "554 Sending paused", Stage: message.StageEndOfData}
	o.answer(first[0], refused, outcome{results: refused.results(message.Untried, paused.Reason), broke: paused})
	takes(o, first[0])
	offer(o, message.Normal) // It is kept as a test.
	if offer(o, message.Normal); takes(o, first[1]) != nil || takes(o, second[0]) == nil {
		t.Fatal("the second relay did not take over")
	}

	if o.connected(first[0]); o.Relays()[0].Up {
		t.Fatal("a dial brought back a relay that had refused a transaction")
	}
	trial := takes(o, first[0])
	o.answer(first[0], trial, outcome{results: trial.results(message.Accepted, "")})
	if offer(o, message.Normal); !o.Relays()[0].Up || takes(o, second[0]) != nil {
		t.Error("mail did not return to the first relay")
	}
}

// awaitingTest has a first relay that refused the account, and whose tester has found no mail for a test that is due.
func awaitingTest() (o *Outbox, tester, spare *slot) {
	o = openOutbox(0, 0)
	tester, spare = o.relays[0].slots[0], o.relays[1].slots[0]
	offer(o, message.Normal)
	refused, paused := takes(o, tester), &smtp.Fault{Kind: smtp.Service, Reason: "554 Sending paused", Stage: message.StageEndOfData}
	o.answer(tester, refused, outcome{results: refused.results(message.Untried, paused.Reason), broke: paused})
	time.Sleep(time.Minute)
	dials(o, tester)
	return o, tester, spare
}

func TestOneMessageIsKeptForATestThatIsDue(t *testing.T) {
	for name, end := range map[string]func(o *Outbox, tester *slot) (isTest bool){
		"the tester connects": func(o *Outbox, tester *slot) bool { o.connected(tester); return true },
		"its dial hangs":      func(*Outbox, *slot) bool { time.Sleep(keepFor); synctest.Wait(); return false },
		"its dial fails": func(o *Outbox, tester *slot) bool {
			_ = o.failed(tester, &smtp.Fault{Kind: smtp.Service})
			return false
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				o, tester, spare := awaitingTest()
				kept, other := offer(o, message.Normal), offer(o, message.Normal)
				if takes(o, spare) != other.Job || takes(o, spare) != nil || !dials(o, tester) {
					t.Fatal("the spare must get only the second message, while the tester dials for the first")
				}
				taker := spare
				if end(o, tester) {
					taker = tester
				}
				if taker.activity == idle || takes(o, taker) != kept.Job {
					t.Error("the first message was not sent on")
				}
			})
		})
	}
}

func TestAbandonedNotifierCannotDisplaceItsSuccessor(t *testing.T) {
	o := openOutbox(0)
	abandoned := o.relays[0].slots[0]
	successor := o.join(o.relays[0], 0)
	o.shouldDial(successor)
	o.leave(abandoned)
	woken := successor.mailbox.Len()
	if _ = o.failed(o.relays[0].slots[1], &smtp.Fault{Kind: smtp.Service}); successor.mailbox.Len() == woken {
		t.Error("nobody was woken to probe the relay")
	}
}

func TestBrokenTransactionDropsIdleConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := openOutbox(0)
		slots := o.relays[0].slots
		takes(o, slots[0])
		takes(o, slots[1])
		time.Sleep(time.Second)
		j := offer(o, message.Normal)
		takes(o, slots[0])
		if o.answer(slots[0], j.Job, outcome{results: j.results(message.Untried, "421 idle")}); slots[1].connected {
			t.Error("the message may meet a second dead connection")
		}
	})
}

func TestRelayIsDownOnlyWhenNoConnectionIsLeft(t *testing.T) {
	o := openOutbox(0)
	slots, refused := o.relays[0].slots, &smtp.Fault{Reason: "connection refused"}
	waiting := offer(o, message.Normal)
	o.shouldDial(slots[1])
	if err := o.failed(slots[1], refused); !IsTurnedAway(err) || o.Trouble(message.Lane{}) != "" {
		t.Fatalf("with a sibling connected: %v, %q", err, o.Trouble(message.Lane{}))
	}
	o.shouldDial(slots[0])
	if err := o.failed(slots[0], refused); IsTurnedAway(err) || o.Trouble(message.Lane{}) != "relay relay is down: connection refused" {
		t.Fatalf("with none: %v, %q", err, o.Trouble(message.Lane{}))
	}
	if waiting.answers != 1 || dials(o, slots[1]) || !dials(o, slots[0]) {
		t.Error("waiting mail must be given back, and only the first notifier probe")
	}
}
