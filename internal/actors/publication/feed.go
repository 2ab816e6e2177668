package publication

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mensajero/mensajero/internal/settings"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/supervision"
)

const (
	// publishPause is the least time between two rounds, so that a busy node publishes in large pages.
	// A busy store gets three times as long as the round took, up to publishPoll.
	publishPause = 100 * time.Millisecond
	// publishPoll is how often the publisher looks for other nodes' events.
	publishPoll = 500 * time.Millisecond
	// trimInterval is the longest time between two trims.
	trimInterval = 10 * time.Second
)

// Feed is what this node knows of the feed's end. It outlives its actors, and is safe for concurrent use.
type Feed struct {
	cfg     *Config
	mailbox *supervision.Ref[signal]
	// recorded is set from a change on this node until the publisher next looks.
	recorded atomic.Bool
	// moved is called when latest changes.
	moved func()

	mu     sync.Mutex
	latest store.Position
	// caughtUp is when the publisher last found nothing more to publish.
	caughtUp time.Time
	// changed is closed, and replaced, when latest changes.
	changed chan struct{}
}

// New returns the feed and the webhooks, whose senders have not started yet.
func New(cfg Config, first []*settings.Webhook) (*Feed, *Webhooks) {
	feed := &Feed{cfg: &cfg, mailbox: supervision.NewRef[signal](1), caughtUp: time.Now(), changed: make(chan struct{})}
	hooks := newWebhooks(&cfg, feed, first)
	feed.moved = hooks.wakeAll
	return feed, hooks
}

// Specs describes the publisher and the trimmer.
func (f *Feed) Specs() []supervision.Spec {
	return []supervision.Spec{
		supervision.Worker("publisher", f.mailbox, func() supervision.Actor[signal] { return &publisher{Feed: f} }),
		supervision.Worker("trimmer", supervision.NewRef[signal](1), func() supervision.Actor[signal] { return trimmer{f.cfg} }),
	}
}

// Recorded says that this node has recorded a change. It never blocks.
func (f *Feed) Recorded() {
	if !f.recorded.Swap(true) {
		_ = f.mailbox.Force(signal{}) // It fails only once the tree has stopped.
	}
}

// Await waits until the feed goes on past a position, and reports whether that came before ctx ended.
func (f *Feed) Await(ctx context.Context, past store.Position) bool {
	for ctx.Err() == nil {
		latest, changed := f.end()
		if latest > past {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return false
}

// Lag is how long ago this node last knew the feed to have every recorded event.
func (f *Feed) Lag() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	return time.Since(f.caughtUp)
}

func (f *Feed) end() (latest store.Position, changed <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.latest, f.changed
}

func (f *Feed) publish(ctx context.Context) (more bool, err error) {
	f.recorded.Store(false)
	began := time.Now()
	latest, more, err := f.cfg.Store.Publish(ctx)
	if err != nil {
		return false, err
	}
	f.mu.Lock()
	moved := latest != f.latest
	if moved {
		close(f.changed)
		f.latest, f.changed = latest, make(chan struct{})
	}
	if !more {
		f.caughtUp = began
	}
	f.mu.Unlock()
	if moved {
		f.moved()
	}
	return more, nil
}

// publisher is the actor that moves recorded events into the feed, and wakes those who wait for them.
// Every node has one, and any of them publishes any node's events.
type publisher struct {
	*Feed
	timer     *supervision.Timer
	restUntil time.Time
}

func (p *publisher) Start(actor *supervision.Context[signal]) error {
	p.timer = actor.After(0, signal{})
	return nil
}

func (p *publisher) Receive(actor *supervision.Context[signal], _ signal) error {
	p.timer.Cancel()
	wait := time.Until(p.restUntil)
	switch {
	case !p.cfg.StoreUp():
		wait = publishPause
	case wait <= 0:
		ctx, cancel := context.WithTimeout(actor.Context(), p.cfg.Timeout)
		defer cancel()
		began := time.Now()
		more, err := p.publish(ctx)
		if err != nil {
			return err
		}
		if !more {
			pause := min(max(publishPause, 3*time.Since(began)), publishPoll)
			wait, p.restUntil = publishPoll, time.Now().Add(pause)
		}
	}
	p.timer = actor.After(wait, signal{})
	return nil
}

// Stop publishes the node's last changes. If that fails, the next publisher finds them.
func (p *publisher) Stop(reason error) {
	if errors.Is(reason, supervision.ErrShutdown) && p.recorded.Load() && p.cfg.StoreUp() {
		ctx, cancel := lastWord()
		defer cancel()
		_, _ = p.publish(ctx)
	}
}

// trimmer is the actor that applies the feed's retention.
type trimmer struct{ *Config }

func (t trimmer) interval() time.Duration { return min(trimInterval, max(t.Retention/4, publishPause)) }

func (t trimmer) Start(actor *supervision.Context[signal]) error {
	actor.After(t.interval(), signal{})
	return nil
}

func (t trimmer) Receive(actor *supervision.Context[signal], _ signal) error {
	wait := t.interval()
	if t.StoreUp() {
		ctx, cancel := context.WithTimeout(actor.Context(), t.Timeout)
		defer cancel()
		more, err := t.Store.TrimFeed(ctx, time.Now().Add(-t.Retention))
		if err != nil {
			return err
		}
		if more {
			wait = 0
		}
	}
	actor.After(wait, signal{})
	return nil
}
