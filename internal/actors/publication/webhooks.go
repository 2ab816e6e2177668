package publication

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mensajero/mensajero/internal/actors/publication/payload"
	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/monitor"
	"github.com/mensajero/mensajero/internal/settings"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/supervision"
)

// ErrNoWebhook means that this node's settings have no webhook of the name.
var ErrNoWebhook = errors.New("no such webhook")

// enrolTimeout bounds how long a reload waits for the store to take its new webhooks.
const enrolTimeout = 5 * time.Second

// Webhooks is this node's webhooks, which a reload changes. It is safe for concurrent use.
type Webhooks struct {
	// Roster belongs in the supervisor of the senders, which needs no other children.
	Roster supervision.Roster

	cfg  *Config
	feed *Feed
	// holder names this process in leases.
	holder int64
	// changing is held by Set. Readers load running, which is replaced and never written to.
	changing sync.Mutex
	running  atomic.Pointer[[]*webhook]
}

// webhook is what outlives the restarts of one sender.
type webhook struct {
	*endpoint
	*tally
	cfg     *Config
	feed    *Feed
	holder  int64
	mailbox *supervision.Ref[signal]
	// awake is set while a signal is on its way, and rewound after a replay on this node.
	awake, rewound atomic.Bool
}

// tally outlives changes to a webhook's settings too.
type tally struct {
	// since is when the webhook came into this node's settings.
	since time.Time
	// enrolled is set once the store is known to have the webhook's record.
	enrolled                   atomic.Bool
	delivered, failed, givenUp atomic.Int64
	// health is the latest that any node is known to have saved.
	health atomic.Pointer[store.WebhookHealth]
}

func (h *webhook) wake() {
	if !h.awake.Swap(true) {
		_ = h.mailbox.Force(signal{}) // It fails only once the sender is gone for good.
	}
}

// enrol makes sure that the store has the webhook's record, and so the place in the feed where it starts.
func (h *webhook) enrol(ctx context.Context) error {
	if h.enrolled.Load() {
		return nil
	}
	_, err := h.askLease(ctx, store.NewToken(), 0)
	return err
}

// askLease returns the webhook's record, which has the token if the lease was granted.
func (h *webhook) askLease(ctx context.Context, token store.Token, length time.Duration) (store.Webhook, error) {
	lease := store.WebhookLease{Name: h.Name, Holder: h.holder, Token: token, Duration: length, Age: time.Since(h.since)}
	record, err := h.cfg.Store.LeaseWebhook(ctx, lease)
	if err == nil {
		h.enrolled.Store(true)
	}
	return record, err
}

func newWebhooks(cfg *Config, feed *Feed, hooks []*settings.Webhook) *Webhooks {
	w := &Webhooks{cfg: cfg, feed: feed, holder: rand.Int64()}
	var first []*webhook
	for _, hook := range hooks {
		first = append(first, w.newWebhook(hook, &tally{since: time.Now()}))
	}
	w.running.Store(&first)
	return w
}

func (w *Webhooks) newWebhook(hook *settings.Webhook, counts *tally) *webhook {
	return &webhook{
		endpoint: newEndpoint(hook, w.cfg.Version), tally: counts,
		cfg: w.cfg, feed: w.feed, holder: w.holder, mailbox: supervision.NewRef[signal](1),
	}
}

// Start starts the senders of the first webhooks. Call it once, when the tree runs.
func (w *Webhooks) Start() error { return w.start(w.all()) }

func (w *Webhooks) start(hooks []*webhook) error {
	for _, h := range hooks {
		if err := w.Roster.Add(supervision.Worker(h.Name, h.mailbox, func() supervision.Actor[signal] { return &sender{webhook: h} })); err != nil {
			return err
		}
	}
	return nil
}

// Enrol stores where each new webhook starts. It must come before the node takes mail: only this process
// knows since when it has had a webhook, and after a crash the next one would start it later.
func (w *Webhooks) Enrol(ctx context.Context) { enrolAll(ctx, w.all()) }

