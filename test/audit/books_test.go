package audit

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/mensajero/mensajero/test/harness"
)

// story is all that the books are told of one message, which is deferred, interrupted, sent twice and bounces.
type story struct {
	want       Expectation
	stored     *harness.Message
	copies     []string
	feed, hook []harness.FeedEvent
	lateCopies []string
	lateEvents []harness.FeedEvent
}

func newStory(ago time.Duration) *story {
	s := &story{want: Expectation{Subject: "order-1", Status: "sent", Bounces: true}, copies: []string{Text("order-1"), Text("order-1")}}
	s.stored = &harness.Message{ID: "m", Subject: "order-1", Status: "sent", Recipients: []harness.Recipient{{Delivery: harness.Delivery{Status: "bounced"}}}}
	for i, what := range []string{"stored", "deferred", "interrupted", "sent", "bounced"} {
		e := harness.FeedEvent{ID: what, Type: what, At: time.Now().Add(time.Duration(i)*time.Millisecond - ago)}
		e.Message.ID, e.Message.Status = "m", what
		if what != "bounced" {
			s.stored.History = append(s.stored.History, harness.Entry{At: e.At, Event: what})
		}
		if what != "stored" && what != "interrupted" {
			s.feed, s.hook = append(s.feed, e), append(s.hook, e)
		}
	}
	return s
}

// tell goes through the story in two orders, and returns the books of each.
func (s *story) tell() (both []*Books) {
	for _, acknowledgedFirst := range []bool{true, false} {
		b := NewBooks(time.Minute)
		acknowledge := func(now bool) {
			if now && s.want.Subject != "" {
				b.Acknowledged("m", s.want)
			}
		}
		acknowledge(acknowledgedFirst)
		for _, mail := range s.copies {
			b.Relayed("m", []byte(mail))
		}
		for _, e := range s.feed {
			b.Saw(Feed, e)
		}
		acknowledge(!acknowledgedFirst)
		for _, id := range b.Due(0) {
			if s.stored == nil {
				b.Gone(id)
			} else {
				b.Stored(*s.stored)
			}
		}
		for _, e := range append(s.hook, s.lateEvents...) {
			b.Saw(Webhook, e)
		}
		for _, mail := range s.lateCopies {
			b.Relayed("m", []byte(mail))
		}
		both = append(both, b)
	}
	return both
}

func TestBooksFindEachKindOfFault(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*story)
		want   map[Kind]int
	}{
		"all is well":             {func(*story) {}, nil},
		"a repeated event":        {func(s *story) { s.lateEvents = s.hook }, nil},
		"an explained late copy":  {func(s *story) { s.copies, s.lateCopies = s.copies[:1], s.copies[1:] }, nil},
		"never acknowledged":      {func(s *story) { s.want = Expectation{} }, map[Kind]int{Other: 1}},
		"deleted before its time": {func(s *story) { s.stored = nil }, map[Kind]int{Lost: 1}},
		"left sending":            {func(s *story) { s.stored.Status = "sending" }, map[Kind]int{Lost: 1}},
		"never at the relay":      {func(s *story) { s.copies = nil }, map[Kind]int{Lost: 1}},
		"cut short":               {func(s *story) { s.copies = []string{"Thank you"} }, map[Kind]int{Lost: 1}},
		"good mail failed":        {func(s *story) { s.stored.Status, s.stored.Reason = "failed", "uncertain" }, map[Kind]int{Other: 1}},
		"a third copy":            {func(s *story) { s.copies = append(s.copies, s.copies[0]) }, map[Kind]int{Unexplained: 1}},
		"a late third copy":       {func(s *story) { s.lateCopies = s.copies[:1] }, map[Kind]int{Unexplained: 1}},
		"copies that differ":      {func(s *story) { s.copies[1] += "!" }, map[Kind]int{Unexplained: 1}},
		"a late one that differs": {func(s *story) { s.copies, s.lateCopies = s.copies[:1], []string{"!"} }, map[Kind]int{Unexplained: 1}},
		"the feed lacks the end":  {func(s *story) { s.feed = s.feed[:1] }, map[Kind]int{EventMissed: 2}},
		"the webhook lacks one":   {func(s *story) { s.hook = s.hook[:2] }, map[Kind]int{EventMissed: 1}},
		"both lack the first":     {func(s *story) { s.feed, s.hook = s.feed[1:], s.hook[1:] }, map[Kind]int{EventWrong: 2}},
		"events out of order":     {func(s *story) { s.hook[0], s.hook[1] = s.hook[1], s.hook[0] }, map[Kind]int{EventWrong: 1}},
		"a repeat with a new id":  {func(s *story) { s.lateEvents = append(s.lateEvents, s.hook[1]); s.lateEvents[0].ID = "new" }, map[Kind]int{EventWrong: 1}},
		"a bounce is dropped": {
			func(s *story) { s.stored.Recipients, s.feed, s.hook = nil, s.feed[:2], s.hook[:2] }, map[Kind]int{Other: 1},
		},
	} {
		s := newStory(time.Second)
		c.change(s)
		for _, b := range s.tell() {
			if open := b.Totals().Open; c.want == nil && open > 0 {
				t.Errorf("%s: %d accounts are left open", name, open)
			}
			if found := b.Findings(); !cmp.Equal(c.want, found.Counts, cmpopts.EquateEmpty()) {
				t.Errorf("%s: found %v, want %v", name, found, c.want)
			}
		}
	}
}

