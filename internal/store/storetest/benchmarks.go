package storetest

import (
	"fmt"
	"testing"
	"time"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
)

// BenchmarkCommit measures the usual path, on which each batch inserts messages as sending and
// records the previous batch's as sent.
func BenchmarkCommit(b *testing.B, backend Backend) {
	for _, size := range []int{1, 32, 256} {
		b.Run(fmt.Sprint("batch=", size), func(b *testing.B) { usualPath(b, newSubject(b, backend).Store, size) })
	}
}

func usualPath(b *testing.B, on store.Store, size int) {
	s := Tester{T: b, Store: on}
	held := Samples(message.Sending, size)
	s.Insert(held...)
	b.ReportAllocs()
	for b.Loop() {
		batch := store.Batch{Inserts: Samples(message.Sending, size)}
		for _, in := range held {
			batch.Updates = append(batch.Updates, Sent(in.Record))
		}
		s.Apply(batch)
		held = batch.Inserts
	}
	reportRate(b, size)
}

func reportRate(b *testing.B, messagesPerLoop int) {
	b.ReportMetric(float64(b.N*messagesPerLoop)/b.Elapsed().Seconds(), "messages/s")
}

// BenchmarkClaim measures claims of 256 messages from a backlog.
func BenchmarkClaim(b *testing.B, backend Backend) {
	const size = 256
	s := newSubject(b, backend)
	for b.Loop() {
		b.StopTimer()
		s.Insert(Samples(message.Queued, size)...)
		b.StartTimer()
		if claimed := s.Claim(size); len(claimed) != size {
			b.Fatalf("claimed %d, want %d", len(claimed), size)
		}
	}
	reportRate(b, size)
}

// BenchmarkMillion measures a store of a million messages, first all sent and then all waiting.
// Filling each takes a minute or more, and up to 2 GB of disk.
func BenchmarkMillion(b *testing.B, backend Backend) {
	for _, status := range []message.Status{message.Sent, message.Queued} {
		b.Run(string(status), func(b *testing.B) {
			s := newSubject(b, backend)
			start := time.Now()
			for range 1000 {
				s.Insert(Samples(status, 1000)...)
			}
			for _, query := range millionQueries(s.Store, status, start.Add(time.Since(start)/2)) {
				b.Run(query.name, func(b *testing.B) {
					for b.Loop() {
						if found, err := query.run(b); err != nil || found != query.want {
							b.Fatalf("found %d (%v), want %d", found, err, query.want)
						}
					}
				})
			}
			b.Run("commit", func(b *testing.B) { usualPath(b, s.Store, 256) })
		})
	}
}

type timedQuery struct {
	name string
	want int
	run  func(*testing.B) (found int, err error)
}

func millionQueries(s store.Store, status message.Status, middle time.Time) []timedQuery {
	const size = 500
	count := func(found []store.Record, err error) (int, error) { return len(found), err }
	page := func(f store.Filter) func(*testing.B) (int, error) {
		return func(b *testing.B) (int, error) {
			return count(s.List(b.Context(), store.Query{Filter: f, Limit: size}))
		}
	}
	return []timedQuery{
		{"page by status", size, page(store.Filter{Statuses: []message.Status{status}})},
		{"page by an absent status", 0, page(store.Filter{Statuses: []message.Status{message.Failed}})},
		{"page by every status and time", size, page(store.Filter{Statuses: message.Statuses[:], Until: middle})},
		{"page by time", size, page(store.Filter{Until: middle})},
		{"scan for an absent address", 0, page(store.Filter{Address: "nobody@example.org"})},
		{"census", 1_000_000, func(b *testing.B) (int, error) {
			census, err := s.Census(b.Context())
			return int(census.Counts[status]), err
		}},
		{"orphans", 0, func(b *testing.B) (int, error) { return count(s.Orphans(b.Context(), size)) }},
		{"expired", 0, func(b *testing.B) (int, error) { return count(s.Expired(b.Context(), time.Now(), time.Hour, size)) }},
		{"purge", 0, func(b *testing.B) (int, error) { return s.Purge(b.Context(), time.Now().Add(-time.Hour), size) }},
	}
}
