package publication

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mensajero/mensajero/internal/actors/publication/payload"
	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/supervision"
)

const (
	// checkpointInterval bounds the events that a crash makes arrive twice.
	checkpointInterval = 250 * time.Millisecond
	// leasePoll is how often a node asks for a webhook that another one holds.
	leasePoll = time.Second
	// maxLease bounds how long a dead node's webhooks stand still.
	maxLease = 10 * time.Second
	// feedBatch is how many events are read at once.
	feedBatch = 512
	// stopPatience is how long a sender that is told to stop waits for the answers under way.
	stopPatience = 500 * time.Millisecond
	keptFailures = 10
)

// sender is the actor that delivers one webhook's events. Every node has one, and the one with the
// lease works. Its window decides; the sender reads, posts and saves.
type sender struct {
	*webhook
	timer *supervision.Timer
	// term is nil without the lease.
	term    *term
	askedAt time.Time
}

// term is a sender's state under one lease.
type term struct {
	window   *window
	record   store.Webhook
	messages messageCache
	// retries counts those in the store.
	retries int
	// unsaved is set if anything has happened since the last checkpoint.
	unsaved bool
	savedAt time.Time

	// Requests run under their own context, so that the actor's stop can wait for them.
	wire     context.Context
	cutWire  context.CancelFunc
	requests sync.WaitGroup
	// answers has room for all the requests under way.
	answers chan answered
}

type answered struct {
	*delivery
	Answer
}

func (s *sender) lease() time.Duration { return min(s.cfg.Lease, maxLease) }

func (s *sender) Start(actor *supervision.Context[signal]) error {
	s.timer = actor.After(0, signal{})
	return nil
}

func (s *sender) Receive(actor *supervision.Context[signal], _ signal) error {
	s.timer.Cancel()
	s.awake.Store(false)
	ctx, cancel := context.WithTimeout(actor.Context(), s.cfg.Timeout)
	defer cancel()

	if s.cfg.StoreUp() {
		if err := s.work(ctx); errors.Is(err, store.ErrStale) {
			s.abandon() // A replay has moved the cursor, or another node has taken over.
			s.askedAt = time.Time{}
		} else if err != nil {
			return err
		}
	}
	wait := checkpointInterval
	if t := s.term; t != nil && !t.unsaved && len(t.window.deliveries) == 0 {
		wait = min(leasePoll, s.lease()/4)
	}
	s.timer = actor.After(wait, signal{})
	return nil
}

func (s *sender) work(ctx context.Context) error {
	if s.term == nil {
		if err := s.acquire(ctx); err != nil || s.term == nil {
			return err
		}
	}
	for range len(s.term.answers) {
		s.take(<-s.term.answers)
	}
	// The checkpoint comes first, so that a node which was frozen learns that its lease is gone.
	t, age := s.term, time.Since(s.term.savedAt)
	if s.rewound.Swap(false) || age >= s.lease()/4 || age >= checkpointInterval && t.unsaved {
		if err := s.checkpoint(ctx, s.lease()); err != nil {
			return err
		}
	}
	if err := s.readFeed(ctx); err != nil || !s.cfg.Store.Upgraded() {
		return err
	}
	return s.send(ctx)
}

func (s *sender) acquire(ctx context.Context) error {
	if time.Since(s.askedAt) < leasePoll {
		return nil
	}
	s.askedAt = time.Now()
	token := store.NewToken()
	record, err := s.askLease(ctx, token, s.lease())
	if err != nil {
		return err
	}
	if s.health.Store(new(record.Health)); record.Token != token {
		return nil
	}
	t := &term{window: newWindow(record.Cursor), record: record, unsaved: true, savedAt: s.askedAt, answers: make(chan answered, maxRequests)}
	t.wire, t.cutWire = context.WithCancel(context.Background())
	t.record.Health.Node, s.term = s.cfg.Node, t
	return s.readRetries(ctx)
}

func (s *sender) readRetries(ctx context.Context) error {
	retries, total, err := s.cfg.Store.Retries(ctx, s.Name, maxStored)
	if err != nil {
		return err
	}
	t := s.term
	t.unsaved, t.retries = t.unsaved || total != t.retries, total
	// The settings may have changed since a retry was stored.
	retries = slices.DeleteFunc(retries, func(r store.Retry) bool {
		unwanted := !s.wants(r.Event)
		if unwanted {
			t.window.delivered, t.unsaved = append(t.window.delivered, r.Event.Position), true
		}
		return unwanted
	})
	t.window.restore(retries, time.Now())
	return nil
}

