package mongodb

import (
	"context"
	"errors"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/store/storetest"
	"github.com/mensajero/mensajero/test/harness"
)

// renewLapsed renews so many lapsed claims beside two that are lost, and counts the transactions.
func (m member) renewLapsed(count int) (committed int64) {
	m.T.Helper()
	inserts := storetest.Samples(message.Sending, count+1)
	for i := range inserts {
		inserts[i].Lease = -time.Hour
	}
	m.Insert(inserts...)
	taken, held := inserts[0], inserts[1:]
	// Both have a neighbour's token. The second message is held under its own token too.
	lost := []store.Version{{ID: taken.ID, Token: held[1].Token}, {ID: held[0].ID, Token: held[1].Token}}
	claims := convert(held, func(in store.Insert) store.Version { return in.Version() })

	before := m.transactions("totalCommitted")
	got, err := m.Store.Renew(m.T.Context(), append(lost, claims...), time.Hour)
	m.Must(err)
	storetest.WantEqual(m.T, "claims lost", got, lost)
	orphans, err := m.Store.Orphans(m.T.Context(), count)
	m.Must(err)
	storetest.WantEqual(m.T, "claims still lapsed", convert(orphans, func(r store.Record) string { return r.ID }), []string{taken.ID})
	committed = m.transactions("totalCommitted") - before
	m.Apply(store.Batch{Deletes: []store.Version{taken.Version()}})
	return committed
}

func testRenewalInTransaction(t *testing.T, m member) {
	storetest.WantEqual(t, "transactions", m.renewLapsed(maxTogether+1), 1)
	m.fail(t, bson.M{"errorCode": 1}, "commitTransaction")
	storetest.WantEqual(t, "transactions when a commit is refused", m.renewLapsed(minTogether), 0)
}

func testTurns(t *testing.T, m member) {
	harness.Must(t, m.db.transactBesideOutcomes(t.Context(), func(context.Context) error {
		storetest.WantEqual(t, "transactions of a renewal beside outcomes that hang", m.renewLapsed(minTogether), 0)
		storetest.WantEqual(t, "transactions of further outcomes, and their claim", m.sendBatch(), 2)
		return nil
	}))
	storetest.WantEqual(t, "transactions of a renewal afterwards", m.renewLapsed(minTogether), 1)

	inserts := storetest.Samples(message.Sending, minTogether)
	m.Insert(inserts...)
	outcomes := store.Batch{Updates: convert(inserts, func(in store.Insert) store.Update { return storetest.Sent(in.Record) })}
	harness.Must(t, m.db.transactBetweenOutcomes(t.Context(), func(context.Context) error {
		ctx, cancel := context.WithTimeout(t.Context(), turnPatience)
		defer cancel()
		if _, err := m.Store.Commit(ctx, outcomes); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("outcomes during a renewal gave %v, want them to wait", err)
		}
		return nil
	}))
	m.Apply(outcomes)
}
