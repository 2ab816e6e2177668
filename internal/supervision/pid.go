package supervision

import (
	"context"
	"math"
	"sync"
	"time"
)

// PID is one incarnation of an actor. A restart makes a new one.
type PID struct {
	address address
	node    *node // its place in the tree; for a dynamic child, its supervisor's
	parent  parent
	mailbox mailbox
	wake    chan struct{} // holds a token when there may be something to do

	// No other lock is taken while mu is held.
	mu       sync.Mutex
	notices  queue[notice]
	timers   set[Timer]
	links    set[PID]
	watchers set[PID]
	trapping bool
	order    error // why it was told to stop; nil until then
	dead     bool
	exit     exit          // fixed once dead
	buried   bool          // dead, and its parent has cleared up: others may hear of it
	done     chan struct{} // closed once buried; made on demand
	ctx      context.Context
	cancel   context.CancelFunc
}

// parent is whoever started an incarnation.
type parent interface {
	// judge decides and reports a failure, on the failed actor's goroutine.
	judge(pid *PID, failure error, during phase) Directive
	// clearUp is called once, before anyone else hears of the exit.
	clearUp(pid *PID)
}

// phase is where in an actor's life a failure came.
type phase int

const (
	starting phase = iota
	handling       // the only phase from which an actor can resume
	ending
)

// exit is how an incarnation ended.
type exit struct {
	reason    error // nil if normal
	failed    bool  // neither normal nor shut down
	abandoned bool
	directive Directive // if failed
}

// notice is a signal or a due timer, waiting for its turn.
type notice struct {
	position uint64 // of the mailbox when the notice came
	signal   Signal
	timer    *Timer
}

const noNotice = math.MaxUint64

func newPID(at address, node *node, parent parent, mailbox mailbox) *PID {
	return &PID{address: at, node: node, parent: parent, mailbox: mailbox, wake: make(chan struct{}, 1)}
}

// Path returns the actor's place in the tree, such as "root/validation/validator-1".
func (p *PID) Path() string { return p.address.path() }

func (p *PID) wakeUp() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *PID) post(n notice) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.dead {
		n.position = p.mailbox.position()
		p.notices.push(n)
		p.wakeUp()
	}
}

// pending returns the position of the first notice, and the order to stop if
// there is one.
func (p *PID) pending() (position uint64, order error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.notices.size == 0 {
		return noNotice, p.order
	}
	return p.notices.first().position, p.order
}

func (p *PID) takeNotice() notice {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.notices.pop()
}

func (p *PID) context() context.Context {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx == nil {
		p.ctx, p.cancel = context.WithCancel(context.Background())
		if p.order != nil {
			p.cancel()
		}
	}
	return p.ctx
}

// orderStop tells the actor to stop. The first reason given stands.
func (p *PID) orderStop(reason error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.order != nil {
		return
	}
	p.order = reason
	if p.cancel != nil {
		p.cancel()
	}
	p.wakeUp()
}

// outcome returns how the incarnation ended, and whether it has.
func (p *PID) outcome() (exit, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.exit, p.dead
}

// ended returns a channel that is closed when the incarnation is gone.
func (p *PID) ended() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done == nil {
		p.done = make(chan struct{})
		if p.buried {
			close(p.done)
		}
	}
	return p.done
}

// die marks the incarnation dead and tells everyone who asked to know. Only the
// first call counts: an abandoned actor that returns at last changes nothing.
func (p *PID) die(how exit) {
	p.mu.Lock()
	if p.dead {
		p.mu.Unlock()
		return
	}
	p.dead, p.exit = true, how
	timers := p.timers.drain()
	p.mu.Unlock()

	for timer := range timers.all {
		timer.stopClock()
	}
	if how.abandoned {
		p.address.system.abandon(p.Path())
	}
	p.parent.clearUp(p)
	p.announce()
}

// awaitAll waits for actors that were told to stop, and abandons those that are
// still running when patience runs out.
func awaitAll(patience time.Duration, pids ...*PID) {
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	for i, pid := range pids {
		select {
		case <-pid.ended():
		case <-timeout.C:
			for _, late := range pids[i:] {
				late.die(exit{reason: ErrAbandoned, abandoned: true})
				<-late.ended()
			}
			return
		}
	}
}
