package actors

import (
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/mensajero/mensajero/internal/monitor"
	"github.com/mensajero/mensajero/internal/store"
)

// storeHealth is what the node knows of its store. Any failed write brings it down, and only a
// heartbeat brings it back.
type storeHealth struct {
	lease time.Duration
	log   *slog.Logger

	mu     sync.Mutex
	health monitor.Health
	// silent means that the last failure was no answer, and not a refusal.
	silent bool
	// The heartbeats have been unbroken from steadySince to lastBeat.
	steadySince, lastBeat time.Time
}

func newStoreHealth(lease time.Duration, log *slog.Logger) *storeHealth {
	return &storeHealth{lease: lease, log: log, health: monitor.Health{Reason: "not reached yet", Since: time.Now().UTC()}}
}

func (s *storeHealth) current() monitor.Health {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.health
}

func (s *storeHealth) beat() {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if s.broken(now) {
		s.steadySince = now
	}
	s.lastBeat = now
	if !s.health.Up {
		s.health = monitor.Health{Up: true, Since: now.UTC()}
		s.log.Info("the store is up")
	}
}

func (s *storeHealth) fail(err error) {
	reason, silent := err.Error(), false
	if failure, ok := errors.AsType[*store.Failure](err); ok {
		reason, silent = failure.Reason, !failure.Refused
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.silent = silent
	if s.health.Up {
		s.health = monitor.Health{Since: time.Now().UTC()}
	}
	if s.health.Reason != reason {
		s.health.Reason = reason
		s.log.Error("the store is down", "reason", reason)
	}
}

func (s *storeHealth) unreachable() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.health.Up && s.silent
}

// steady reports whether the store has been up for a whole lease.
func (s *storeHealth) steady() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.broken(time.Now()) && s.lastBeat.Sub(s.steadySince) >= s.lease
}

// broken counts a long silence as a failure: the store, or this process, may have been frozen.
func (s *storeHealth) broken(now time.Time) bool {
	return !s.health.Up || now.Sub(s.lastBeat) > s.lease*2/3
}
