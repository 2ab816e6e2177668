package actors

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/mensajero/mensajero/internal/actors/budget"
	"github.com/mensajero/mensajero/internal/actors/notification"
	"github.com/mensajero/mensajero/internal/actors/persistence"
	"github.com/mensajero/mensajero/internal/actors/processing"
	"github.com/mensajero/mensajero/internal/actors/publication"
	"github.com/mensajero/mensajero/internal/actors/screening"
	"github.com/mensajero/mensajero/internal/actors/validation"
	"github.com/mensajero/mensajero/internal/fsm"
	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/monitor"
	"github.com/mensajero/mensajero/internal/refusal"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/supervision"
)

// Node is one running tree. It holds what must outlive a restart of the actors, such as their
// mailboxes, and gives each actor its part. No actor holds the Node. Its methods are safe for
// concurrent use.
type Node struct {
	// These four are what package service shares with the actors. Bridge is nil if no other node can
	// use the store.
	StoreHealth *persistence.Health
	Editor      *persistence.Editor
	Heartbeat   *persistence.Heartbeat
	Bridge      *persistence.Bridge
	// Feed and Webhooks are shared with package service too, and a reload sets the webhooks.
	Feed     *publication.Feed
	Webhooks *publication.Webhooks
	// Every addition to the suppression list goes through Suppressions.
	Suppressions *screening.List
	Secret       *store.SecretCache

	cfg      Config
	started  time.Time
	system   atomic.Pointer[supervision.System]
	draining atomic.Bool
	failures *monitor.Failures
	// beatBegan is nil unless a heartbeat is waiting for the store.
	beatBegan atomic.Pointer[time.Time]
	peers     peers

	validators  *supervision.Ref[*validation.Request]
	persisters  *persistence.Persisters
	taskRunners *supervision.Ref[persistence.Task]
	counter     *persistence.Counter
	budget      *budget.Book
	outbox      *notification.Outbox
	credits     *notification.Credits
	relays      relaySupervisors
	keeper      *processing.Keeper
	processors  *processing.Processors
	scheduler   *supervision.Ref[processing.SchedulerMail]

	// Restarting an actor must not cut a write or an SMTP transaction short, as its result would be
	// unknown. Those run under these contexts instead of the actor's own.
	wire, writes           context.Context
	cutWire, abandonWrites context.CancelFunc
}

// Start starts the supervision tree. It waits for neither the store nor a relay.
func Start(cfg Config) (*Node, error) {
	n := &Node{cfg: cfg.withDefaults(), started: time.Now().UTC()}
	n.failures = monitor.NewFailures(cfg.Log)
	n.wire, n.cutWire = context.WithCancel(context.Background())
	n.writes, n.abandonWrites = context.WithCancel(context.Background())
	n.validators = supervision.NewRef[*validation.Request](n.cfg.MaxInFlight)
	n.prepareNotification()
	n.preparePersistence()
	n.preparePublication()
	n.prepareProcessing()
	cfg.Hub.Attach(monitor.Sources{
		Mailbox: n.mailbox, Overview: n.overview, Uncounted: n.uncounted, Own: n.own, Tree: n.snapshot, Publication: n.publicationFigures,
	})

	system, err := supervision.Start(n.tree(), n.supervised)
	if err != nil {
		return nil, err
	}
	n.system.Store(system)
	if err := n.Webhooks.Start(); err != nil {
		n.Stop()
		return nil, err
	}
	return n, nil
}

func (n *Node) prepareNotification() {
	n.budget = budget.NewBook()
	n.outbox = notification.NewOutbox(n.withQuotas(n.cfg.Relays), n.cfg.Log)
	n.SetKeys(n.cfg.Settings.Load())
	n.credits = notification.NewCredits(n.cfg.MaxInFlight, n.outbox.Capacity, func() { _ = n.scheduler.Force(processing.Nudge) })
}

