package actors

import (
	"time"

	"github.com/mensajero/mensajero/internal/supervision"
)

// This file is the outbox's view of the notifiers: which are free, and whom to wake.

// mayBeDead is the shortest idleness after which a relay is thought to close connections.
const mayBeDead = 100 * time.Millisecond

// activity is what a notifier is doing.
type activity uint8

const (
	away    activity = iota // not started, or backing off
	idle                    // it does nothing until it is woken
	working                 // it will come back to the outbox by itself
)

// seat is the outbox's record of one incarnation of a notifier. The next gets a new one, so an
// abandoned notifier that returns at last cannot disturb its successor.
type seat struct {
	route *route
	ref   *supervision.Ref[notifierMail]

	activity  activity
	idleSince time.Time
	connected bool
}

func (s *seat) wake() {
	s.activity = working
	_ = s.ref.Force(work)
}

func (s *seat) rest(now time.Time) { s.activity, s.idleSince = idle, now }

// join seats a notifier that has just started.
func (o *outbox) join(r *route, place int) *seat {
	o.mu.Lock()
	defer o.mu.Unlock()
	s := &seat{route: r, ref: r.seats[place].ref}
	r.seats[place] = s
	s.wake()
	o.measure()
	return s
}

// leave frees the seat of a notifier that is stopping.
func (o *outbox) leave(s *seat) {
	o.mu.Lock()
	defer o.mu.Unlock()
	s.activity, s.connected = away, false
	o.reconsider()
}

// shouldDial tells a notifier without a connection whether to make one. If not, it is idle. It dials
// before it takes a job, so a dial that fails or hangs holds no message up.
func (o *outbox) shouldDial(s *seat) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	s.activity, s.connected = working, false
	if o.mustProbe(s) || o.queue.len > 0 && o.mayTake(s) {
		return true
	}
	s.rest(time.Now())
	return false
}

// wakeOne wakes the notifier best placed to send a job: one that is connected, if any is idle.
func (o *outbox) wakeOne() {
	var unconnected *seat
	for _, r := range o.routes {
		for _, s := range r.seats {
			switch {
			case s.activity != idle || !o.mayTake(s):
			case s.connected:
				s.wake()
				return
			case unconnected == nil:
				unconnected = s
			}
		}
	}
	if unconnected != nil {
		unconnected.wake()
	}
}

func (o *outbox) wakeAll() {
	for _, r := range o.routes {
		if first := r.seats[0]; first.activity == idle && o.mustProbe(first) {
			first.wake()
		}
		for range min(o.queue.len, len(r.seats)) {
			o.wakeOne()
		}
	}
}

// dropIdleConnections follows a broken transaction. Connections that have lain idle are then likely
// to be dead too, and the message should not have to find that out one by one.
func (r *route) dropIdleConnections(now time.Time) {
	for _, s := range r.seats {
		if s.activity == idle && s.connected && now.Sub(s.idleSince) > mayBeDead {
			s.connected = false
			_ = s.ref.Force(hangUp)
		}
	}
}
