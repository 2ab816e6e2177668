package notification

import (
	"container/list"
	"sync/atomic"
	"time"

	"github.com/mensajero/mensajero/internal/actors/notification/health"
	"github.com/mensajero/mensajero/internal/fsm"
	"github.com/mensajero/mensajero/internal/mail/smtp"
	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/quota"
)

// Lease is a processor's right to send its message.
type Lease interface {
	// Left returns how much longer the right lasts.
	Left(now time.Time) time.Duration
}

type jobState uint8

const (
	answered  jobState = iota // the processor has, or is about to get, its Notified
	waiting                   // in the outbox
	taken                     // a notifier has it, and the relay has no copy
	committed                 // the final dot may be on its way
)

// Job is the outbox's record of one processor's message. All but the first three fields is under the
// outbox's lock.
type Job struct {
	lease   Lease
	reply   func(fsm.Event)
	signing atomic.Pointer[smtp.Signing]

	request fsm.Notify
	state   jobState
	place   *list.Element
	// unrecorded is set from the first time that a notifier takes the job until the processor ends.
	unrecorded bool
	// hasBroken means that the message has broken a transaction. doubts counts its refusals that did not stand.
	hasBroken bool
	doubts    int
	// keptFor is the last relay for whose test the job was kept.
	keptFor *relayState

	// The rest describes the present transaction. test means that it is a test of the relay.
	relay         *relayState
	test, overdue bool
	committedAt   time.Time
	permit        quota.Permit
}

// NewJob returns a job that is answered through reply, which must not block.
func NewJob(lease Lease, reply func(fsm.Event)) *Job { return &Job{lease: lease, reply: reply} }

// SignWith says how the mail is signed for the relays that take signatures. Nil leaves it unsigned.
func (j *Job) SignWith(signing *smtp.Signing) { j.signing.Store(signing) }

// sendable reports whether the final dot may be sent now.
func (j *Job) sendable(now time.Time) bool {
	expires := j.request.Message.ExpiresAt
	return j.lease.Left(now) > 0 && (expires.IsZero() || now.Before(expires))
}

// mail describes the job to a relay's health.
func (j *Job) mail() health.Mail {
	mail := mailOf(j.request.Message, j.request.To[0])
	mail.HasBroken = j.hasBroken
	return mail
}

func mailOf(m *message.Message, to string) health.Mail {
	return health.Mail{ID: m.ID, Key: m.Owner, From: m.From.Mailbox, To: to, Subject: m.Subject, Arrived: m.CreatedAt}
}

// leaveRelay ends the job's transaction, if it has one.
func (j *Job) leaveRelay() {
	j.settle(nil)
	if j.relay != nil && j.hasBroken {
		j.relay.risky--
	}
	if j.overdue {
		j.relay.overdue--
	}
	j.relay, j.test, j.overdue = nil, false, false
}

func (j *Job) lane() message.Lane { return j.request.Message.Lane() }

func (j *Job) priority() message.Priority { return j.request.Message.Priority }

// results gives every recipient of the job the same verdict.
func (j *Job) results(verdict message.Verdict, reply string) []message.Result {
	results := make([]message.Result, len(j.request.To))
	for i, address := range j.request.To {
		results[i] = message.Result{Address: address, Verdict: verdict, Reply: reply}
	}
	return results
}
