package actors

import (
	"context"

	"github.com/mensajero/mensajero/internal/supervision"
)

// errand is a use of the store that is no part of a batch: a renewal, or a read followed by a write.
type errand struct {
	run func(context.Context) error
	// done is called once.
	done func(error)
}

func (e errand) Bounce(cause error) { e.done(cause) }

// clerk runs errands apart from the persisters, so that no lease lapses behind a slow batch. An
// errand's error is its sender's business.
type clerk struct{ node *Node }

func (c clerk) Receive(_ *supervision.Context[errand], e errand) error {
	ctx, cancel := c.node.writing()
	defer cancel()
	e.done(e.run(ctx))
	return nil
}

// dispatch goes past the mailbox's bound: each claim has at most one errand under way.
func (n *Node) dispatch(e errand) {
	if err := n.clerks.Force(e); err != nil {
		e.done(err)
	}
}
