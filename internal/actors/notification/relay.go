package notification

import (
	"context"
	"time"

	"github.com/mensajero/mensajero/internal/actors/notification/health"
	"github.com/mensajero/mensajero/internal/mail/report"
	"github.com/mensajero/mensajero/internal/mail/smtp"
	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/monitor"
	"github.com/mensajero/mensajero/internal/quota"
)

// Relay is a place to send mail to.
type Relay struct {
	Name                       string
	Inbox, Unsigned            bool
	Connections, MaxRecipients int
	// Pace is the time to allow for each recipient, or zero.
	Pace time.Duration
	// Limits is the quota, and Quota the account with it. Both are nil if there is none.
	Limits []quota.Limit
	Quota  Quota
	Dial   func(context.Context) (Conn, error)
	// ReturnPath, unless empty, gets each message's token from Signer's secret. Provider may be nil.
	ReturnPath string
	Signer     func(context.Context) (report.Signer, error)
	Provider   *report.Provider
	// Source is what the relay was described from. A reload keeps it for a relay that has not changed.
	Source *smtp.Relay
}

// Conn is a connection to a relay; see smtp.Conn.
type Conn interface {
	Begin(ctx context.Context, tx *smtp.Transaction) error
	Finish(ctx context.Context) error
	TryEnvelope(ctx context.Context, from, to string) (refusal *message.Result, err error)
	Open() bool
	Close()
}

// RelayOf describes an SMTP relay.
func RelayOf(relay *smtp.Relay, timeouts smtp.Timeouts) Relay {
	return Relay{
		Source: relay, Name: relay.Name, Inbox: relay.IsInbox(), Unsigned: relay.Unsigned,
		Connections: relay.Connections, MaxRecipients: relay.MaxRecipients, Pace: relay.Pace, Limits: relay.Quota,
		ReturnPath: relay.ReturnPath, Provider: relay.Provider,
		Dial: func(ctx context.Context) (Conn, error) {
			conn, err := relay.Dial(ctx, timeouts)
			if err != nil {
				return nil, err
			}
			return conn, nil
		},
	}
}

// relayState is the outbox's record of one relay. All but Relay is under the outbox's lock.
type relayState struct {
	Relay
	slots  slots
	health health.Machine
	pacer  pacer
	meter  meter
	turns  turns
	// answers is only for monitoring.
	answers monitor.Answers
	// The outlooks are the quota's, for high mail and for the rest. loggedSpent is when the log last said that it is spent.
	highOutlook, restOutlook quota.Outlook
	loggedSpent              time.Time

	// dialling is a slot whose dial is under way, and dialled is when one last succeeded.
	dialling *slot
	dialled  time.Time
	// risky counts the jobs on the wire that have broken a transaction before, and overdue those whose
	// final dot has long had no answer.
	risky, overdue int
	// lastBreak is how long the last broken transaction kept its connection.
	lastBreak time.Duration

	// The rest is for a trial. tester is the slot that makes the tests, and wantsMail is set while a
	// test is due and there is nothing to send as one.
	tester    *slot
	wantsMail bool
	// kept is the job that waits for the tester, until keeping fires.
	kept    *Job
	keeping *time.Timer
	// passedOver counts the jobs that were put last, and lastWanted is when WantsAsTest last said yes.
	passedOver int
	lastWanted time.Time
}

func newRelayState(relay Relay) *relayState {
	r := &relayState{Relay: relay, health: health.Machine{Since: time.Now()}, pacer: pacer{pace: relay.Pace}, meter: newMeter()}
	r.turns.next = map[message.Lane]int{}
	r.slots = newSlots(r, relay.Connections)
	return r
}

// needsProbe reports whether the relay is to be dialled by its prober alone, and even without mail.
func (r *relayState) needsProbe() bool {
	return r.health.State == health.Undialled || r.health.State == health.Unreachable
}

// release frees any role that a slot has, for another to take on.
func (r *relayState) release(s *slot) {
	if r.tester == s {
		r.tester = nil
	}
	if r.dialling == s {
		r.dialling = nil
	}
}

func (r *relayState) capacity() Capacity {
	running, _ := r.slots.count()
	capacity := r.meter.capacity(running, r.Pace)
	capacity.Relay = r.Name
	return capacity
}

// isChosenBy reports whether a path's mail goes to the relay.
func (r *relayState) isChosenBy(p *path) bool { return p.chosen == r }
