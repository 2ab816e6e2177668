package actors

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mensajero/mensajero/internal/fsm"
	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
	sup "github.com/mensajero/mensajero/internal/supervision"
)

// probe stands in for an actor, and hands its mail to the test.
type probe[M any] chan M

func (p probe[M]) Receive(_ *sup.Context[M], mail M) error {
	p <- mail
	return nil
}

func (p probe[M]) spec(name string, ref *sup.Ref[M]) sup.Spec {
	return sup.Worker(name, ref, func() sup.Actor[M] { return p })
}

// expect returns the probe's one message.
func (p probe[M]) expect(t *testing.T, what string) M {
	t.Helper()
	synctest.Wait()
	if len(p) != 1 {
		t.Fatalf("expected %s, and got %d messages", what, len(p))
	}
	return <-p
}

type exclusiveStore struct{ store.Store }

func (exclusiveStore) Exclusive() bool { return true }

// probed is a node whose processors are real, and whose other actors are probes.
type probed struct {
	*Node
	validator probe[*validation]
	persister probe[*write]
	notifier  probe[notifierMail]
	seat      *seat
}

func startProbed(t *testing.T, maxInFlight int) probed {
	cfg := baseConfig()
	cfg.Store, cfg.MaxInFlight, cfg.Relays = exclusiveStore{}, maxInFlight, []Relay{{Name: "relay", Connections: 1, MaxRecipients: 50}}
	n := newNode(cfg)
	p := probed{n, make(probe[*validation], 9), make(probe[*write], 9), make(probe[notifierMail], 9), n.outbox.routes[0].seats[0]}
	n.system.Store(must(sup.Start(sup.Supervisor{Children: []sup.Spec{
		p.validator.spec("validator", n.validators), p.persister.spec("persister", n.persisters),
		p.notifier.spec("notifier", p.seat.ref), n.processors.Spec("processors"),
	}}.Spec("root"), nil)))
	t.Cleanup(n.Stop)
	n.health.beat()
	n.outbox.setPaused(false)
	n.outbox.connected(p.seat)
	n.outbox.take(p.seat, false)
	return p
}

func (p probed) validate(t *testing.T) {
	t.Helper()
	request := p.validator.expect(t, "Validate")
	summary, content, _ := p.cfg.Validate(request.draft)
	request.answer(fsm.Validated{Summary: summary, Content: content})
}

func TestProcessorAsksEachActorInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := startProbed(t, 0)
		client := make(probe[BatchItem], 1)
		go func() { client <- <-p.submit("", newClient(draft("Hello"))) }()

		p.validate(t)
		insert := p.persister.expect(t, "Store after Validated")
		if insert.insert.Subject != "Hello" || insert.insert.Status != message.Sending || len(client)+len(p.notifier) > 0 {
			t.Fatalf("before it is stored: %+v, %d answers, %d notifications", insert.insert, len(client), len(p.notifier))
		}

		insert.answer(nil, nil)
		if answer := client.expect(t, "the acknowledgement after Stored"); answer.Err != nil || answer.Message.ID != insert.insert.ID {
			t.Fatalf("the client got %+v", answer)
		}
		p.notifier.expect(t, "Notify after Stored")
		job, request, _ := p.outbox.take(p.seat, false)

		p.outbox.answer(p.seat, job, resultsFor(request.To, message.Accepted, "ok"), false, 0)
		outcome := p.persister.expect(t, "the outcome after Notified")
		if outcome.update.Progress.Status != message.Sent || outcome.update.Token != insert.insert.Token || p.processors.Len() != 1 {
			t.Fatalf("%d processors, writing %+v", p.processors.Len(), outcome.update)
		}

		outcome.answer(nil, nil)
		if synctest.Wait(); p.processors.Len() != 0 {
			t.Error("the processor did not stop")
		}
	})
}

func newClient(d *message.Draft) *client { return &client{draft: d} }

func wantUnavailable(t *testing.T, answer <-chan BatchItem, want Unavailable) {
	t.Helper()
	err := (<-answer).Err
	if got, ok := errors.AsType[*Unavailable](err); !ok || *got != want {
		t.Errorf("got %#v, want %+v", err, want)
	}
}

func TestProcessorAnswersWhenNobodyAnswersIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := startProbed(t, 1)
		began := time.Now()
		unvalidated := p.submit("", newClient(draft("first")))
		wantUnavailable(t, p.submit("", newClient(draft("one too many"))), Unavailable{Cause: Overloaded})
		p.validator.expect(t, "Validate")
		wantUnavailable(t, unvalidated, Unavailable{Cause: Overloaded})
		if took := time.Since(began); took != p.cfg.RequestTimeout {
			t.Errorf("it answered after %s", took)
		}

		synctest.Wait()
		unstored := p.submit("", newClient(draft("second")))
		p.validate(t)
		wantUnavailable(t, unstored, Unavailable{Cause: StoreDown, MaybeStored: true})

		synctest.Wait()
		stopped := p.submit("", newClient(draft("third")))
		p.Stop()
		wantUnavailable(t, stopped, Unavailable{Cause: Stopping})
	})
}

func TestProcessorGivesUpOnStuckNotifier(t *testing.T) {
	for name, test := range map[string]struct {
		dotSent bool
		want    message.Status
	}{"before the dot": {false, message.Queued}, "after the dot": {true, message.Retrying}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := startProbed(t, 0)
				p.submit("", newClient(draft("Hello")))
				p.validate(t)
				p.persister.expect(t, "Store").answer(nil, nil)
				p.notifier.expect(t, "Notify")
				job, _, _ := p.outbox.take(p.seat, false)
				if test.dotSent && !p.outbox.commit(job) {
					t.Fatal("the dot was not allowed")
				}
				progress := (<-p.persister).update.Progress
				if progress.Status != test.want || (progress.Uncertain == 1) != test.dotSent || p.outbox.commit(job) {
					t.Errorf("it recorded %+v, or the notifier may still send", progress)
				}
			})
		})
	}
}
