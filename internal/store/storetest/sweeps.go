package storetest

import (
	"strings"
	"testing"
	"time"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
)

func testExpired(t *testing.T, s *subject) {
	const maxAge = time.Hour
	at := now()
	limit := at.Add(-maxAge)
	timed := func(status message.Status, ageFrom, expiresAt time.Time) store.Insert {
		in := Sample(status)
		in.AgeFrom, in.ExpiresAt = ageFrom, expiresAt
		return in
	}
	expired := []store.Insert{
		timed(message.Retrying, limit, time.Time{}),
		timed(message.Queued, limit, at.Add(time.Hour)),
		timed(message.Scheduled, at.Add(time.Hour), at),
		timed(message.Queued, at, time.UnixMilli(0).UTC()),
		timed(message.Queued, limit, limit),
	}
	sending := timed(message.Sending, limit, limit)
	s.Insert(expired...)
	s.Insert(sending, timed(message.Failed, limit, limit), timed(message.Queued, limit.Add(time.Millisecond), at.Add(time.Millisecond)))

	find := func(limit int) []store.Record {
		found, err := s.Store.Expired(t.Context(), at, maxAge, limit)
		s.Must(err)
		return found
	}
	wantSet(t, "the expired", find(100), expired...)
	for limit := range expired {
		WantEqual(t, "the expired under a limit", len(find(limit)), limit)
	}
	s.Apply(store.Batch{Updates: []store.Update{released(sending.Record)}})
	wantSet(t, "the expired after a release", find(100), append(expired, sending)...)
}

func testPurge(t *testing.T, s *subject) {
	cutoff := now().Add(time.Hour)
	old := []store.Insert{Sample(message.Sent), Sample(message.Partial), Large(message.Failed, 100_000), Sample(message.Canceled)}
	old[0].IdempotencyKey = "k"
	recent, retried := Sample(message.Sent), Sample(message.Failed)
	recent.FinishedAt = cutoff
	kept := []store.Insert{recent, retried, Sample(message.Scheduled), Large(message.Queued, 100_000), Sample(message.Sending)}
	s.Insert(append(old, kept...)...)
	retried.Retry(message.NewStamp(node, time.Now()))
	s.Apply(store.Batch{Updates: []store.Update{released(retried.Record)}})

	var purged []int
	for _, limit := range []int{0, 3, 3, 3} {
		purged = append(purged, s.Purge(cutoff, limit))
	}
	WantEqual(t, "messages purged", purged, []int{0, 3, 1, 0})
	wantSet(t, "the messages left", s.list(store.Query{Limit: 100}), kept...)
	s.WantGone(old[2].ID)
	s.WantStored(kept[3].Record)
	s.Insert(keyed(old[0].Owner, "k"))
}

func testLongPurge(t *testing.T, s *subject) {
	later := now().Add(time.Hour)
	kept := []store.Insert{Sample(message.Queued), Large(message.Queued, 100_000)}
	s.Insert(append(Samples(message.Sent, 400), kept...)...)
	s.Insert(Large(message.Sent, 100_000))
	WantEqual(t, "messages purged, call by call", []int{s.Purge(later, 270), s.Purge(later, 270)}, []int{270, 131})
	wantSet(t, "the messages left", s.list(store.Query{Limit: 100}), kept...)
	s.WantStored(kept[1].Record)
}

// heavy returns a message whose record alone is about a fortieth of a portion.
func heavy(status message.Status) store.Insert {
	in := Sample(status)
	in.Lease = lapsedLease
	in.History = append(in.History, message.Entry{At: in.CreatedAt, Detail: strings.Repeat("x", store.PortionBytes/40)})
	return in
}

func testPortions(t *testing.T, s *subject) {
	const large = store.PortionBytes / 2
	later := now().Add(time.Hour)
	s.Insert(Large(message.Sent, large), Large(message.Sent, large), Large(message.Sent, large))
	WantEqual(t, "large messages purged by one call", s.Purge(later, 500), 2)
	s.Insert(Large(message.Sent, large), Large(message.Sent, large))
	WantEqual(t, "large messages erased, call by call", []int{s.erase(later), s.erase(later)}, []int{2, 1})
	WantEqual(t, "erased messages purged by one call", s.Purge(later, 500), 3)

	var inserts []store.Insert
	for range 42 {
		inserts = append(inserts, heavy(message.Queued), heavy(message.Sending))
	}
	s.Insert(inserts...)
	expired, err := s.Store.Expired(t.Context(), later, time.Minute, 500)
	s.Must(err)
	query := store.Query{Limit: 500, MaxBytes: store.PortionBytes}
	page := s.list(query)
	WantEqual(t, "heavy records among the expired, the orphans and a page", []int{len(expired), len(s.orphans(500)), len(page)}, []int{40, 40, 40})
	WantEqual(t, "the page is full", query.Full(page), true)
	WantEqual(t, "a shorter page is full", query.Full(page[1:]), false)
}

func (s *subject) erase(before time.Time) int {
	s.T.Helper()
	erased, err := s.Store.Erase(s.T.Context(), before, 100)
	s.Must(err)
	return erased
}

func (s *subject) wantErased(want store.Record) {
	s.T.Helper()
	got := s.Get(want.ID)
	want.Content, want.Erased = nil, true
	if !want.DiscardContent {
		WantEqual(s.T, "the token is new", got.Token != want.Token, true)
		want.Token = got.Token
	}
	WantEqual(s.T, "the erased message", got, want)
	_, err := s.Store.Content(s.T.Context(), want.ID)
	WantEqual(s.T, "the error of reading its content", err, store.ErrErased)
}

func testErase(t *testing.T, s *subject) {
	cutoff := now().Add(time.Hour)
	small, large, unfinished := Sample(message.Sent), Large(message.Failed, 600_000), Large(message.Sending, 100_000)
	small.DiscardContent, large.DiscardContent, unfinished.DiscardContent, small.IdempotencyKey = true, true, true, "k"
	old, recent, waiting := Large(message.Failed, 100_000), Sample(message.Sent), Sample(message.Queued)
	recent.FinishedAt = cutoff
	s.Insert(small, large, unfinished, old, recent, waiting)

	WantEqual(t, "erased on request", []int{s.erase(time.Time{}), s.erase(time.Time{})}, []int{2, 0})
	s.wantErased(small.Record)
	s.wantErased(large.Record)
	s.WantStored(unfinished.Record)
	s.WantStored(old.Record)
	replay := s.Commit(store.Batch{Inserts: []store.Insert{keyed(small.Owner, "k")}}).Inserts[0]
	WantEqual(t, "the idempotency key still holds", replay.Earlier != nil && replay.Earlier.ID == small.ID, true)

	WantEqual(t, "erased with age", []int{s.erase(cutoff), s.erase(cutoff)}, []int{1, 0})
	s.wantErased(old.Record)
	s.WantStored(recent.Record)
	s.WantStored(waiting.Record)
	old.Retry(message.NewStamp(node, time.Now()))
	WantEqual(t, "a retry that raced the erasure", s.Commit(store.Batch{Updates: []store.Update{released(old.Record)}}).Updates[0], store.ErrStale)

	outcome := Sent(unfinished.Record)
	s.Apply(store.Batch{Updates: []store.Update{outcome}})
	WantEqual(t, "erased once it is sent", s.erase(time.Time{}), 1)
	s.wantErased(after(unfinished.Record, outcome))
	WantEqual(t, "erased messages purged", s.Purge(cutoff, 100), 4)
}
