package actors

import (
	"errors"
	"strings"
	"time"

	"github.com/mensajero/mensajero/internal/mail"
	"github.com/mensajero/mensajero/internal/monitor"
)

// This file is the outbox's view of the relays: which are up, and so who may dial and take mail.
// The first relay that is up takes it all. One ahead of it that is down is probed by one notifier.

// turnedAway is the failure of one connection to a relay that others are still connected to, as
// when it limits their number. That notifier backs off, at no cost to the relay's restart budget.
type turnedAway struct{ error }

func (t turnedAway) Unwrap() error { return t.error }

func isTurnedAway(err error) bool {
	_, ok := errors.AsType[turnedAway](err)
	return ok
}

func (o *outbox) capacity() capacity { return *o.latest.Load() }

func (o *outbox) measure() {
	var now capacity
	for _, r := range o.routes {
		if o.paused || o.closed || !o.pauseKnown {
			break
		}
		if r.Up {
			now = r.capacity()
			break
		}
		if r.awaitsTrial() {
			now.room = 1
		}
	}
	o.latest.Store(&now)
}

func (o *outbox) mayTake(s *seat) bool {
	for _, r := range o.routes {
		if r == s.route {
			break
		}
		if r.Up {
			return false
		}
	}
	return s.route.Up || s.route.awaitsTrial() && s == s.route.seats[0]
}

func (o *outbox) mustProbe(s *seat) bool {
	r := s.route
	return s == r.seats[0] && !s.connected && !o.closed && (!r.Up || !r.dialled)
}

// wakeOne wakes the notifier best placed to send a job: one that is connected, if any is idle.
func (o *outbox) wakeOne() {
	var unconnected *seat
	for _, r := range o.routes {
		for _, s := range r.seats {
			switch {
			case !s.idle || !o.mayTake(s):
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
		if first := r.seats[0]; first.idle && o.mustProbe(first) {
			first.wake()
		}
		for range min(o.queue.len, len(r.seats)) {
			o.wakeOne()
		}
	}
}

// join seats a notifier that has just started.
func (o *outbox) join(r *route, place int) *seat {
	o.mu.Lock()
	defer o.mu.Unlock()
	s := &seat{route: r, ref: r.seats[place].ref, present: true}
	r.seats[place] = s
	o.measure()
	s.wake()
	return s
}

// leave frees the seat of a notifier that is stopping.
func (o *outbox) leave(s *seat) {
	o.mu.Lock()
	defer o.mu.Unlock()
	s.present, s.connected, s.idle = false, false, false
	o.reconsider()
}

// shouldDial tells a notifier without a connection whether to make one. If not, it is idle. It dials
// before it takes a job, so a dial that fails or hangs holds no message up.
func (o *outbox) shouldDial(s *seat) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	s.connected = false
	dial := o.mustProbe(s) || o.queue.len > 0 && o.mayTake(s)
	s.idle = !dial
	return dial
}

func (o *outbox) connected(s *seat) {
	o.mu.Lock()
	defer o.mu.Unlock()
	s.connected, s.route.dialled = true, true
	if !s.route.Up && !s.route.needsTrial {
		o.markUp(s.route)
	}
	o.measure()
}

// worked notes that the relay judged a message, whatever its verdict.
func (o *outbox) worked(s *seat, recipients int, busy time.Duration) {
	const smoothing = 16
	r := s.route
	r.drops = 0
	r.busy += (busy - r.busy) / smoothing
	r.recipients += (float64(recipients) - r.recipients) / smoothing
	if s.onTrial && !r.Up {
		o.markUp(r)
	}
	o.measure()
}

// failed decides what a notifier's failure says about its relay, and returns the error that the
// notifier ends with.
func (o *outbox) failed(s *seat, fault *mail.Fault) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	r, inTransaction := s.route, s.connected
	s.connected, r.dialled = false, true
	if inTransaction {
		r.drops++
	}
	_, others := r.count()
	switch {
	case fault.Kind == mail.Service:
		o.markDown(r, fault, inTransaction)
	case others > 0 && (!inTransaction || r.drops < 2*len(r.seats)):
		return turnedAway{fault}
	case inTransaction && r.drops == 1:
		// Connections drop now and then. The next dial will tell.
	default:
		o.markDown(r, fault, inTransaction)
	}
	return fault
}

// gaveUp notes that a relay's supervisor has stopped all its notifiers.
func (o *outbox) gaveUp(r *route, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if r.Up {
		o.markDown(r, err, false)
	}
}

func (o *outbox) markUp(r *route) {
	r.Health, r.needsTrial = monitor.Health{Up: true, Since: time.Now().UTC()}, false
	o.log.Info("a relay is up", "relay", r.Name)
	o.reconsider()
}

func (o *outbox) markDown(r *route, err error, needsTrial bool) {
	if r.Up {
		r.Health = monitor.Health{Since: time.Now().UTC()}
		o.log.Error("a relay is down", "relay", r.Name, "reason", err.Error())
	}
	r.Reason, r.needsTrial = err.Error(), needsTrial
	o.reconsider()
}

// trouble says why nothing is being sent, or is empty if nothing is wrong.
func (o *outbox) trouble() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.troubleLocked()
}

func (o *outbox) troubleLocked() string {
	if o.paused {
		return "sending is paused"
	}
	var reasons []string
	for _, r := range o.routes {
		if r.Up {
			return ""
		}
		reasons = append(reasons, "relay "+r.Name+" is down: "+r.Reason)
	}
	return strings.Join(reasons, "; ")
}

func (o *outbox) relays() []monitor.RelayHealth {
	o.mu.Lock()
	defer o.mu.Unlock()
	relays := make([]monitor.RelayHealth, len(o.routes))
	for i, r := range o.routes {
		_, connected := r.count()
		relays[i] = monitor.RelayHealth{Name: r.Name, Health: r.Health, Connections: connected, Inbox: r.Inbox}
	}
	return relays
}
