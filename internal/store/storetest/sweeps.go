package storetest

import (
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
	old[0].Key = "k"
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
