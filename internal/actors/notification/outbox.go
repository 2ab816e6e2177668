package notification

import (
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mensajero/mensajero/internal/fsm"
	"github.com/mensajero/mensajero/internal/message"
)

// maxUnrecorded bounds the messages that have gone to a relay but whose outcome is not yet in the
// store. It is the most that one crash can send twice, and it pauses sending while the store is down.
const maxUnrecorded = 1024

// Outbox is the mailbox that all notifiers share. Credits bound it. It belongs to no relay, so no
// mail is stranded with one that gives up, and failover is a matter of who may take from it.
//
// It decides little itself. Under one lock, it joins a queue to the keys' routes, and to each relay's
// health, pacer, quota and connection slots.
//
// This file is the processors' side of it; connections.go, take.go, trial.go and
// answer.go are the notifiers' side.
//
// Every Put is answered by exactly one fsm.Notified: whoever moves a job to answered sends it.
type Outbox struct {
	log *slog.Logger
	// routing may be read without the lock.
	routing atomic.Pointer[routing]

	mu         sync.Mutex
	relays     failover
	routes     Routes
	queue      queue
	unrecorded int
	sending    sending
	closed     bool
}

// sending is what the store says about whether to send.
type sending uint8

const (
	unheard sending = iota // nothing is sent yet, since it may be paused
	resumed
	paused
)

// NewOutbox returns an outbox for relays in failover order. It sends nothing before SetPaused.
func NewOutbox(relays []Relay, log *slog.Logger) *Outbox {
	o := &Outbox{log: log, routes: Routes{ByKey: map[string][]string{}}, queue: queue{byKey: map[message.Lane]*waitingLane{}}}
	for _, relay := range relays {
		o.relays = append(o.relays, newRelayState(relay))
	}
	o.reroute()
	return o
}

// Put offers a message to the notifiers.
func (o *Outbox) Put(j *Job, request fsm.Notify) {
	o.mu.Lock()
	defer o.mu.Unlock()
	j.request, j.state = request, waiting
	j.hasBroken = j.hasBroken || request.Message.HasBroken()
	j.request.Alone = request.Alone || j.hasBroken
	p := o.pathOf(j.lane())
	o.queue.push(j, p)
	switch {
	case p.blocked():
		o.giveBack(j)
	case p.holding != nil && o.passesOver(j):
		o.putLast(j)
	default:
		o.wakeFor(j)
		o.keepAsTest(j, p)
	}
}

// Withdraw takes a job back, unless a notifier has it.
func (o *Outbox) Withdraw(j *Job) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case j.state != waiting:
	case o.pathOf(j.lane()).holding != nil:
		o.putLast(j) // Other mail gets its turn to be a test.
	default:
		o.giveBack(j)
	}
}

// Abandon answers for a notifier that is stuck. That notifier can no longer send the final dot.
func (o *Outbox) Abandon(j *Job) {
	o.mu.Lock()
	defer o.mu.Unlock()
	notified := fsm.Notified{Returned: true}
	if j.state == committed {
		notified.Results = j.results(message.Unanswered, "the attempt did not end in time")
	}
	if j.state == committed || j.state == taken {
		o.reply(j, notified)
	}
}

// Forget drops a job whose processor has ended.
func (o *Outbox) Forget(j *Job) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if j.state == waiting {
		o.queue.remove(j)
	}
	j.leaveRelay()
	j.state = answered
	if j.unrecorded {
		if o.unrecorded--; o.unrecorded == maxUnrecorded-1 {
			o.wakeAll()
		}
	}
}

// SetPaused passes on what the store says about whether to send.
func (o *Outbox) SetPaused(pause bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	told := resumed
	if pause {
		told = paused
	}
	if told == o.sending {
		return
	}
	if told == paused || o.sending == paused {
		o.log.Warn("sending was paused or resumed", "paused", pause)
	}
	if o.sending == paused {
		o.tryRelays()
	}
	o.sending = told
	o.reconsider()
}

// Close gives back every waiting job, and any that is put from now on.
func (o *Outbox) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.reconsider()
}

// Paused reports whether sending is paused.
func (o *Outbox) Paused() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.sending == paused
}

// Len counts the waiting jobs.
func (o *Outbox) Len() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.queue.len
}

// Trouble says why a lane's mail is not being sent, or is empty if it only waits for its turn.
func (o *Outbox) Trouble(lane message.Lane) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.trouble(lane)
}

// Capacity says how much sending the node can take on for a lane. It takes no lock, so the credits
// may ask for it under theirs.
func (o *Outbox) Capacity(lane message.Lane) Capacity { return *o.pathOf(lane).latest.Load() }

func (o *Outbox) trouble(lane message.Lane) string {
	if o.sending == paused {
		return "sending is paused"
	}
	return o.pathOf(lane).trouble()
}

func (o *Outbox) giveBack(j *Job) {
	o.queue.remove(j)
	o.reply(j, fsm.Notified{Returned: true})
}

func (o *Outbox) reply(j *Job, notified fsm.Notified) {
	notified.Trouble = o.trouble(j.lane())
	j.leaveRelay()
	j.hasBroken = j.hasBroken || notified.Broke
	j.state, j.request = answered, fsm.Notify{}
	j.reply(notified)
}

// reconsider follows any change in who may send.
func (o *Outbox) reconsider() {
	o.measure()
	for _, j := range slices.Collect(o.queue.along((*path).blocked)) {
		o.giveBack(j)
	}
	for _, j := range slices.Collect(o.queue.along(func(p *path) bool { return p.holding != nil })) {
		if o.passesOver(j) {
			o.putLast(j)
		}
	}
	o.wakeAll()
}
