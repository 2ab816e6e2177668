package actors

import (
	"errors"
	"runtime"
	"time"

	"github.com/mensajero/mensajero/internal/fsm"
	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/monitor"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/supervision"
)

// input is a processor's mail: an event for its machine, or word that a wait for a credit is over.
type input struct {
	event    fsm.Event
	admitted bool
}

// replyTo is a processor's address. It asks one thing at a time, so answers need no bound.
type replyTo struct{ ref *supervision.Ref[input] }

func (r replyTo) tell(event fsm.Event) { _ = r.ref.Force(input{event: event}) }
func (r replyTo) admit()               { _ = r.ref.Force(input{admitted: true}) }

// failure is the event for a request that an actor could not carry out.
func failure(cause error) fsm.Event {
	if isPanic(cause) {
		return fsm.Crashed{}
	}
	return fsm.Failed{Cause: cause}
}

func isPanic(err error) bool {
	_, panicked := errors.AsType[*supervision.Panic](err)
	return panicked
}

// processor sees one message through. Its machine decides; the processor carries out the effects.
type processor struct {
	node    *Node
	self    replyTo
	machine fsm.Machine
	timer   *supervision.Timer
	began   time.Time
	// problem is what the transactions monitor is told, if the message did not go well.
	problem string

	// client is nil for a resumed message, and once the client has its answer.
	client *client
	insert *store.Insert
	// admission runs while the processor waits for a credit.
	admission *supervision.Timer
	credit    *credit
	claim     *claim
	job       *job
	outcome   *store.Update
}

// spawn starts a processor with its first event.
func (n *Node) spawn(id string, p *processor, first fsm.Event) error {
	ref := supervision.NewRef[input](1)
	p.node, p.self, p.machine, p.began = n, replyTo{ref}, fsm.New(&n.settings), time.Now()
	p.self.tell(first)
	_, err := n.processors.Spawn(id, ref, p)
	return err
}

func (p *processor) Start(ctx *supervision.Context[input]) error {
	growStack()
	p.node.cfg.Hub.Moved(fsm.Stopped, p.machine.State)
	if p.claim != nil {
		p.keep(ctx)
		p.node.cfg.Log.Debug("message resumed", "id", p.claim.ID)
	}
	return nil
}

// growStack takes a new goroutine's stack to the size that a processor needs in one step, while it is
// nearly empty. Left alone, it is copied twice from deep in a call, which costs 7% of a busy node's time.
//
//go:noinline
func growStack() {
	var frame [4 << 10]byte
	runtime.KeepAlive(&frame)
}

func (p *processor) Receive(ctx *supervision.Context[input], in input) error {
	if in.admitted {
		p.admitted()
		return nil
	}
	if stored, ok := in.event.(fsm.Stored); ok && stored.Claimed {
		p.keep(ctx)
	}

	now, was, due := time.Now(), p.machine.State, p.machine.Deadline
	var effects []fsm.Effect
	p.machine, effects = p.machine.Step(now, in.event)
	if p.machine.State != was {
		p.node.cfg.Hub.Moved(was, p.machine.State)
	}
	if !p.machine.Deadline.Equal(due) {
		p.timer.Cancel()
		if !p.machine.Deadline.IsZero() {
			p.timer = ctx.After(p.machine.Deadline.Sub(now), input{event: fsm.Timeout{}})
		}
	}
	for _, effect := range effects {
		p.perform(ctx, effect)
	}
	if p.machine.State == fsm.Stopped {
		return supervision.ErrDone
	}
	return nil
}

func (p *processor) perform(ctx *supervision.Context[input], effect fsm.Effect) {
	switch e := effect.(type) {
	case fsm.Validate:
		if err := p.node.validators.Send(&validation{draft: p.client.draft, answer: p.self.tell}); err != nil {
			p.self.tell(failure(err))
		}
	case fsm.Store:
		p.store(ctx, e)
	case fsm.Accept:
		p.accept(e)
	case fsm.Refuse:
		p.refuse(e.Cause)
	case fsm.Notify:
		if p.job == nil {
			p.job = &job{claim: p.claim, from: p.self}
		}
		p.node.outbox.put(p.job, e)
	case fsm.Withdraw:
		p.node.outbox.withdraw(p.job)
	case fsm.Abandon:
		p.node.outbox.abandon(p.job)
	case fsm.Record:
		p.record(e)
	case fsm.Confirm:
		p.confirm(e.Attempt)
	case fsm.Report:
		if e.Message.Status == message.Failed {
			p.problem = "the message failed: " + string(e.Message.Reason)
		}
		p.node.report(e.Message)
	}
}

// Stop gives back all that the processor holds, however it ended.
func (p *processor) Stop(reason error) {
	switch {
	case isPanic(reason):
		p.refuse(fsm.ErrCrashing)
	case p.client != nil:
		p.refuse(supervision.ErrStopped)
	}
	if p.job != nil {
		p.node.outbox.forget(p.job)
	}
	if p.credit != nil {
		p.node.credits.release(p.credit)
	}
	if p.machine.State != fsm.Stopped {
		p.node.cfg.Hub.Moved(p.machine.State, fsm.Stopped)
	}
	p.node.cfg.Hub.Observe(monitor.Transactions, time.Since(p.began), p.problem)
}

// keep puts the claim in the keeper's care.
func (p *processor) keep(ctx *supervision.Context[input]) {
	_ = p.node.keeper.Force(watch{processor: ctx.PID(), claim: p.claim})
}
