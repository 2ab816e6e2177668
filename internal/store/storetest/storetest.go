// Package storetest is the conformance suite and the benchmarks that every store.Store runs.
//
// It knows a store only through that interface. What is particular to one database, such as its
// query plans and its ways of failing, is tested beside that store.
package storetest

import (
	"context"
	"testing"

	"github.com/mensajero/mensajero/internal/store"
)

// Backend is a kind of store.
type Backend struct {
	// Empty makes a place with no data, and returns a function that opens a store there.
	Empty func(testing.TB) (open func() (store.Store, error))
	// Watches is whether the store has a change stream.
	Watches bool
}

// Run checks that the backend's stores keep the promises of store.Store. Its tests run one by one.
func Run(t *testing.T, backend Backend) {
	watch := testNoWatch
	if backend.Watches {
		watch = testWatch
	}
	for _, test := range []struct {
		name string
		run  func(*testing.T, *subject)
	}{
		{"every field comes back", testRoundTrip},
		{"content of any size comes back", testContentSizes},
		{"raw mail of any size comes back", testRawMail},
		{"a repeated insert changes nothing", testRepeatedInsert},
		{"a key admits one message", testKeys},
		{"racing keys admit one message", testKeyRace},
		{"an idempotency key is free after its window", testKeyWindow},
		{"a bad item spares its neighbours", testBadItems},
		{"an update needs the token", testUpdate},
		{"a batch of updates is as its items", testUpdateBatch},
		{"racing updates have one winner", testUpdateRace},
		{"a delete needs the token", testDelete},
		{"a claim takes what is due", testClaim},
		{"a claim is bounded", testClaimBounds},
		{"lanes with waiting mail are listed", testBacklogs},
		{"a claim takes each lane's share", testClaimShares},
		{"a ledger needs its token", testLedgers},
		{"racing ledgers lose no write", testLedgerRace},
		{"racing claims share a backlog", testClaimRace},
		{"a lapsed lease makes an orphan", testLeases},
		{"a renewal reports lost claims", testRenew},
		{"old and late messages expire", testExpired},
		{"retention takes only finished messages", testPurge},
		{"retention takes hundreds at once", testLongPurge},
		{"sweeps and pages are bounded in bytes", testPortions},
		{"content is erased on request, or with age", testErase},
		{"filters and pages", testList},
		{"tallies", testTally},
		{"a search among many", testSearchAmongMany},
		{"the census follows every write", testCensus},
		{"the feed has the events of applied updates", testFeed},
		{"the feed keeps a message's order", testFeedOrder},
		{"the feed outlives a message", testFeedErasure},
		{"the feed selects by key", testFeedOwners},
		{"the feed is trimmed", testFeedTrim},
		{"the feed bears racing writers and publishers", testFeedRace},
		{"a webhook has one holder", testWebhooks},
		{"a scope has one suppression", testSuppressions},
		{"suppressions are filtered and paged", testSuppressionPages},
		{"racing suppressions all have digests", testSuppressionRace},
		{"an unsubscribe is announced after its message's events", testAnnounce},
		{"the secret is made once", testSecret},
		{"deliveries are kept and found", testDeliveries},
		{"reports are held until they are dropped", testHeldReports},
		{"nodes and the pause", testNodes},
		{"idempotency keys lead to their messages", testHolders},
		{"a cancel request lives for its time", testCancelRequests},
		{"a restart keeps everything", testRestart},
		{"an ended context fails every call", testEndedContext},
		{"a closed store fails every call", testClosed},
		{"watching", watch},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, newSubject(t, backend)) })
	}
}

// subject is a store under test.
type subject struct {
	Tester
	open func() (store.Store, error)
}

func newSubject(t testing.TB, backend Backend) *subject {
	s := &subject{Tester: Tester{T: t}, open: backend.Empty(t)}
	s.Store = s.another()
	return s
}

// another opens the same data again, until the test ends.
func (s *subject) another() store.Store {
	s.T.Helper()
	opened, err := s.open()
	s.Must(err)
	s.T.Cleanup(func() { s.Must(opened.Close(context.Background())) })
	return opened
}

// peer returns the store as a second node has it, where there can be one.
func (s *subject) peer() store.Store {
	if s.Store.Exclusive() {
		return s.Store
	}
	return s.another()
}
