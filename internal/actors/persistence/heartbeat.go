package persistence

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
)

// HeartbeatConfig is what the heartbeat uses.
type HeartbeatConfig struct {
	Store  store.Cluster
	Health *Health
	// Describe returns what this node says about itself.
	Describe func() store.Node
	// Paused is told, at each beat, whether sending is paused.
	Paused func(bool)
	// Resumed is called when an operator asks this node to resume sending, even if it was not paused.
	Resumed func()
	// BeforeUp is called when the store has answered for the first time, or again, before it counts as up.
	BeforeUp                 func(context.Context)
	Interval, RequestTimeout time.Duration
}

// Heartbeat writes to the store all the time, which shows whether the store is up, tells other
// nodes of this one, and brings back whether sending is paused. Pausing goes through it too, so
// that a beat already under way cannot undo a pause.
type Heartbeat struct {
	cfg     HeartbeatConfig
	mailbox *supervision.Ref[*beat]
}

// NewHeartbeat returns a heartbeat that beats once its Spec is started.
func NewHeartbeat(cfg HeartbeatConfig) *Heartbeat {
	return &Heartbeat{cfg: cfg, mailbox: supervision.NewRef[*beat](16)}
}

// Spec describes the actor.
func (h *Heartbeat) Spec(name string) supervision.Spec {
	return supervision.Worker(name, h.mailbox, func() supervision.Actor[*beat] { return heartbeatActor{h.cfg} })
}

// SetPaused pauses or resumes sending: on this node at once, and on the others at their next beat.
func (h *Heartbeat) SetPaused(ctx context.Context, pause bool) error {
	_, err := supervision.Ask(ctx, h.mailbox, func(reply supervision.Reply[struct{}]) *beat {
		return &beat{Reply: reply, pause: &pause}
	})
	return err
}

// beat is the heartbeat's timer, or with pause set, a request to pause or resume sending.
type beat struct {
	supervision.Reply[struct{}]
	pause *bool
}

type heartbeatActor struct{ HeartbeatConfig }

func (h heartbeatActor) Start(ctx *supervision.Context[*beat]) error {
	ctx.After(0, &beat{})
	return nil
}

func (h heartbeatActor) Receive(actor *supervision.Context[*beat], b *beat) error {
	ctx, cancel := context.WithTimeout(actor.Context(), min(max(h.RequestTimeout, minBeatTimeout), maxBeatTimeout))
	defer cancel()

	if b.pause != nil {
		if err := h.Store.SetPaused(ctx, *b.pause); err != nil {
			return err
		}
		if h.Paused(*b.pause); !*b.pause {
			h.Resumed()
		}
		b.Send(struct{}{})
		return nil
	}

	pause, err := h.Store.Heartbeat(ctx, h.Describe())
	if err != nil {
		if actor.Context().Err() == nil {
			h.Health.Fail(err)
		}
		return err
	}
	h.Paused(pause)
	if !h.Health.Current().Up {
		h.BeforeUp(ctx)
	}
	h.Health.beat()
	actor.After(h.Interval, b)
	return nil
}
