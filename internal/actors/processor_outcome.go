package actors

import (
	"context"
	"errors"

	"github.com/mensajero/mensajero/internal/fsm"
	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
)

// This file is the processor's last duty: getting the outcome written.

// record sends the same update every time, so the store can tell a repeat from a lost claim.
func (p *processor) record(e fsm.Record) {
	if p.outcome == nil {
		update := p.node.updateTo(e.Message, p.claim.Version)
		if !e.Reported {
			update.Event = nil
		}
		p.outcome = &update
	}
	p.sendOutcome(&write{update: p.outcome, alone: e.Alone})
}

// confirm adds a late 250 to a message that was taken from this processor. If another holds it
// now, that one's outcome comes first, and the machine asks again.
func (p *processor) confirm(attempt message.Attempt) {
	node, id := p.node, p.claim.ID
	p.sendOutcome(&write{task: func(ctx context.Context) error {
		return node.amend(ctx, id, func(record *store.Record) error {
			if record.Status == message.Sending {
				return &WrongStatus{Status: record.Status}
			}
			if !record.Confirm(node.stamp(), attempt) {
				return errUnchanged
			}
			return nil
		})
	}})
}

// sendOutcome goes past the mailbox's bound: an outcome is never refused for load.
func (p *processor) sendOutcome(w *write) {
	self := p.self
	w.done = func(_ *store.Record, err error) {
		switch {
		case err == nil:
			self.tell(fsm.Recorded{})
		case errors.Is(err, store.ErrStale):
			self.tell(fsm.Superseded{})
		default:
			self.tell(failure(err))
		}
	}
	if err := p.node.persisters.Force(w); err != nil {
		w.Bounce(err)
	}
}
