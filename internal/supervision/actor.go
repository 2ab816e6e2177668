package supervision

import (
	"context"
	"errors"
)

// Actor handles messages, one at a time. Receive returns nil to go on and
// ErrDone to exit normally. Any other error, or a panic, is a failure: the
// message is bounced, never replayed, and the supervisor decides what follows.
type Actor[M any] interface {
	Receive(c *Context[M], message M) error
}

// Starter is an Actor with something to do before its first message. A
// Supervisor waits for Start to return before it starts the next child.
type Starter[M any] interface {
	Start(c *Context[M]) error
}

// Stopper is an Actor that cleans up. Stop is called exactly once for each
// incarnation, on its goroutine, on every kind of exit (a failed Start too),
// and before its down signal unless it was abandoned. The reason is nil after
// ErrDone, ErrShutdown if it was told to stop, and otherwise the failure.
type Stopper interface {
	Stop(reason error)
}

// SignalHandler is an Actor that hears Down and trapped Exit signals. Signal
// returns what Receive would.
type SignalHandler[M any] interface {
	Signal(c *Context[M], signal Signal) error
}

// Context is an incarnation's view of the runtime. Only its own goroutine may use it.
type Context[M any] struct {
	pid      *PID
	ref      *Ref[M]
	actor    Actor[M]
	started  bool
	inHand   []M // taken by the present call; bounced if it fails
	watching set[PID]
}

// Context is cancelled when the incarnation is told to stop, or ends. A handler
// that returns an error after such an order has been shut down and has not failed.
func (c *Context[M]) Context() context.Context { return c.pid.context() }

// Self returns the actor's mailbox.
func (c *Context[M]) Self() *Ref[M] { return c.ref }

// PID returns this incarnation.
func (c *Context[M]) PID() *PID { return c.pid }

// Next takes one more queued message into hand, without blocking. It gives
// nothing to an actor that has been told to stop.
func (c *Context[M]) Next() (message M, ok bool) {
	if _, order := c.pid.pending(); order != nil {
		return message, false
	}
	if message, ok = c.ref.poll(); ok {
		c.inHand = append(c.inHand, message)
	}
	return message, ok
}

// run is the whole life of an incarnation. It closes started, if there is one,
// once the actor has started well.
func (c *Context[M]) run(build func() Actor[M], started chan<- struct{}) {
	var how *exit
	defer func() {
		if how == nil {
			how = c.settle(errGoexit, ending)
		}
		c.finish(*how)
	}()
	if how = c.settle(guard(func() error { return c.start(build) }), starting); how != nil {
		return
	}
	c.started = true
	if started != nil {
		close(started)
	}
	for how == nil {
		how = c.step()
	}
}

func (c *Context[M]) start(build func() Actor[M]) error {
	c.actor = build()
	if starter, ok := c.actor.(Starter[M]); ok {
		return starter.Start(c)
	}
	return nil
}

// step handles one thing, or waits for one. It returns nil if the actor goes on.
func (c *Context[M]) step() *exit {
	position, order := c.pid.pending()
	if order != nil {
		return c.obey(order)
	}
	message, next := c.ref.take(c.pid, position)
	if next == parked {
		<-c.pid.wake
		return nil
	}
	return c.settle(guard(func() error {
		if next == noticeTurn {
			return c.notify(c.pid.takeNotice())
		}
		return c.receive(message)
	}), handling)
}

func (c *Context[M]) receive(message M) error {
	c.inHand = append(c.inHand, message)
	return c.actor.Receive(c, message)
}

func (c *Context[M]) notify(n notice) error {
	if n.timer != nil {
		if n.timer.retire() {
			return n.timer.deliver()
		}
		return nil
	}
	if handler, ok := c.actor.(SignalHandler[M]); c.expects(n.signal) && ok {
		return handler.Signal(c, n.signal)
	}
	return nil
}

// settle deals with what a call into the actor returned. It returns nil if the
// actor goes on.
func (c *Context[M]) settle(err error, during phase) (how *exit) {
	switch {
	case err == nil:
	case errors.Is(err, ErrDone):
		how = &exit{}
	default:
		how = c.interpret(err, during)
		for _, message := range c.inHand {
			bounce(message, err)
		}
	}
	clear(c.inHand)
	c.inHand = c.inHand[:0]
	return how
}

// interpret tells a failure from the error of a handler that was told to stop.
func (c *Context[M]) interpret(err error, during phase) *exit {
	_, order := c.pid.pending()
	if order == nil {
		return c.fail(err, during)
	}
	if _, panicked := errors.AsType[*Panic](err); panicked {
		return c.fail(err, ending)
	}
	return c.obey(order)
}

// obey ends an actor that was told to stop, by its supervisor or by a link.
func (c *Context[M]) obey(order error) *exit {
	if errors.Is(order, ErrShutdown) {
		return &exit{reason: order}
	}
	return c.fail(order, ending)
}

func (c *Context[M]) fail(failure error, during phase) *exit {
	if !c.started {
		during = starting
	}
	directive := c.pid.parent.judge(c.pid, failure, during)
	if directive == Resume {
		return nil
	}
	return &exit{reason: failure, failed: true, directive: directive}
}

func (c *Context[M]) finish(how exit) {
	defer func() { c.pid.die(how) }()
	c.pid.orderStop(ErrShutdown) // cancels its context
	c.ref.leave(c.pid)
	for target := range c.watching.all {
		c.Demonitor(target)
	}
	stopper, ok := c.actor.(Stopper)
	if !ok {
		return
	}
	if err := guard(func() error { stopper.Stop(how.reason); return nil }); err != nil {
		if failure := c.fail(err, ending); !how.failed {
			how = *failure
		}
	}
}
