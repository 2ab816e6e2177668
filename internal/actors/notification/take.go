package notification

import (
	"time"

	"github.com/mensajero/mensajero/internal/actors/notification/health"
	"github.com/mensajero/mensajero/internal/fsm"
)

// This file is a job's way to a notifier and up to the final dot. answer.go is its way back.

// order is what a connected notifier does next: send a job, or try an envelope. With neither, it is
// woken when there is work, or should ask again after wait if that is not zero.
type order struct {
	job      *Job
	request  fsm.Notify
	envelope *health.Mail
	wait     time.Duration
}

// take gives a connected notifier its next order. A notifier that is midway through a transaction
// and gets no job must finish that transaction and ask again.
func (o *Outbox) take(s *slot, midway bool) order {
	o.mu.Lock()
	defer o.mu.Unlock()
	now, r := time.Now(), s.relay
	s.activity, s.asked = working, now

	var next order
	switch {
	case !r.health.OnTrial():
		if j := o.nextSendable(r, now); j != nil && o.mayBeUnrecorded(j) && (!midway || !j.request.Alone) {
			next = o.give(j, r, now)
		}
	case !midway && !o.closed && !o.isRetired(r):
		test := o.nextTest(s, now)
		next = order{envelope: test.Envelope, wait: test.Wait}
		if j := o.queue.find(test.Message); j != nil {
			next = o.give(j, r, now)
		}
		if r.tester == s {
			o.stopKeeping(r)
		}
	}
	if next.job == nil && next.envelope == nil && !midway {
		s.rest(now)
	}
	return next
}

// nextSendable returns the job whose turn it is, or nil. On the way it gives back any whose time has
// run out. If broken transactions are slow, as when they time out, messages that have broken one
// before get only half of the connections, and any more are given back too.
func (o *Outbox) nextSendable(r *relayState, now time.Time) *Job {
	for {
		switch j := o.queue.next(r); {
		case j == nil:
			return nil
		case !j.sendable(now):
			o.giveBack(j)
		case j.hasBroken && r.lastBreak > time.Second && r.risky >= max(len(r.slots)/2, 1):
			o.queue.remove(j)
			o.reply(j, fsm.Notified{Returned: true, Last: true, Delay: r.lastBreak})
		default:
			return j
		}
	}
}

// mayBeUnrecorded reports whether sending a job keeps within maxUnrecorded.
func (o *Outbox) mayBeUnrecorded(j *Job) bool { return j.unrecorded || o.unrecorded < maxUnrecorded }

// give takes a job out of the queue for one transaction, unless the relay's pacer or quota makes it wait.
func (o *Outbox) give(j *Job, r *relayState, now time.Time) order {
	if wait := r.pacer.wait(now); wait > 0 {
		return order{wait: wait}
	}
	recipients, wait := r.permit(j, &o.queue, now)
	if recipients == 0 {
		return order{wait: wait}
	}
	o.queue.pop(j, r, recipients)
	j.state, j.relay, j.test = taken, r, r.health.OnTrial()
	j.request.Alone = j.request.Alone || j.test
	j.request.To = j.request.To[:recipients]
	if j.hasBroken {
		r.risky++
	}
	if !j.unrecorded {
		j.unrecorded = true
		o.unrecorded++
	}
	r.pacer.spend(now, recipients)
	return order{job: j, request: j.request}
}

// commit is asked just before the final dot, and says whether it may be sent.
func (o *Outbox) commit(j *Job) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := time.Now()
	if j.state != taken || !j.sendable(now) || !j.permitted(now) {
		return false
	}
	j.state, j.committedAt = committed, now
	return true
}

// overdue notes that a job's final dot has had no answer for too long. The attempt goes on waiting.
func (o *Outbox) overdue(s *slot, j *Job) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if j.state != committed {
		return
	}
	r, asTest := s.relay, j.test
	j.overdue, j.test = true, false
	r.overdue++
	r.release(s)
	o.judge(r, func(m *health.Machine) { m.Overdue(time.Now(), j.committedAt, asTest) })
	o.wakeAll()
}
