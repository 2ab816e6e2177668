package storetest

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
)

func dueAt(status message.Status, at time.Time) store.Insert {
	in := Sample(status)
	in.DueAt = at
	return in
}

func testClaim(t *testing.T, s *subject) {
	request := Due(100)
	request.Now = now()
	third, first, second := dueAt(message.Queued, request.Now), dueAt(message.Retrying, request.Now.Add(-time.Hour)),
		dueAt(message.Scheduled, request.Now.Add(-time.Minute))
	early, high := dueAt(message.Scheduled, request.Now.Add(time.Millisecond)), dueAt(message.Queued, request.Now)
	high.Priority = message.High
	s.Insert(third, first, second, early, high, dueAt(message.Sending, first.DueAt), Sample(message.Failed))

	want := []store.Record{first.Record, second.Record, third.Record}
	for i := range want {
		want[i].Status, want[i].Token = message.Sending, request.Token
	}
	WantEqual(t, "the claim", s.claim(request), want)
	s.WantStored(want[0])
	request.Token++
	wantSet(t, "a second claim", s.claim(request))
	request.Priority = message.High
	wantSet(t, "a claim of high priority", s.claim(request), high)

	s.Apply(store.Batch{Updates: []store.Update{released(want[1])}})
	wantSet(t, "a later claim, after a release", s.Claim(100), second, early)
}

func testClaimBounds(t *testing.T, s *subject) {
	var in []store.Insert
	for i, size := range []int{500, 40, 60, 1, 500, 1, 1} {
		in = append(in, dueAt(message.Queued, now().Add(time.Duration(i-10)*time.Minute)))
		in[i].Size = size
	}
	s.Insert(in...)
	for _, step := range []struct {
		what  string
		limit int
		want  []store.Insert
	}{
		{"a claim of none", 0, nil},
		{"a first message that is too large", 9, in[:1]},
		{"messages that just fit", 9, in[1:3]},
		{"a large message is not overtaken", 9, in[3:4]},
		{"that large message", 9, in[4:5]},
		{"a claim of one", 1, in[5:6]},
	} {
		request := Due(step.limit)
		request.MaxBytes = 100
		wantSet(t, step.what, s.claim(request), step.want...)
	}
}

func testClaimRace(t *testing.T, s *subject) {
	const each = 20
	backlog := Samples(message.Queued, 15*each)
	s.Insert(backlog...)
	var mu sync.Mutex
	var all []store.Record
	s.race(3, func(_ int, on store.Store) error {
		for short := false; ; {
			claimed, err := on.Claim(t.Context(), Due(each))
			if err != nil || len(claimed) == 0 {
				return err
			}
			if short {
				return fmt.Errorf("a claim was short although %d more were due", len(claimed))
			}
			short = len(claimed) < each
			mu.Lock()
			all = append(all, claimed...)
			mu.Unlock()
		}
	})
	wantSet(t, "all that was claimed", all, backlog...)
}

// lapsedLease has run out by any reading of the database's clock.
const lapsedLease = -time.Minute

func (s *subject) orphans(limit int) []store.Record {
	s.T.Helper()
	orphans, err := s.Store.Orphans(s.T.Context(), limit)
	s.Must(err)
	return orphans
}

func (s *subject) renew(lease time.Duration, claims ...store.Version) []store.Version {
	s.T.Helper()
	lost, err := s.Store.Renew(s.T.Context(), claims, lease)
	s.Must(err)
	return lost
}

func freed(r store.Record) store.Update {
	u := released(r)
	u.IfLapsed = true
	return u
}

func testLeases(t *testing.T, s *subject) {
	live, lapsed, renewed, claimed := Sample(message.Sending), Sample(message.Sending), Sample(message.Sending), Sample(message.Queued)
	lapsed.Lease, renewed.Lease = lapsedLease, lapsedLease
	s.Insert(live, lapsed, renewed, claimed)
	request := Due(1)
	request.Lease = lapsedLease
	s.claim(request)
	s.Insert(Sample(message.Queued), Sample(message.Sent))

	orphans := s.orphans(10)
	wantSet(t, "the orphans", orphans, lapsed, renewed, claimed)
	if i := slices.Index(idsOf(orphans), lapsed.ID); i >= 0 {
		WantEqual(t, "an orphan", &orphans[i], withoutContent(lapsed))
	}
	WantEqual(t, "orphans under a limit", len(s.orphans(2)), 2)

	WantEqual(t, "claims lost", s.renew(time.Hour, renewed.Version()), nil)
	receipt := s.Commit(store.Batch{Updates: []store.Update{freed(live.Record), freed(lapsed.Record), freed(renewed.Record)}})
	WantEqual(t, "the verdicts on freeing", receipt.Updates, []error{store.ErrStale, nil, store.ErrStale})
	wantSet(t, "the orphans left", s.orphans(10), claimed)

	// The holder's outcome depends on its token, and never on the time.
	s.Apply(store.Batch{Updates: []store.Update{Sent(s.Get(claimed.ID))}})
	wantSet(t, "the orphans at the end", s.orphans(10))
}

func testRenew(t *testing.T, s *subject) {
	held, taken, finished, waiting, gone := Sample(message.Sending), Sample(message.Sending), Sample(message.Sending),
		Sample(message.Queued), Sample(message.Sending)
	s.Insert(held, taken, finished, waiting)
	s.Apply(store.Batch{Updates: []store.Update{Sent(finished.Record)}})
	old := store.Version{ID: taken.ID, Token: taken.Token + 1}

	lost := s.renew(lapsedLease, old, held.Version(), finished.Version(), waiting.Version(), gone.Version())
	WantEqual(t, "claims lost", lost, []store.Version{old, finished.Version(), waiting.Version(), gone.Version()})
	wantSet(t, "the messages whose lease was changed", s.orphans(10), held)
	s.WantStored(held.Record)
	WantEqual(t, "claims lost of none", s.renew(time.Hour), nil)
}
