package notification

import (
	"errors"
	"time"

	"github.com/mensajero/mensajero/internal/actors/notification/health"
	"github.com/mensajero/mensajero/internal/mail/smtp"
)

// This file is what notifiers ask and tell the outbox about their connections.

// freshLogin is how long a good dial vouches for the next ones. Without one, a relay is dialled once
// at a time, so that a wrong password is not tried on every connection at once.
const freshLogin = 5 * time.Second

// join gives a notifier that has just started its slot.
func (o *Outbox) join(r *relayState, place int) *slot {
	o.mu.Lock()
	defer o.mu.Unlock()
	r.release(r.slots[place])
	s := r.slots.renew(place)
	s.wake()
	o.measure()
	return s
}

// leave frees the slot of a notifier that is stopping.
func (o *Outbox) leave(s *slot) {
	o.mu.Lock()
	defer o.mu.Unlock()
	s.activity, s.connected = away, false
	s.relay.release(s)
	o.reconsider()
}

// shouldDial tells a notifier without a connection whether to make one. If not, it is idle until it
// is woken, or until wait has passed if that is not zero. It dials before it takes a job, so a dial that
// fails or hangs holds no message up.
func (o *Outbox) shouldDial(s *slot) (dial bool, wait time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	now, r := time.Now(), s.relay
	s.activity, s.connected, s.asked = working, false, now
	switch {
	case o.closed, o.isRetired(r):
	case r.needsProbe():
		if s == r.slots.prober() {
			wait = r.health.DialWait(now)
			dial = wait == 0
		}
	case r.health.OnTrial():
		test := o.nextTest(s, now)
		dial, wait = test.Message != "" || test.Envelope != nil, test.Wait
	default:
		dial = o.queue.next(r) != nil
	}
	if dial && (r.dialling == nil || now.Sub(r.dialled) < freshLogin) {
		r.dialling = s
		return true, 0
	}
	if r.tester == s {
		o.stopKeeping(r)
	}
	s.rest(now)
	return false, wait
}

// connected notes a good dial.
func (o *Outbox) connected(s *slot) {
	o.mu.Lock()
	defer o.mu.Unlock()
	r, now := s.relay, time.Now()
	s.connected, r.dialling, r.dialled = true, nil, now
	o.judge(r, func(m *health.Machine) { m.Connected(now) })
	o.wakeAll()
}

// turnedAway is the failure of one connection to a relay that others are still connected to.
type turnedAway struct{ error }

func (t turnedAway) Unwrap() error { return t.error }

// IsTurnedAway reports whether a notifier's failure concerns its connection alone, as when a relay
// limits their number. That notifier backs off, at no cost to the relay's restart budget.
func IsTurnedAway(err error) bool {
	_, ok := errors.AsType[turnedAway](err)
	return ok
}

// failed notes a failure that no message caused, and returns the error that the notifier ends with.
func (o *Outbox) failed(s *slot, fault *smtp.Fault) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	wasDial := !s.connected
	s.connected = false
	_, others := s.relay.slots.count()
	switch {
	case fault.Kind != smtp.Service && others > 0:
		return turnedAway{fault}
	case fault.Kind == smtp.Service || wasDial:
		o.judge(s.relay, func(m *health.Machine) { m.Unreached(time.Now(), fault.Error(), fault.LoginRefused) })
	}
	// A connection that only dropped says little. The next dial will tell.
	return fault
}

// gaveUp notes that a relay's supervisor has stopped all its notifiers.
func (o *Outbox) gaveUp(r *relayState, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if r.health.Up() {
		o.judge(r, func(m *health.Machine) { m.Unreached(time.Now(), err.Error(), false) })
	}
}

// TryRelays ends every wait for a login or a test, because an operator may have mended something.
func (o *Outbox) TryRelays() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tryRelays()
}

func (o *Outbox) tryRelays() {
	for _, r := range o.relays {
		r.health.TryNow()
	}
	o.wakeAll()
}

// judge tells a relay's health of an event. It logs any change, and moves the mail accordingly.
func (o *Outbox) judge(r *relayState, event func(*health.Machine)) {
	was, wasUp := r.health.State, r.health.Up()
	event(&r.health)
	if r.health.State == was {
		o.measure()
		return
	}
	switch up := r.health.Up(); {
	case up && !wasUp:
		o.log.Info("a relay is up", "relay", r.Name)
	case wasUp && !up:
		o.log.Error("a relay is down", "relay", r.Name, "reason", r.health.Reason)
	case r.health.State == health.Suspect:
		o.log.Debug("a relay is being tested", "relay", r.Name, "reason", r.health.Reason)
	}
	if !r.health.OnTrial() {
		r.tester, r.wantsMail, r.passedOver = nil, false, 0
		o.stopKeeping(r)
	}
	o.reconsider()
}
