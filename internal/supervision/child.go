package supervision

import "time"

// child is a supervisor's record of one of its children. With no pid, it is
// either gone or waiting for a restart.
type child struct {
	node    *node
	decide  Decider
	backoff Backoff

	pid        *PID
	since      time.Time     // when pid started
	bound      time.Duration // of the latest backoff
	timer      *Timer        // ends the backoff
	directive  Directive     // that it waits under
	restarting bool          // past its first start
	gone       bool
}

// start runs a new incarnation, linked to the supervisor, and waits until it
// has started, has failed to, or the supervisor is told to stop.
func (ch *child) start(c *Context[span]) error {
	ctx := c.Context()
	if err := ctx.Err(); err != nil {
		return err
	}
	ch.pid = ch.node.newPID(verdict{policy: ch.node.spec.Restart, decide: ch.decide, retried: ch.restarting})
	ch.since = time.Now()
	c.Link(ch.pid)
	return ch.node.launch(ctx, ch.pid)
}

// reap forgets an incarnation that has ended and returns how it did.
func (ch *child) reap() exit {
	how, _ := ch.pid.outcome()
	ch.pid = nil
	return how
}

// stop ends the child's incarnation or its backoff.
func (ch *child) stop() {
	ch.timer.Cancel()
	if ch.pid != nil {
		ch.node.stop(ch.pid)
		ch.pid = nil
	}
}

func (ch *child) dismiss() {
	ch.gone = true
	ch.node.release()
}

func (ch *child) nextWait() (wait time.Duration) {
	wait, ch.bound = ch.backoff.next(ch.bound, time.Since(ch.since))
	return wait
}

// verdict is the parent of a Supervisor's child. It holds what is needed to
// judge a failure without the supervisor's goroutine, so Resume costs no round trip.
type verdict struct {
	policy  RestartPolicy
	decide  Decider
	retried bool // a failed start will be tried again
}

func (v verdict) judge(pid *PID, failure error, during phase) Directive {
	directive := Restart
	if v.decide != nil {
		directive = v.decide(failure)
	}
	switch {
	case during == starting && !v.retried:
		directive = Escalate
	case during == starting && directive == Stop,
		directive == Resume && (during != handling || !pid.node.spec.isWorker()):
		directive = Restart
	}
	if directive == Restart && v.policy == Temporary {
		directive = Stop
	}
	pid.node.failed(pid, failure, directive)
	return directive
}

func (verdict) clearUp(pid *PID) { pid.node.setRunning(false) }
