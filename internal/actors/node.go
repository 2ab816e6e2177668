package actors

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/mensajero/mensajero/internal/fsm"
	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/monitor"
	"github.com/mensajero/mensajero/internal/supervision"
)

// Node is one running instance of the service. Its methods are safe for concurrent use.
type Node struct {
	cfg      Config
	settings fsm.Settings
	started  time.Time
	system   atomic.Pointer[supervision.System]
	draining atomic.Bool
	// bridged is set while other nodes' events are heard, or once it is known that they cannot be.
	bridged atomic.Bool

	// The mailboxes outlive the actors that read them.
	processors *supervision.Dynamic[input]
	validators *supervision.Ref[*validation]
	persisters *supervision.Ref[*write]
	clerks     *supervision.Ref[errand]
	keeper     *supervision.Ref[keeperMail]
	scheduler  *supervision.Ref[schedulerMail]
	heartbeat  *supervision.Ref[*beat]
	counter    *supervision.Ref[recount]
	bridge     *supervision.Ref[listen]
	outbox     *outbox

	credits *credits
	health  *storeHealth
	counted atomic.Pointer[counted]

	// Restarting an actor must not cut a write or an SMTP transaction short, as its result would be
	// unknown. Those run under these contexts instead of the actor's own.
	wire, writes           context.Context
	cutWire, abandonWrites context.CancelFunc
}

// Start starts the supervision tree. It waits for neither the store nor a relay.
func Start(cfg Config) (*Node, error) {
	n := newNode(cfg)
	system, err := supervision.Start(n.tree(), n.supervised)
	if err != nil {
		return nil, err
	}
	n.system.Store(system)
	return n, nil
}

func newNode(cfg Config) *Node {
	cfg = cfg.withDefaults()
	n := &Node{
		cfg:     cfg,
		started: time.Now().UTC(),
		settings: fsm.Settings{
			Node: cfg.Node, RequestTimeout: cfg.RequestTimeout, AttemptTimeout: cfg.AttemptTimeout,
			Retry: message.RetryPolicy{Min: cfg.RetryMin, Max: cfg.RetryMax, MaxAge: cfg.MaxAge},
		},
		processors: supervision.NewDynamic[input](cfg.MaxInFlight),
		validators: supervision.NewRef[*validation](cfg.MaxInFlight),
		persisters: supervision.NewRef[*write](2 * cfg.MaxInFlight),
		clerks:     supervision.NewRef[errand](cfg.MaxInFlight),
		keeper:     supervision.NewRef[keeperMail](cfg.MaxInFlight),
		scheduler:  supervision.NewRef[schedulerMail](1),
		heartbeat:  supervision.NewRef[*beat](16),
		counter:    supervision.NewRef[recount](1024),
		bridge:     supervision.NewRef[listen](1),
		outbox:     newOutbox(cfg.Relays, cfg.Log),
		health:     newStoreHealth(cfg.Lease, cfg.Log),
	}
	n.counted.Store(&counted{})
	n.credits = newCredits(cfg.MaxInFlight, n.outbox.capacity, func() { _ = n.scheduler.Force(nudge) })
	n.wire, n.cutWire = context.WithCancel(context.Background())
	n.writes, n.abandonWrites = context.WithCancel(context.Background())
	cfg.Hub.Attach(monitor.Sources{Mailbox: n.mailbox, Overview: n.overview, Tree: n.snapshot})
	if !cfg.Store.Exclusive() {
		cfg.Hub.OnFirstListener(n.wakeBridge)
	}
	return n
}

// Done is closed when the tree has ended.
func (n *Node) Done() <-chan struct{} { return n.system.Load().Done() }

// Err says why the tree gave up, if it did.
func (n *Node) Err() error { return n.system.Load().Err() }

// Ready returns nil if the node can store a message now, and an *Unavailable if not.
func (n *Node) Ready() error {
	switch {
	case n.draining.Load():
		return &Unavailable{Cause: Stopping}
	case !n.health.current().Up:
		return &Unavailable{Cause: StoreDown}
	}
	return nil
}

// writing is the context for one write to the store.
func (n *Node) writing() (context.Context, context.CancelFunc) {
	return context.WithTimeout(n.writes, n.cfg.storeTimeout())
}

func (n *Node) stamp() message.Stamp { return message.NewStamp(n.cfg.Node, time.Now()) }

// report makes a recorded change known. The log line names no address and quotes no reply.
func (n *Node) report(m *message.Message) {
	by := n.stamp()
	if m.Status.Final() {
		n.cfg.Hub.Finished(m.Status, by.At.Sub(m.Date()))
	}
	n.cfg.Hub.Publish(m.Announce(by))
	attrs := []slog.Attr{slog.String("id", m.ID), slog.String("status", string(m.Status)), slog.Int("attempts", m.Attempts)}
	if m.Reason != "" {
		attrs = append(attrs, slog.String("reason", string(m.Reason)))
	}
	n.cfg.Log.LogAttrs(context.Background(), slog.LevelInfo, "message", attrs...)
}
