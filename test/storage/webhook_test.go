package storage_test

import (
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/mensajero/mensajero/test/harness"
)

// refuseWebhooks makes the store refuse the record of any new webhook, until mend is called.
func refuseWebhooks(t *testing.T, store harness.Store) (mend func()) {
	t.Helper()
	if store.MongoURI == "" {
		execute(t, store, "CREATE TRIGGER no_webhooks BEFORE INSERT ON webhooks BEGIN SELECT RAISE(ABORT, 'no webhooks'); END")
		return func() { execute(t, store, "DROP TRIGGER no_webhooks") }
	}
	db := mongoDatabase(t, store.MongoURI)
	require := func(rule bson.M) {
		harness.Must(t, db.RunCommand(t.Context(), bson.D{{Key: "collMod", Value: "webhooks"}, {Key: "validator", Value: rule}}).Err())
	}
	require(bson.M{"_id": bson.M{"$exists": false}})
	return func() { require(bson.M{}) }
}

func TestAWebhookThatCannotBeStoredStopsNoMailAndCatchesUp(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		harness.StartServer(t, store.Flags()...).Stop()
		mend := refuseWebhooks(t, store)

		receiver := harness.StartReceiver(t)
		server := harness.StartServer(t, store.Flags("--config", harness.File(t, "webhooks:\n"+receiver.Entry("shop")))...)
		sent := server.AwaitStatus(t, server.Send(t, harness.Draft("Hello")).ID, "sent")
		server.AwaitLog("root/publication/webhooks/shop")

		mend()
		if event := receiver.Await(1)[0]; event.Message.ID != sent.ID {
			t.Errorf("the webhook got %+v, want the event of %s", event, sent.ID)
		}
	})
}
