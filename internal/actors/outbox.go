package actors

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mensajero/mensajero/internal/fsm"
	"github.com/mensajero/mensajero/internal/message"
)

// maxUnrecorded bounds the messages that have gone to a relay but whose outcome is not yet in the
// store. It is the most that one crash can send twice, and it pauses sending while the store is down.
const maxUnrecorded = 1024

// outbox is the mailbox that all notifiers share. Credits bound it. It belongs to no relay, so no
// mail is stranded with one that gives up, and failover is a matter of who may take from it.
//
// Every put is answered by exactly one Notified: whoever moves a job to answered sends it.
type outbox struct {
	log    *slog.Logger
	routes []*route
	latest atomic.Pointer[capacity]

	mu         sync.Mutex
	queue      jobQueue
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

func newOutbox(relays []Relay, log *slog.Logger) *outbox {
	o := &outbox{log: log}
	for _, relay := range relays {
		o.routes = append(o.routes, newRoute(relay))
	}
	o.latest.Store(&capacity{})
	return o
}

// put offers a message to the notifiers.
func (o *outbox) put(j *job, request fsm.Notify) {
	o.mu.Lock()
	defer o.mu.Unlock()
	j.Notify, j.state = request, waiting
	o.queue.push(j)
	if o.capacity().room == 0 {
		o.giveBack(j)
		return
	}
	o.wakeOne()
}

// withdraw takes a job back, unless a notifier has it.
func (o *outbox) withdraw(j *job) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if j.state == waiting {
		o.giveBack(j)
	}
}

func (o *outbox) giveBack(j *job) {
	o.queue.remove(j)
	o.reply(j, fsm.Notified{Returned: true})
}

func (o *outbox) reply(j *job, notified fsm.Notified) {
	notified.Trouble = o.troubleLocked()
	j.state, j.Notify = answered, fsm.Notify{}
	j.from.tell(notified)
}

// abandon answers for a notifier that is stuck. That notifier can no longer send the final dot.
func (o *outbox) abandon(j *job) {
	o.mu.Lock()
	defer o.mu.Unlock()
	notified := fsm.Notified{Returned: true}
	if j.state == committed {
		notified.Results = resultsFor(j.To, message.Unanswered, "the attempt did not end in time")
	}
	if j.state == committed || j.state == taken {
		o.reply(j, notified)
	}
}

// forget is a processor's last word on its job.
func (o *outbox) forget(j *job) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if j.state == waiting {
		o.queue.remove(j)
	}
	j.state = answered
	if j.unrecorded {
		if o.unrecorded--; o.unrecorded == maxUnrecorded-1 {
			o.wakeAll()
		}
	}
}

// take gives a connected notifier its next job and that job's request. Without one, the notifier
// is woken when there is, or should ask again after wait. A notifier that is midway through a
// transaction must finish it and ask again.
func (o *outbox) take(s *seat, midway bool) (_ *job, _ fsm.Notify, wait time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	now, r := time.Now(), s.route
	s.activity = working
	j := o.queue.next()
	for ; j != nil && !j.sendable(now); j = o.queue.next() {
		o.giveBack(j)
	}
	switch {
	case j == nil, !o.mayTake(s), midway && (j.Alone || !r.up()), o.unrecorded >= maxUnrecorded && !j.unrecorded:
	case now.Before(r.nextTurn):
		wait = r.nextTurn.Sub(now)
	default:
		o.queue.pop(j)
		j.state, j.trial, j.To = taken, !r.up(), j.To[:min(len(j.To), r.MaxRecipients)]
		if !j.unrecorded {
			j.unrecorded = true
			o.unrecorded++
		}
		r.spend(now, len(j.To))
		return j, j.Notify, 0
	}
	if !midway {
		s.rest(now)
	}
	return nil, fsm.Notify{}, wait
}

// commit is asked just before the final dot, and says whether it may be sent.
func (o *outbox) commit(j *job) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if j.state != taken || !j.sendable(time.Now()) {
		return false
	}
	j.state = committed
	return true
}

// answer passes a notifier's results to the processor. busy is how long the job kept the connection.
func (o *outbox) answer(s *seat, j *job, results []message.Result, crashed bool, busy time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if j.state != taken && j.state != committed {
		return
	}
	if results == nil && j.state == committed {
		results = resultsFor(j.To, message.Unanswered, "the notifier crashed before the relay answered")
	}
	answer := message.Answer{Relay: s.route.Name, At: time.Now(), Results: results}
	if attempt := (message.Attempt{answer}); attempt.Has(message.Accepted) || attempt.Has(message.Refused) || attempt.Has(message.Deferred) {
		s.route.timed(len(results), busy)
		o.judged(s.route, j)
	} else {
		s.route.dropIdleConnections(answer.At)
	}
	o.reply(j, fsm.Notified{Answer: answer, Crashed: crashed})
}

func (o *outbox) setPaused(pause bool) {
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
	o.sending = told
	o.reconsider()
}

// close gives back every waiting job, and any that is put from now on.
func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.reconsider()
}

func (o *outbox) isPaused() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.sending == paused
}

func (o *outbox) len() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.queue.len
}

// capacity takes no lock, so credits may ask for it under theirs.
func (o *outbox) capacity() capacity { return *o.latest.Load() }

func (o *outbox) measure() {
	var now capacity
	for _, r := range o.routes {
		if o.sending != resumed || o.closed {
			break
		}
		if r.up() {
			now = r.capacity()
			break
		}
		if r.awaitsTrial() {
			now.room = 1
		}
	}
	o.latest.Store(&now)
}

// reconsider follows any change in who may send.
func (o *outbox) reconsider() {
	o.measure()
	if o.capacity().room == 0 {
		for j := o.queue.next(); j != nil; j = o.queue.next() {
			o.giveBack(j)
		}
	}
	o.wakeAll()
}

func resultsFor(to []string, verdict message.Verdict, reply string) []message.Result {
	results := make([]message.Result, len(to))
	for i, address := range to {
		results[i] = message.Result{Address: address, Verdict: verdict, Reply: reply}
	}
	return results
}
