package supervision

import "time"

// Timer is a message on its way to the incarnation that set it.
type Timer struct {
	owner   *PID // the timer is live while it is in owner.timers
	clock   *time.Timer
	deliver func() error
}

// After hands message to this incarnation once delay has passed, whatever the
// mailbox's bound. It is dropped if the incarnation ends first.
func (c *Context[M]) After(delay time.Duration, message M) *Timer {
	owner := c.pid
	timer := &Timer{owner: owner, deliver: func() error { return c.receive(message) }}
	owner.mu.Lock()
	defer owner.mu.Unlock()
	if !owner.dead {
		owner.timers.add(timer)
		timer.clock = time.AfterFunc(delay, func() { owner.post(notice{timer: timer}) })
	}
	return timer
}

// Cancel makes sure that the message is not handled, even if it is already due.
// It does nothing to a nil Timer or to one that was handled.
func (t *Timer) Cancel() {
	if t != nil && t.retire() {
		t.clock.Stop()
	}
}

// retire reports whether the timer was live.
func (t *Timer) retire() bool {
	t.owner.mu.Lock()
	defer t.owner.mu.Unlock()
	return t.owner.timers.remove(t)
}
