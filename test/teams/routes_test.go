package teams_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/audit"
	"github.com/mensajero/mensajero/test/harness"
)

// expiry has a key send a message that cannot go, and returns what its history says when it has expired.
func (c *company) expiry(key string) string {
	c.t.Helper()
	m := c.as(key, 0).Send(c.t, with(mailOf(key, 1), "expires_at", time.Now().Add(2*time.Second).Format(time.RFC3339Nano)))
	return c.as(key, 0).AwaitStatus(c.t, m.ID, "failed").Entries("failed")[0].Detail
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%q lacks %q", got, want)
	}
}

func TestAKeyWaitsForItsOnlyRelay(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		main, bulk := relaytest.Start(t, relaytest.Options{}), relaytest.Start(t, relaytest.Options{})
		relays := []string{main.URL("name=main"), bulk.URL("name=bulk", "quota=50/d")}
		bulk.Stop()
		c := start(t, store, settings(relays, "news, relays: [bulk]", "shop, relays: [bulk, main]"))
		c.awaitMetric(`mensajero_relay_up{relay="bulk"}`, 0)
		backlog, receipts := audit.Size(t, 200, 20_000), audit.Size(t, 100, 5000)
		c.load("news", mailOf("news", 1), backlog)

		waits := func(why string, sent int) {
			t.Helper()
			c.awaitMetric(`mensajero_messages{status="queued"}`, float64(backlog-sent))
			c.awaitMetric(`mensajero_processors`, 0)
			const processors = `mensajero_actor_processing_seconds_count{actor="processor"}`
			before := c.total(processors)
			wantText(t, c.expiry("news"), why)
			if claimed := c.total(processors) - before - 1; claimed != 0 {
				t.Errorf("%v messages were claimed while they could not be sent", claimed)
			}
			began, had := time.Now(), main.Count()
			c.load("shop", mailOf("shop", 1), receipts)
			main.Wait(t, had+receipts)
			t.Logf("%s: %d messages of another key took %v", why, receipts, time.Since(began))
			if recipientsOf("news", main.Mail()) > 0 || bulk.Count() != sent {
				t.Fatalf("the other relay has %d of the key's, and its own %d", recipientsOf("news", main.Mail()), bulk.Count())
			}
		}
		waits("relay bulk is down", 0)
		harness.Must(t, bulk.Restart())
		c.reload(settings(relays, "news, relays: [bulk]", "shop, relays: [bulk, main]"))
		bulk.Wait(t, 45)
		waits("relay bulk has used its quota of 50/d until about", 45)

		c.reload(settings(relays, "news, relays: [bulk, main]", "shop"))
		if rerouted := recipientsOf("news", main.Wait(t, 2*receipts+backlog-45)); rerouted != backlog-45 {
			t.Errorf("%d of the backlog took its new route", rerouted)
		}
	})
}

func TestARemovedKeysMailKeepsToItsRelays(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		main, bulk := relaytest.Start(t, relaytest.Options{}), relaytest.Start(t, relaytest.Options{})
		relays := []string{main.URL("name=main"), bulk.URL("name=bulk")}
		both, onlyShop := settings(relays, "news, relays: [bulk]", "shop, relays: [main]"), settings(relays, "shop, relays: [main]")
		c := start(t, store, both)
		resume := c.pause()
		c.load("news", mailOf("news", 1), 20)
		c.reload(onlyShop)
		resume()
		bulk.Wait(t, 20)
		c.awaitMetric(`mensajero_messages{status="sent"}`, 20)

		// Nodes that never knew the key cannot tell where its mail may go.
		c.reload(both)
		resume = c.pause()
		held := c.as("news", 0).Send(t, mailOf("news", 1))
		doomed := c.as("news", 0).Send(t, with(mailOf("news", 1), "expires_at", time.Now().Add(time.Hour).Format(time.RFC3339)))
		harness.Replace(t, c.file, onlyShop)
		for _, node := range c.nodes {
			node.Restart()
			node.AwaitReady()
		}
		later := c.as("shop", 0).Send(t, mailOf("shop", 1))
		resume()
		c.as("shop", 0).AwaitStatus(t, later.ID, "sent")
		c.as("admin", 0).Post(t, "/v1/messages/"+doomed.ID+"/cancel", nil).Want(t, http.StatusOK)
		if m := c.as("admin", 0).Message(t, held.ID); m.Status != "queued" {
			t.Errorf("the mail of an unknown key is %s", m.Status)
		}
		c.reload(both)
		if m := c.as("news", 0).AwaitStatus(t, held.ID, "sent"); m.Recipients[0].Relay != "bulk" || recipientsOf("news", main.Mail()) > 0 {
			t.Errorf("the key's mail went through %s, and main has %d of it", m.Recipients[0].Relay, recipientsOf("news", main.Mail()))
		}
	})
}

func TestRoutesAreRefusedBesideANodeOfTheLastRelease(t *testing.T) {
	t.Parallel()
	main, bulk := relaytest.Start(t, relaytest.Options{}), relaytest.Start(t, relaytest.Options{})
	c := &company{t: t, store: harness.MongoDB(t, harness.MongoURI(t))}
	old := harness.LaunchServer(t, harness.Command{Path: harness.Release(t), Args: c.store.Flags("--smtp-url", main.URL())})
	old.AwaitReady()
	file := settings([]string{main.URL("name=main", "quota=100/d"), bulk.URL("name=bulk")}, "news, relays: [bulk]", "shop, limit: 100/d")
	node := c.launch(harness.File(t, file), "--upgrade-wait", "3s")
	node.AwaitReady()

	wantText(t, string(node.WithKey("news").Post(t, "/v1/messages", mailOf("news", 1)).Want(t, http.StatusConflict).Body), "relays setting")
	node.WithKey("shop").Send(t, mailOf("shop", 1))
	node.AwaitLog("previous release do not keep to the quota of relay main", "previous release do not keep to the limit of key shop")

	old.Stop()
	node.Await("the key to be served", func() error {
		if reply := node.WithKey("news").Post(t, "/v1/messages", mailOf("news", 1)); reply.Status != http.StatusAccepted {
			return errors.New(reply.String())
		}
		return nil
	})
	bulk.Wait(t, 1)
}