func TestBooksKnowOnlyTheFeedOfWhatRetentionDeleted(t *testing.T) {
	for copies, unexplained := range map[int]int{1: 0, 2: 1} {
		s := newStory(2 * time.Minute)
		s.stored, s.copies = nil, s.copies[:copies]
		for _, b := range s.tell() {
			if found := b.Findings(); b.Totals().Unread != 1 || len(found.Counts) != unexplained || found.Counts[Unexplained] != unexplained {
				t.Errorf("with %d copies: %+v and %v", copies, b.Totals(), found)
			}
		}
	}
}

func TestABounceBetweenTheLastReadingAndRetention(t *testing.T) {
	wrong := map[Kind]int{EventWrong: 2, Other: 1}
	for name, c := range map[string]struct {
		ago       time.Duration
		readAgain bool
		want      map[Kind]int
	}{
		"only the feed can tell of it": {2 * time.Minute, false, nil},
		"a later reading lacks it":     {2 * time.Minute, true, wrong},
		"deleted before its time":      {time.Second, false, wrong},
	} {
		s := newStory(c.ago)
		bounce := s.feed[2]
		s.stored.Recipients, s.feed, s.hook = nil, s.feed[:2], s.hook[:2]
		for _, b := range s.tell() {
			b.Saw(Feed, bounce)
			b.Saw(Webhook, bounce)
			if c.readAgain {
				b.Due(0)
				b.Stored(*s.stored)
			}
			b.Due(0)
			b.Gone("m")
			if found := b.Findings(); !cmp.Equal(c.want, found.Counts, cmpopts.EquateEmpty()) {
				t.Errorf("%s: found %v, want %v", name, found.Counts, c.want)
			}
		}
	}
}

func TestGoodMailThatRightlyFailedMayYetBecomeSent(t *testing.T) {
	s := newStory(time.Second)
	sent, event := *s.stored, s.feed[1]
	event.ID, event.At = "late", event.At.Add(time.Second)
	s.stored.Status, s.stored.Reason, s.stored.History[3].Event, s.feed[1].Type, s.hook[1].Type = "failed", "suppressed", "failed", "failed", "failed"
	sent.History = append(sent.History, harness.Entry{At: event.At, Event: "sent"})
	for _, b := range s.tell() {
		b.Saw(Feed, event)
		b.Saw(Webhook, event)
		b.Stored(sent)
		if totals, found := b.Totals(), b.Findings(); totals.Sent != 1 || len(found.Counts) > 0 {
			t.Errorf("%+v and %v", totals, found)
		}
	}
}

func TestARequestInDoubtMayBeStoredAgainOnlyAfterRetention(t *testing.T) {
	want, id := Expectation{Subject: "order-1", Status: "sent"}, func(seconds int) string { return fmt.Sprintf("00000000-%04x-7", seconds*1000) }
	for later, faults := range map[int]int{59: 1, 60: 0} {
		b := NewBooks(time.Minute)
		b.Relayed(id(0), []byte(Text("order-1"))) // Its acknowledgement was lost.
		b.InDoubt(want, "")
		b.Acknowledged(id(later), want)
		due := b.Due(-time.Second)
		if found, first := b.Faults(); len(due) != 2 || found != faults {
			t.Errorf("after %d s: %v are due, and %d faults were found: %s", later, due, found, first)
		}
	}
}

func TestRecentForgetsOnlyOldKeys(t *testing.T) {
	var r recent[int, int]
	for i := range 2*remembered + 1 {
		r.put(i, i)
	}
	_, hasOld := r.get(remembered - 1)
	if value, _ := r.get(remembered); hasOld || value != remembered {
		t.Errorf("it has an old key: %t; a newer one has the value %d", hasOld, value)
	}
}

func TestMeterCountsOnlyWhatCertainlyFellInOneWindow(t *testing.T) {
	at := time.UnixMilli
	var m Meter
	for _, u := range [][2]int64{{1400, 1400}, {0, 0}, {500, 500}, {1000, 1000}, {1499, 1499}, {1500, 1500}, {600, 1700}, {1450, 1460}} {
		m.Use(at(u[0]), at(u[1]))
	}
	if most, began := m.Fullest(time.Second, at(2000)); most != 5 || !began.Equal(at(500)) {
		t.Errorf("got %d from %d, want 5 from 500", most, began.UnixMilli())
	}
	if most, _ := m.Fullest(time.Second, at(1400)); most != 3 {
		t.Errorf("got %d until 1400, want 3", most)
	}
}
