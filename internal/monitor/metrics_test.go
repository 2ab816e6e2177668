package monitor

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/supervision"
)

func TestZerosAreExportedFromTheStart(t *testing.T) {
	wantSeries(t, start(t), map[string]float64{
		`messages_accepted_total`:                                     0,
		`messages_finished_total{status="canceled"}`:                  0,
		`processors{state="Disponible"}`:                              0,
		`actor_messages_total{actor="notifier",result="failed"}`:      0,
		`actor_processing_seconds_count{actor="validator"}`:           0,
		`actor_restarts_total{directive="stop",subtree="validation"}`: 0,
		`actor_failures_total{directive="escalate",subtree="root"}`:   0,
		`relay_up{relay="spare"}`:                                     0,
		`dead_letters_total`:                                          0,
		`store_batch_size_count`:                                      0,
	})
}

func TestLabelsComeFromClosedSets(t *testing.T) {
	h := start(t)
	h.Supervised(supervision.Event{Kind: supervision.Failed, Path: "root/processing/processors/0199-an-id", Directive: supervision.Stop})
	h.Supervised(supervision.Event{Kind: supervision.Failed, Path: "root/notification/validation", Directive: supervision.Escalate})
	h.Supervised(supervision.Event{Kind: supervision.Restarted, Path: "root/unheard-of", Directive: supervision.Restart})
	h.Supervised(supervision.Event{Kind: supervision.DeadLetter})
	h.Supervised(supervision.Event{Kind: supervision.Abandoned})
	h.Request("", "BREW\xff", http.StatusNotFound, time.Millisecond)
	h.Request("/v1/messages/{id}", http.MethodGet, http.StatusOK, time.Millisecond)
	h.Batch(7)
	wantSeries(t, h, map[string]float64{
		`actor_failures_total{directive="stop",subtree="processing"}`:       1,
		`actor_failures_total{directive="escalate",subtree="notification"}`: 1,
		`actor_restarts_total{directive="restart",subtree="root"}`:          1,
		`dead_letters_total`:     1,
		`actors_abandoned_total`: 1,
		`http_requests_total{code="404",method="other",route="unmatched"}`:            1,
		`http_request_duration_seconds_count{method="GET",route="/v1/messages/{id}"}`: 1,
		`store_batch_size_sum`:                   7,
		`actor_mailbox_depth{actor="persister"}`: 12,
	})
}

func wantNoCensus(t *testing.T, h *Hub) {
	t.Helper()
	for name := range series(t, h) {
		if strings.HasPrefix(name, "messages{") || strings.HasPrefix(name, "oldest_") {
			t.Errorf("%s is exported", name)
		}
	}
}

func TestTheCensusIsExportedOnlyWhileFresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t)
		now := time.Now()
		overview := Overview{
			AsOf: now,
			Census: store.Census{
				Counts:        map[message.Status]int64{message.Queued: 5},
				OldestDue:     now.Add(-time.Minute),
				OldestSending: now.Add(-3 * time.Second),
			},
			Paused: true,
			Store:  Health{Up: true},
			Relays: []RelayHealth{{Name: "ses"}, {Name: "spare", Health: Health{Up: true}, Connections: 4}},
		}
		h.sources.Overview = func(context.Context) Overview { return overview }
		wantSeries(t, h, map[string]float64{
			`messages{status="queued"}`: 5, `messages{status="sent"}`: 0, `oldest_due_seconds`: 60, `oldest_sending_seconds`: 3,
			`sending_paused`: 1, `store_up`: 1, `relay_up{relay="ses"}`: 0, `relay_up{relay="spare"}`: 1, `relay_connections{relay="spare"}`: 4,
		})

		overview.Census = store.Census{OldestDue: now.Add(time.Hour)}
		wantSeries(t, h, map[string]float64{`oldest_due_seconds`: 0, `oldest_sending_seconds`: 0})

		time.Sleep(censusLife + time.Second)
		wantNoCensus(t, h)
	})
}

func TestAStoreThatHangsDelaysNoAnswerForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t)
		h.sources.Overview = func(ctx context.Context) Overview {
			<-ctx.Done()
			return Overview{Store: Health{Reason: "no answer"}}
		}
		began := time.Now()
		wantNoCensus(t, h)
		overview := h.Overview(t.Context())
		if took := time.Since(began); took != 2*patience {
			t.Errorf("a scrape and an overview took %v", took)
		}
		if overview.AsOf != nil || overview.Messages != nil || overview.Store.Reason != "no answer" || len(overview.Monitors) != len(Stages) {
			t.Errorf("the overview is %+v", overview)
		}
		wantSeries(t, h, map[string]float64{`store_up`: 0})
	})
}