func (s *sender) readFeed(ctx context.Context) error {
	t := s.term
	if latest, _ := s.feed.end(); latest <= t.window.read || t.window.room() < feedBatch {
		return nil
	}
	page, err := s.cfg.Store.ReadFeed(ctx, store.FeedQuery{After: t.window.read, Limit: feedBatch})
	if errors.Is(err, store.ErrTrimmed) {
		s.cfg.Log.Error("a webhook fell behind --feed-retention, and has missed events", "webhook", s.Name)
		page.Next, _, err = s.cfg.Store.FeedBounds(ctx)
		page.More = true
	}
	if err != nil {
		return err
	}
	t.window.add(slices.DeleteFunc(page.Events, func(e store.FeedEvent) bool { return !s.wants(e) }), page.Next, time.Now())
	if t.unsaved = true; page.More {
		s.wake()
	}
	return nil
}

func (s *sender) wants(e store.FeedEvent) bool {
	return (s.Keys == nil || slices.Contains(s.Keys, e.Owner)) &&
		(s.Events == nil || slices.Contains(s.Events, e.Type)) &&
		(!s.Resend || payload.InResend(e.Type))
}

func (s *sender) send(ctx context.Context) error {
	t := s.term
	started := t.window.start(time.Now())
	if err := t.messages.load(ctx, s.cfg.Store, started, t.window); err != nil {
		return err
	}
	for _, d := range started {
		id, body := d.Event.ID, s.describe(d.Event, t.messages.take(d))
		t.requests.Go(func() {
			t.answers <- answered{d, s.post(t.wire, id, body)}
			s.wake()
		})
	}
	return nil
}

func (s *sender) describe(e store.FeedEvent, m *message.Message) payload.Body {
	if s.Resend {
		return payload.ForResend(&e, m)
	}
	return payload.Of(&e, m)
}

// awaitAnswers takes the answers to the requests under way, as far as they come within stopPatience.
func (s *sender) awaitAnswers() {
	for t, patience := s.term, time.After(stopPatience); t.window.sending > 0; {
		select {
		case a := <-t.answers:
			s.take(a)
		case <-patience:
			return
		}
	}
}

// take gives an answer to the window, and notes it in the webhook's health.
func (s *sender) take(a answered) {
	t, now := s.term, time.Now()
	health, wasDown := &t.record.Health, t.window.down()
	givenUp := t.window.finish(a.delivery, a.Answer, now)
	t.unsaved = true
	if a.OK() {
		s.delivered.Add(1)
		health.LastSuccess = now
	} else {
		s.failed.Add(1)
		failure := store.WebhookFailure{At: now, Event: a.Event.ID, Status: a.Status, Detail: a.Detail}
		health.Failures = append([]store.WebhookFailure{failure}, health.Failures[:min(len(health.Failures), keptFailures-1)]...)
	}
	// An answer may quote the event, so the log has only its status.
	switch down := t.window.down(); {
	case givenUp:
		s.givenUp.Add(1)
		health.GivenUp++
		s.cfg.Log.Error("a webhook has failed an event for three days, and it is given up", "webhook", s.Name, "event", a.Event.ID, "id", a.Event.Message)
	case down && !wasDown:
		s.cfg.Log.Warn("a webhook is down", "webhook", s.Name, "status", a.Status)
	case wasDown && !down:
		s.cfg.Log.Info("a webhook is up", "webhook", s.Name)
	}
}

// checkpoint saves the progress and renews the lease. After an error the term must end, since the
// window has taken the progress to be stored.
func (s *sender) checkpoint(ctx context.Context, lease time.Duration) error {
	t, now := s.term, time.Now()
	progress := t.window.checkpoint(now)
	health := t.record.Health
	health.Down, health.WaitingSince, health.Retrying = progress.Health.Down, progress.Health.WaitingSince, progress.Health.Retrying+t.retries
	progress.Name, progress.Token, progress.Health, progress.Lease = s.Name, t.record.Token, health, lease
	if err := s.cfg.Store.SaveWebhook(ctx, progress); err != nil {
		s.abandon()
		return err
	}
	s.health.Store(&health)
	t.savedAt, t.unsaved = now, false
	if t.retries == 0 && len(progress.Put) == 0 {
		return nil
	}
	return s.readRetries(ctx)
}

// abandon ends the term at once. Whatever it has not saved is sent again.
func (s *sender) abandon() {
	if t := s.term; t != nil {
		t.cutWire()
		t.requests.Wait()
		s.term = nil
	}
}

// Stop saves what has been delivered and gives up the lease, so that a restart or a reload repeats
// nothing, and another node need not wait.
func (s *sender) Stop(reason error) {
	defer s.client.CloseIdleConnections()
	defer s.abandon()
	t := s.term
	if t == nil || !errors.Is(reason, supervision.ErrShutdown) || !s.cfg.StoreUp() {
		return
	}
	s.awaitAnswers()
	ctx, cancel := lastWord()
	defer cancel()
	_ = s.checkpoint(ctx, 0) // If it fails, the lease lapses by itself.
}
