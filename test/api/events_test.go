package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/harness"
)

// awaitEvent waits until a message, or with no id any, is heard to have a status. It returns all events so far.
func awaitEvent(t *testing.T, stream *harness.Stream, id, status string) (events []harness.Object) {
	t.Helper()
	harness.Eventually(t, "an event with the status "+status, func() error {
		heard := stream.Events()
		events = make([]harness.Object, len(heard))
		for i, event := range heard {
			if err := json.Unmarshal([]byte(event.Data), &events[i]); err != nil {
				t.Fatal(err)
			}
		}
		if !slices.ContainsFunc(events, func(e harness.Object) bool { return e["status"] == status && (id == "" || e["id"] == id) }) {
			return fmt.Errorf("heard %v", events)
		}
		return nil
	})
	return events
}

func TestOneMessagesStreamRunsFromItsPresentStatusToItsLast(t *testing.T) {
	s := start(t, "--retry-min", "1h")
	s.relay.SetScript(relaytest.Refuse("ana@example.org", "450 4.2.0 later").Times(1))
	m := s.shop.Send(t, draft("one"))
	s.shop.AwaitStatus(t, m.ID, "retrying")
	stream := s.shop.Stream(t, "/v1/events?id="+m.ID)
	s.shop.Post(t, "/v1/messages/"+m.ID+"/retry", nil).Want(t, http.StatusOK)
	harness.Eventually(t, "the stream to end", stream.Ended)
	if events := awaitEvent(t, stream, m.ID, "sent"); events[0]["status"] != "retrying" {
		t.Errorf("heard %v, want retrying first", events)
	}
	wantProblem(t, s.shop.Get(t, "/v1/events?id="+unknownID), http.StatusNotFound, "not_found")
}

// These few events fit in a socket's buffer. The monitor's own tests overflow a subscriber.
func TestAThousandSubscribersOfWhichSomeNeverRead(t *testing.T) {
	const readers, deaf, messages = 900, 100, 20
	s := start(t)
	for range deaf {
		s.Dial(t, "GET /v1/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer "+shopSecret+"\r\n\r\n")
	}
	streams, client := make([]*harness.Stream, readers), harness.NewClient(t, s.URL).WithKey(shopSecret)
	for i := range streams {
		streams[i] = client.Stream(t, "/v1/events")
	}
	s.Await("every subscription", func() error {
		if n := s.Metric(t, "mensajero_event_subscribers"); n != readers+deaf {
			return fmt.Errorf("there are %v", n)
		}
		return nil
	})

	for range messages {
		finish(t, s.shop, draft("news"), "sent")
	}
	for _, stream := range streams {
		s.Await("every reader to hear every result", func() error {
			if heard := stream.Events(); len(heard) != messages {
				return fmt.Errorf("one heard %v", heard)
			}
			return nil
		})
	}
	if sent, code := s.Metric(t, `mensajero_messages_finished_total{status="sent"}`), s.Stop(); sent != messages || code != 0 {
		t.Errorf("%v were counted as sent, and the exit code is %d", sent, code)
	}
}

func TestShutdownEndsStreamsAndAnswersWaits(t *testing.T) {
	s := start(t)
	streams := []*harness.Stream{s.shop.Stream(t, "/v1/events"), s.admin.Stream(t, "/v1/monitor/transactions")}
	answered := make(chan error)
	go func() {
		reply, err := s.shop.Try(t.Context(), http.MethodPost, "/v1/messages?wait=60s", draft("held", later))
		if err == nil && reply.Status != http.StatusAccepted {
			err = errors.New(reply.String())
		}
		answered <- err
	}()
	s.Await("the message to be stored", func() error {
		if len(list(t, s.shop, "").Messages) == 0 {
			return errors.New("none is listed")
		}
		return nil
	})
	if code, err := s.Stop(), <-answered; code != 0 || err != nil {
		t.Errorf("exit code %d; the waiting client got %v", code, err)
	}
	for _, stream := range streams {
		harness.Eventually(t, "the stream to end", stream.Ended)
	}
}