func enrolAll(ctx context.Context, hooks []*webhook) {
	for _, h := range hooks {
		_ = h.enrol(ctx) // A webhook must not stop mail. Its sender asks again, and reports the failure.
	}
}

func (w *Webhooks) all() []*webhook { return *w.running.Load() }

func (w *Webhooks) wakeAll() {
	for _, h := range w.all() {
		h.wake()
	}
}

func (w *Webhooks) named(name string) (*webhook, error) {
	all := w.all()
	if i := slices.IndexFunc(all, func(h *webhook) bool { return h.Name == name }); i >= 0 {
		return all[i], nil
	}
	return nil, ErrNoWebhook
}

// Set makes these the webhooks. One whose settings have changed goes on from where it was, without its
// backoff, and one that has not is left alone. It fails only if the tree has ended.
func (w *Webhooks) Set(hooks []*settings.Webhook) error {
	w.changing.Lock()
	defer w.changing.Unlock()
	var next, added []*webhook
	for _, hook := range hooks {
		h, err := w.named(hook.Name)
		if err != nil || !h.Equal(hook) {
			counts := &tally{since: time.Now()}
			if err == nil {
				counts = h.tally
			}
			h = w.newWebhook(hook, counts)
			added = append(added, h)
		}
		next = append(next, h)
	}

	var stopping sync.WaitGroup
	for _, h := range w.all() {
		if !slices.Contains(next, h) {
			stopping.Go(func() { _ = w.Roster.Remove(h.Name) }) // If the tree has ended, so has the sender.
		}
	}
	stopping.Wait()
	if w.cfg.StoreUp() {
		ctx, cancel := context.WithTimeout(context.Background(), enrolTimeout)
		defer cancel()
		enrolAll(ctx, added)
	}
	if err := w.start(added); err != nil {
		return err
	}
	w.running.Store(&next)
	return nil
}

// Figures returns each webhook's metrics, from memory.
func (w *Webhooks) Figures() (figures []monitor.Webhook) {
	for _, h := range w.all() {
		figures = append(figures, monitor.Webhook{
			Name: h.Name, Delivered: h.delivered.Load(), Failed: h.failed.Load(), GivenUp: h.givenUp.Load(), Health: h.health.Load(),
		})
	}
	return figures
}

// Status is a webhook's settings, and how it fares.
type Status struct {
	*settings.Webhook
	Health store.WebhookHealth
}

// Statuses reads how each webhook fares, whichever node serves it.
func (w *Webhooks) Statuses(ctx context.Context) (statuses []Status, err error) {
	for _, h := range w.all() {
		record, err := w.cfg.Store.Webhook(ctx, h.Name)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		statuses = append(statuses, Status{Webhook: h.Webhook, Health: record.Health})
	}
	return statuses, nil
}

// Test sends a webhook one signed request, from this node, and never repeats it.
func (w *Webhooks) Test(ctx context.Context, name string) (Answer, error) {
	h, err := w.named(name)
	if err != nil {
		return Answer{}, err
	}
	id, now := message.NewID()
	return h.post(ctx, id, payload.Test(id, now)), nil
}

// Replay has a webhook sent every kept event since a time, and all its retries. complete is false if
// the feed no longer reaches back that far.
func (w *Webhooks) Replay(ctx context.Context, name string, since time.Time) (complete bool, err error) {
	h, err := w.named(name)
	if err != nil {
		return false, err
	}
	start, _, err := w.cfg.Store.FeedBounds(ctx)
	if err != nil {
		return false, err
	}
	if err := h.enrol(ctx); err != nil {
		return false, err
	}
	from := store.PositionAt(since)
	err = w.cfg.Store.RewindWebhook(ctx, name, max(from, start))
	h.rewound.Store(true)
	h.wake()
	return from >= start, err
}