func (n *Node) preparePersistence() {
	cfg := &n.cfg
	n.StoreHealth = persistence.NewHealth(cfg.Lease, cfg.Log)
	n.Editor = &persistence.Editor{Node: cfg.Node, Store: cfg.Store, Hub: cfg.Hub, Log: cfg.Log}
	n.persisters = persistence.NewPersisters(cfg.Persisters, 2*cfg.MaxInFlight, !cfg.Store.Exclusive())
	n.taskRunners = supervision.NewRef[persistence.Task](cfg.MaxInFlight)
	n.counter = persistence.NewCounter(cfg.Store, n.readUses, n.StoreHealth, cfg.storeTimeout())
	n.Heartbeat = persistence.NewHeartbeat(persistence.HeartbeatConfig{
		Store: cfg.Store, Health: n.StoreHealth, Describe: n.describe, Paused: n.beaten, Resumed: n.outbox.TryRelays,
		BeforeUp: func(ctx context.Context) { n.Webhooks.Enrol(ctx) },
		Interval: cfg.beat(), RequestTimeout: cfg.RequestTimeout,
	})
	n.Secret = &store.SecretCache{Store: cfg.Store}
	n.Suppressions = screening.NewList(screening.Config{
		Store: cfg.Store, Shared: !cfg.Store.Exclusive(), Timeout: cfg.storeTimeout(), Hub: cfg.Hub, Log: cfg.Log,
	})
	if !cfg.Store.Exclusive() {
		n.Bridge = persistence.NewBridge(cfg.Node, cfg.Store, cfg.Hub)
	}
}

func (n *Node) prepareProcessing() {
	cfg := &n.cfg
	n.scheduler = supervision.NewRef[processing.SchedulerMail](1)
	n.keeper = processing.NewKeeper(cfg.MaxInFlight, processing.KeeperConfig{
		Store: cfg.Store, Shared: !cfg.Store.Exclusive(), Lease: cfg.Lease, TaskRunners: n.taskRunners, Editor: n.Editor, Log: cfg.Log,
	})
	n.processors = processing.NewProcessors(cfg.MaxInFlight, processing.Config{
		Machine: fsm.Settings{
			Node: cfg.Node, RequestTimeout: cfg.RequestTimeout, AttemptTimeout: cfg.AttemptTimeout,
			Retry: message.RetryPolicy{Min: cfg.RetryMin, Max: cfg.RetryMax, MaxAge: cfg.MaxAge},
		},
		Lease:        cfg.Lease,
		Suppressions: n.Suppressions, SuppressRefused: cfg.SuppressRefused,
		Sign:       processing.NewSigner(cfg.Settings, cfg.Store.Upgraded, cfg.Hub, cfg.Log).Prepare,
		Validators: n.validators, Persisters: n.persisters.Inserts, Outcomes: n.persisters.Outcomes, TaskRunners: n.taskRunners, Keeper: n.keeper,
		Outbox: n.outbox, Credits: n.credits, Budget: n.budget, Editor: n.Editor, Hub: cfg.Hub, Log: cfg.Log,
	})
}

// CancelClaims asks the processors that hold these claims to cancel their messages. It does not wait.
func (n *Node) CancelClaims(claims []store.Version) { n.keeper.Cancel(claims) }

// Done is closed when the tree has ended.
func (n *Node) Done() <-chan struct{} { return n.system.Load().Done() }

// Err says why the tree gave up, if it did.
func (n *Node) Err() error { return n.system.Load().Err() }

// Ready returns nil if the node can store a message now, and a *refusal.Unavailable if not.
func (n *Node) Ready() error {
	switch {
	case n.draining.Load():
		return &refusal.Unavailable{Cause: refusal.Stopping}
	case n.StoreHealth.Current().Up:
		return nil
	}
	if progress := n.StoreHealth.Migration(); progress != "" {
		return &refusal.Unavailable{Cause: refusal.Migrating, Progress: progress}
	}
	return &refusal.Unavailable{Cause: refusal.StoreDown}
}

// writing is the context for one write to the store.
func (n *Node) writing() (context.Context, context.CancelFunc) {
	return context.WithTimeout(n.writes, n.cfg.storeTimeout())
}
