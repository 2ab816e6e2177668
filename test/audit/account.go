package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mensajero/mensajero/test/harness"
)

// Expectation is what a client knows of a message that was acknowledged.
type Expectation struct {
	Subject string
	// Status is how it must end, given what the relay does to its recipients. Unless that is failed, it
	// must reach the relay.
	Status string
	// Bounces means that a bounce comes back for its first recipient once the relay has it.
	Bounces bool
}

// Witness is one of the two ways in which an application learns of events.
type Witness int

// The witnesses.
const (
	Feed Witness = iota
	Webhook
	witnessCount
)

func (w Witness) String() string { return [...]string{"the feed's reader", "the webhook"}[w] }

// Kind sorts what an audit finds.
type Kind string

// The kinds of finding.
const (
	Lost        Kind = "lost"
	Unexplained Kind = "unexplained copies"
	EventMissed Kind = "events missing"
	EventWrong  Kind = "events wrong"
	Other       Kind = "other faults"
)

// Kinds lists every kind, the gravest first.
var Kinds = []Kind{Lost, Unexplained, EventMissed, EventWrong, Other}

type finding struct {
	kind Kind
	text string
}

// arrival is one copy at the relay.
type arrival struct {
	at     time.Time
	digest uint64
	// subject is the one that the end of its text names.
	subject string
}

// account is all that has been heard of one message, in any order.
type account struct {
	// want is zero until the message is acknowledged.
	want   Expectation
	copies []arrival
	events [witnessCount][]harness.FeedEvent
	// stored is the latest reading of the store, and goneAt when the store first lacked the message.
	stored *harness.Message
	goneAt time.Time
	// askedAt is when the store was last read for it, or else when it was acknowledged.
	askedAt time.Time
	// These count the events that the feed had told when the message was last due, and when the latest reading was.
	toldWhenDue, toldWhenRead int
	// confirmed means that the store, the relay and the feed agree. Only the webhook may be behind.
	confirmed bool
}

func isFinal(status string) bool {
	return status == "sent" || status == "partial" || status == "failed" || status == "canceled"
}

// subject is that of a message that has not been acknowledged, if anyone has told it.
func (a *account) subject() string {
	switch {
	case len(a.copies) > 0:
		return a.copies[0].subject
	case len(a.events[Feed]) > 0:
		return a.events[Feed][0].Message.Subject
	}
	return ""
}

func (a *account) excuses() int { return len(a.stored.Entries("interrupted", "uncertain")) }

// judge returns what is amiss, apart from the events. While the run goes on, much of it is only early.
func (a *account) judge() (found []finding) {
	add := func(kind Kind, text string) { found = append(found, finding{kind, text}) }
	switch {
	case a.want.Subject == "":
		return []finding{{Other, "was never acknowledged, or came again long after its account was closed"}}
	case a.stored == nil:
		return []finding{{Lost, "was not found in the store"}}
	case !isFinal(a.stored.Status):
		return []finding{{Lost, "never finished"}}
	case a.stored.Subject != a.want.Subject:
		add(Other, "is stored with another's subject")
	case a.stored.Status != a.want.Status && !a.mayHaveFailed():
		add(Other, "ended with the wrong status")
	}
	if len(a.copies) == 0 {
		if a.want.Status != "failed" && !a.mayHaveFailed() {
			add(Lost, "never reached the relay")
		}
		return found
	}
	if a.copies[0].subject != a.want.Subject {
		add(Lost, "reached the relay without the end of its text")
	}
	if len(a.copies)-1 > a.excuses() {
		add(Unexplained, "reached the relay more often than its history explains")
	}
	if slices.ContainsFunc(a.copies, func(c arrival) bool { return c.digest != a.copies[0].digest }) {
		add(Unexplained, "has copies that differ")
	}
	if a.want.Bounces != a.bounced() {
		add(Other, "has a delivery that does not match the bounces that came back")
	}
	return found
}

