package storetest

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
)

func testUpdate(t *testing.T, s *subject) {
	in := Samples(message.Sending, 4)
	s.Insert(in[:3]...)
	repeated, stale, fresh, missing := Sent(in[0].Record), Sent(in[1].Record), Sent(in[2].Record), Sent(in[3].Record)
	stale.Token++
	s.Apply(store.Batch{Updates: []store.Update{repeated}})

	receipt := s.Commit(store.Batch{Updates: []store.Update{repeated, stale, fresh, missing}})
	WantEqual(t, "the verdicts", receipt.Updates, []error{nil, store.ErrStale, nil, store.ErrStale})
	s.WantStored(after(in[0].Record, repeated))
	s.WantStored(in[1].Record)
	s.WantStored(after(in[2].Record, fresh))
	s.WantGone(in[3].ID)

	late := released(in[0].Record)
	WantEqual(t, "the verdict on a spent token", s.Commit(store.Batch{Updates: []store.Update{late}}).Updates, []error{store.ErrStale})
}

// A store may write a long batch in another way than a short one.
func testUpdateBatch(t *testing.T, s *subject) {
	const n = 12
	s.Insert(Samples(message.Queued, n)...)
	records := s.Claim(n) // they share a token
	apply := func(progress func(i int) message.Progress) []store.Update {
		updates := make([]store.Update, n)
		for i, r := range records {
			updates[i] = store.Update{Version: r.Version(), Next: store.NewToken(), Progress: progress(i)}
			updates[i].Progress.Attempts = i
		}
		s.Apply(store.Batch{Updates: updates})
		for i := range records {
			records[i] = after(records[i], updates[i])
			s.WantStored(records[i])
		}
		return updates
	}
	apply(func(int) message.Progress { return Complete().Progress })
	apply(func(i int) message.Progress {
		return message.Progress{Status: message.Queued, DueAt: records[i].CreatedAt}
	})
	WantEqual(t, "messages purged while they wait", s.Purge(now().Add(time.Hour), n), 0)
	records = s.Claim(n)
	s.Apply(store.Batch{Updates: apply(func(i int) message.Progress { return Sent(records[i]).Progress })})
	wantSet(t, "the messages still due", s.Claim(n))

	// Two updates have each other's tokens.
	var crossed []store.Update
	for _, r := range records {
		crossed = append(crossed, released(r))
	}
	crossed[3].Token, crossed[7].Token = crossed[7].Token, crossed[3].Token
	want := make([]error, n)
	want[3], want[7] = store.ErrStale, store.ErrStale
	WantEqual(t, "the verdicts", s.Commit(store.Batch{Updates: crossed}).Updates, want)
	s.WantStored(records[3])
	s.WantStored(after(records[4], crossed[4]))
}

func testUpdateRace(t *testing.T, s *subject) {
	in := Sample(message.Queued)
	s.Insert(in)
	var winners atomic.Int64
	s.race(12, func(i int, on store.Store) error {
		if i%3 == 0 {
			claimed, err := on.Claim(t.Context(), Due(1))
			winners.Add(int64(len(claimed)))
			return err
		}
		batch := store.Batch{Updates: []store.Update{Sent(in.Record)}}
		if i%3 == 1 {
			batch = store.Batch{Deletes: []store.Version{in.Version()}}
		}
		receipt, err := on.Commit(t.Context(), batch)
		if err == nil && errors.Join(append(receipt.Updates, receipt.Deletes...)...) == nil {
			winners.Add(1)
		}
		return err
	})
	WantEqual(t, "the winners among claims, updates and deletes", winners.Load(), 1)
}

func testDelete(t *testing.T, s *subject) {
	small, large, kept, never := Sample(message.Sent), Large(message.Failed, 600_000), Large(message.Queued, 600_001), Sample(message.Sent)
	s.Insert(small, kept, large)
	stale := kept.Version()
	stale.Token++

	deletes := []store.Version{never.Version(), small.Version(), stale, large.Version()}
	WantEqual(t, "the verdicts", s.Commit(store.Batch{Deletes: deletes}).Deletes, []error{store.ErrStale, nil, store.ErrStale, nil})
	s.WantGone(small.ID)
	s.WantGone(large.ID)
	s.WantStored(kept.Record)
	WantEqual(t, "the verdict on a second delete", s.Commit(store.Batch{Deletes: deletes[1:2]}).Deletes, []error{store.ErrStale})

	// Nothing of the deleted content shows in a message that takes its place.
	s.Insert(never)
	s.WantStored(never.Record)
}
