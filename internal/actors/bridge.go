package actors

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/monitor"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/supervision"
)

const (
	// bridgeLinger is how often an open change stream checks that someone still listens.
	bridgeLinger = 10 * time.Second
	// bridgePatience is how long a new subscriber waits for the change stream to open.
	bridgePatience = 3 * time.Second
)

// listen says that someone may have subscribed to events.
type listen struct{}

// Subscribe returns the events in a scope, from every node. It gives the change stream a moment to
// open, so that what happens after it returns is heard.
func (n *Node) Subscribe(ctx context.Context, scope Scope) *monitor.Subscription {
	events := n.cfg.Hub.Subscribe(func(e message.Event) bool { return scope.sees(e.Owner) })
	ctx, cancel := context.WithTimeout(ctx, bridgePatience)
	defer cancel()
	if !n.cfg.Store.Exclusive() {
		waitUntil(ctx, n.bridged.Load)
	}
	return events
}

// wakeBridge leaves at most one note for a bridge that is busy listening.
func (n *Node) wakeBridge() {
	if n.bridge.Len() == 0 {
		_ = n.bridge.Force(listen{})
	}
}

// bridge passes other nodes' events to this node's subscribers, through a change stream that is
// open only while there are any. Without a change stream, those who wait for a message poll.
type bridge struct{ node *Node }

func (b bridge) Start(ctx *supervision.Context[listen]) error {
	b.node.bridged.Store(false)
	ctx.After(0, listen{})
	return nil
}

func (b bridge) Receive(actor *supervision.Context[listen], _ listen) error {
	n := b.node
	if n.bridged.Load() || n.cfg.Hub.Listeners() == 0 {
		return nil
	}
	err := b.watch(actor.Context())
	if errors.Is(err, store.ErrNoWatch) {
		n.bridged.Store(true) // This is as bridged as it gets.
		return nil
	}
	n.bridged.Store(false)
	return err
}

// watch returns nil once nobody listens.
func (b bridge) watch(ctx context.Context) error {
	n := b.node
	ctx, cancel := context.WithCancel(ctx)
	var closer sync.WaitGroup
	defer closer.Wait()
	defer cancel()
	closer.Go(func() {
		b.awaitNoListeners(ctx)
		cancel()
	})
	err := n.cfg.Store.Watch(ctx, func() { n.bridged.Store(true) }, func(event message.Event) {
		if event.Node != n.cfg.Node {
			n.cfg.Hub.Publish(event)
		}
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (b bridge) awaitNoListeners(ctx context.Context) {
	check := time.NewTicker(bridgeLinger)
	defer check.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-check.C:
		}
		// The flag falls before the count is read, so a new subscriber is either counted or waits.
		wasOpen := b.node.bridged.Swap(false)
		if b.node.cfg.Hub.Listeners() == 0 {
			return
		}
		b.node.bridged.CompareAndSwap(false, wasOpen)
	}
}