// mayHaveFailed knows the two ways in which faults can rightly fail good mail: three attempts go
// unanswered, or the bounce of a copy that was not recorded suppresses the address before the next attempt.
func (a *account) mayHaveFailed() bool {
	return a.stored.Reason == "uncertain" && len(a.stored.Entries("uncertain")) >= 3 ||
		a.stored.Reason == "suppressed" && a.want.Bounces && len(a.copies) > 0 && a.excuses() > 0
}

func (a *account) bounced() bool {
	return len(a.stored.Recipients) > 0 && a.stored.Recipients[0].Delivery.Status == "bounced"
}

// bouncedUnread reports whether the feed told of a bounce only after the store was last read.
func (a *account) bouncedUnread() bool {
	return !a.bounced() && slices.ContainsFunc(a.events[Feed][a.toldWhenRead:], func(e harness.FeedEvent) bool { return e.Type == "bounced" })
}

// hear holds what a witness saw against the stored message.
func (a *account) hear(w Witness) (found []finding) {
	if a.stored == nil || a.want.Subject == "" {
		return nil
	}
	// A bounce has no entry in the history, and may come between two attempts.
	outcomes := slices.DeleteFunc(slices.Clone(a.events[w]), func(e harness.FeedEvent) bool { return e.Type == "bounced" })
	said := compareEvents([]harness.Message{*a.stored}, outcomes)
	switch bounces := len(a.events[w]) - len(outcomes); {
	case bounces == 0 && a.bounced():
		said.missing = append(said.missing, "never saw its bounce")
	case bounces > 1, bounces == 1 && !a.bounced():
		said.wrong = append(said.wrong, "saw a bounce that the store did not record")
	}
	for _, text := range said.missing {
		found = append(found, finding{EventMissed, w.String() + " " + text})
	}
	for _, text := range said.wrong {
		found = append(found, finding{EventWrong, w.String() + " " + text})
	}
	return found
}

// fromFeed makes up the stored message from its events, if they show that it finished before a time.
// It has no entry that could explain a second copy.
func (a *account) fromFeed(id string, finishedBefore time.Time) *harness.Message {
	m := harness.Message{ID: id, Subject: a.want.Subject}
	for _, e := range a.events[Feed] {
		if e.Type == "bounced" {
			m.Recipients = []harness.Recipient{{Delivery: harness.Delivery{Status: e.Type}}}
		} else if e.At.Before(finishedBefore) {
			m.Status, m.Reason = e.Message.Status, e.Message.Reason
			m.History = append(m.History, harness.Entry{At: e.At, Event: e.Type})
		}
	}
	if !isFinal(m.Status) {
		return nil
	}
	return &m
}

// Clock is how the figures give a time of day, in UTC as the servers' histories do.
func Clock(t time.Time) string { return t.UTC().Format("15:04:05.000") }

func (a *account) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n    acknowledged: %+v", a.want)
	if a.stored != nil {
		text.WriteString("\n    stored: " + a.stored.Status + " " + a.stored.Reason)
		for _, e := range a.stored.History {
			fmt.Fprintf(&text, "\n      %s %s by %s %s", Clock(e.At), e.Event, cmp.Or(e.Node, "(known only from the feed)"), e.Detail)
		}
	}
	if !a.goneAt.IsZero() {
		text.WriteString("\n    gone from the store at " + Clock(a.goneAt))
	}
	text.WriteString("\n    at the relay:")
	for _, c := range a.copies {
		fmt.Fprintf(&text, " %s (%s, %x)", Clock(c.at), c.subject, c.digest)
	}
	for w, events := range a.events {
		fmt.Fprintf(&text, "\n    %v saw:", Witness(w))
		for _, e := range events {
			fmt.Fprintf(&text, " %s %s (%s)", Clock(e.At), e.Type, e.ID)
		}
	}
	return text.String()
}
