package actors

import (
	"context"
	"time"

	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/supervision"
)

// A heartbeat is given the request timeout within these bounds, so readiness follows the store promptly.
const (
	minBeatTimeout = time.Second
	maxBeatTimeout = 5 * time.Second
	// nodeLiveness is how recent a node's heartbeat must be for it to be listed.
	nodeLiveness = 10 * time.Second
)

// beat is the heartbeat's timer, or with pause set, a request to pause or resume sending.
type beat struct {
	pause *bool
	reply supervision.Reply[struct{}]
}

func (b *beat) Bounce(cause error) {
	if b.pause != nil {
		b.reply.Bounce(cause)
	}
}

// heartbeat writes to the store all the time, which shows whether the store is up, tells other
// nodes of this one, and brings back whether sending is paused. Pausing goes through it too, so
// that a beat already under way cannot undo a pause.
type heartbeat struct{ node *Node }

func (h heartbeat) Start(ctx *supervision.Context[*beat]) error {
	ctx.After(0, &beat{})
	return nil
}

func (h heartbeat) Receive(actor *supervision.Context[*beat], b *beat) error {
	n := h.node
	ctx, cancel := context.WithTimeout(actor.Context(), min(max(n.cfg.RequestTimeout, minBeatTimeout), maxBeatTimeout))
	defer cancel()

	if b.pause != nil {
		if err := n.cfg.Store.SetPaused(ctx, *b.pause); err != nil {
			return err
		}
		n.outbox.setPaused(*b.pause)
		b.reply.Send(struct{}{})
		return nil
	}

	accepted, finished := n.cfg.Hub.Totals()
	pause, err := n.cfg.Store.Heartbeat(ctx, store.Node{
		Name: n.cfg.Node, Version: n.cfg.Version, StartedAt: n.started,
		Accepted: accepted, Finished: finished, InFlight: int64(n.processors.Len()),
	})
	if err != nil {
		if actor.Context().Err() == nil {
			n.health.fail(err)
		}
		return err
	}
	n.outbox.setPaused(pause)
	n.health.beat()
	actor.After(n.cfg.beat(), b)
	return nil
}

// SetPaused pauses or resumes sending: on this node at once, and on the others at their next heartbeat.
func (n *Node) SetPaused(ctx context.Context, pause bool) error {
	ctx, cancel, err := n.bounded(ctx)
	if err != nil {
		return err
	}
	defer cancel()
	_, err = supervision.Ask(ctx, n.heartbeat, func(reply supervision.Reply[struct{}]) *beat {
		return &beat{pause: &pause, reply: reply}
	})
	if err != nil {
		return &Unavailable{Cause: StoreDown}
	}
	return nil
}

// Nodes returns the nodes that are alive.
func (n *Node) Nodes(ctx context.Context) ([]store.Node, error) {
	ctx, cancel, err := n.bounded(ctx)
	if err != nil {
		return nil, err
	}
	defer cancel()
	nodes, err := n.cfg.Store.Nodes(ctx, nodeLiveness)
	return nodes, public(err)
}
