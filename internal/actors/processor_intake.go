package actors

import (
	"errors"
	"time"

	"github.com/mensajero/mensajero/internal/fsm"
	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/supervision"
)

// This file is the processor's work while its client waits: the insert and the answer.

// client is a request and the way to answer it.
type client struct {
	draft            *message.Draft
	key, fingerprint string
	// answer has room for the one value that is sent, so a client that has gone blocks nobody.
	answer chan BatchItem
}

// store inserts the message, after a short wait for a credit if one is about to come free.
func (p *processor) store(ctx *supervision.Context[input], e fsm.Store) {
	if e.Alone {
		p.sendInsert(true)
		return
	}
	p.insert = &store.Insert{
		Record: store.Record{Message: *e.Message, Token: store.NewToken(), Fingerprint: p.client.fingerprint},
		Key:    p.client.key,
	}
	if e.Message.Status == message.Queued {
		var wait bool
		if p.credit, wait = p.node.credits.request(e.Message, p.self.admit); wait {
			p.admission = ctx.After(min(creditPatience, p.node.cfg.RequestTimeout/4), input{admitted: true})
			return
		}
	}
	p.claimAndInsert()
}

// admitted ends the wait for a credit. It is called both by the grant and by the timer.
func (p *processor) admitted() {
	if p.admission == nil {
		return
	}
	p.admission.Cancel()
	p.admission = nil
	if !p.node.credits.stopWaiting(p.credit) {
		p.credit = nil
	}
	p.claimAndInsert()
}

// claimAndInsert stores the message already claimed if it has a credit, which saves a write.
func (p *processor) claimAndInsert() {
	if p.credit != nil {
		p.insert.Status, p.insert.Lease = message.Sending, p.node.cfg.Lease
		p.claim = newClaim(p.insert.Version(), time.Now(), p.node.cfg.Lease)
	}
	p.sendInsert(false)
}

func (p *processor) sendInsert(alone bool) {
	self, fingerprint, claimed := p.self, p.insert.Fingerprint, p.claim != nil
	w := &write{insert: p.insert, alone: alone, deadline: p.machine.Deadline, done: func(earlier *store.Record, err error) {
		switch {
		case err != nil:
			self.tell(failure(err))
		case earlier == nil:
			self.tell(fsm.Stored{Claimed: claimed})
		case earlier.Fingerprint == fingerprint:
			self.tell(fsm.Replayed{Earlier: &earlier.Message})
		default:
			self.tell(fsm.Failed{Cause: ErrKeyConflict})
		}
	}}
	if err := p.node.persisters.Send(w); err != nil {
		w.Bounce(err)
	}
}

func (p *processor) accept(e fsm.Accept) {
	if !e.Replayed {
		p.node.cfg.Hub.Accepted()
		if e.Message.Status == message.Queued {
			p.node.credits.parked(e.Message.Priority)
		}
	}
	accepted := Acceptance{Message: *e.Message, Replayed: e.Replayed}
	accepted.Message.Content = nil
	p.answer(BatchItem{Acceptance: accepted})
}

func (p *processor) refuse(cause error) {
	err := refusal(cause, p.insert != nil)
	p.problem = err.Error()
	if _, invalid := errors.AsType[message.Faults](err); invalid {
		p.problem = invalidRequest
	}
	p.answer(BatchItem{Err: err})
}

// refusal is what a client is told when its message was not accepted.
func refusal(cause error, writing bool) error {
	_, invalid := errors.AsType[message.Faults](cause)
	switch {
	case invalid, errors.Is(cause, ErrKeyConflict):
		return cause
	case errors.Is(cause, supervision.ErrStopped):
		return &Unavailable{Cause: Stopping, MaybeStored: writing}
	case writing && (isStoreFailure(cause) || errors.Is(cause, fsm.ErrTimeout)):
		return &Unavailable{Cause: StoreDown, MaybeStored: true}
	case errors.Is(cause, supervision.ErrMailboxFull), errors.Is(cause, supervision.ErrFull), errors.Is(cause, fsm.ErrTimeout):
		return &Unavailable{Cause: Overloaded}
	default:
		return ErrInternal
	}
}

func (p *processor) answer(result BatchItem) {
	if p.client != nil {
		p.client.answer <- result
		p.client, p.insert = nil, nil
	}
}
