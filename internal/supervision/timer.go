package supervision

import "time"

// Timer is a message on its way to the incarnation that set it.
type Timer struct {
	owner   *PID        // the timer is live while it is in owner.timers
	clock   *time.Timer // nil if it was due from the start
	deliver func() error
}

// After hands message to this incarnation once delay has passed, whatever the
// mailbox's bound. It is dropped if the incarnation ends first.
func (c *Context[M]) After(delay time.Duration, message M) *Timer {
	owner := c.pid
	timer := &Timer{owner: owner, deliver: func() error { return c.receive(message) }}
	if delay > 0 {
		timer.clock = time.AfterFunc(delay, timer.fire)
	} else {
		timer.fire()
	}
	owner.mu.Lock()
	defer owner.mu.Unlock()
	owner.timers.add(timer)
	return timer
}

// Cancel makes sure that the message is not handled, even if it is already due.
// It does nothing to a nil Timer or to one that was handled.
func (t *Timer) Cancel() {
	if t != nil && t.retire() {
		t.stopClock()
	}
}

func (t *Timer) fire() { t.owner.post(notice{timer: t}) }

func (t *Timer) stopClock() {
	if t.clock != nil {
		t.clock.Stop()
	}
}

// retire reports whether the timer was live.
func (t *Timer) retire() bool {
	t.owner.mu.Lock()
	defer t.owner.mu.Unlock()
	return t.owner.timers.remove(t)
}
