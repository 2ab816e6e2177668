package audit

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/mensajero/mensajero/test/harness"
)

// Books are an audit that runs beside the load, for a run too long to hold in memory, and whose store
// applies retention. Each message has an account, in which the client, the relay, the store and the two
// witnesses are heard. Once they agree it is closed. Those that are still open at the end are the faults.
//
// The methods are safe for concurrent use.
type Books struct {
	retention time.Duration

	mu   sync.Mutex
	open map[string]*account
	// doubts are by subject.
	doubts map[string]*doubt
	closed recent[string, receipt]
	seen   [witnessCount]recent[sighting, struct{}]
	totals Totals
	faults Findings
}

// receipt is what is left of a closed account: enough to judge a copy that comes late.
type receipt struct {
	digest       uint64
	spareExcuses int
}

// doubt is a request that has long been without an answer, and the messages that it is known to have made.
type doubt struct {
	want Expectation
	ids  []string
}

type sighting struct {
	id string
	change
}

// Totals are the counts so far.
type Totals struct {
	Acknowledged, Open, MostOpen int
	// StoredAgain counts the requests that were repeated until after retention had deleted their message.
	StoredAgain int
	// These are of the closed accounts. Unread counts those that retention deleted before their last change was read.
	Sent, Partial, Failed, Bounced, Interrupted, ExtraCopies, Unread int
	// These are for each witness. Finished counts the events that end a message.
	Events, Repeats, Finished [witnessCount]int
}

// Findings has the count of each kind of fault, and the first few in full.
type Findings struct {
	Counts   map[Kind]int
	Examples map[Kind][]string
	first    string
}

func (f *Findings) add(kind Kind, format string, args ...any) {
	const shown = 8
	if f.Counts[kind]++; f.Counts[kind] <= shown {
		f.Examples[kind] = append(f.Examples[kind], fmt.Sprintf(format, args...))
		f.first = cmp.Or(f.first, f.Examples[kind][0])
	}
}

// NewBooks returns empty books for servers that have this --retention.
func NewBooks(retention time.Duration) *Books {
	return &Books{retention: retention, open: map[string]*account{}, doubts: map[string]*doubt{}, faults: Findings{Counts: map[Kind]int{}, Examples: map[Kind][]string{}}}
}

// Fault notes something that is wrong whatever comes later.
func (b *Books) Fault(format string, args ...any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.faults.add(Other, Clock(time.Now())+" "+format, args...)
}

// account returns a message's account, which is nil if it has been closed.
func (b *Books) account(id string) *account {
	a := b.open[id]
	if a == nil {
		if _, closed := b.closed.get(id); !closed {
			a = &account{}
			b.open[id] = a
			b.totals.MostOpen = max(b.totals.MostOpen, len(b.open))
		}
	}
	return a
}

// Acknowledged notes the id that a client was given. It may be told more than once.
func (b *Books) Acknowledged(id string, want Expectation) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.acknowledge(id, want)
}

func (b *Books) acknowledge(id string, want Expectation) {
	switch a := b.account(id); {
	case a == nil, a.want == want:
	case a.want.Subject == "":
		a.want, a.askedAt = want, time.Now()
		b.totals.Acknowledged++
		if d := b.doubts[want.Subject]; d != nil {
			b.noteID(d, id)
		}
	default:
		b.faults.add(Lost, "%s was acknowledged for both %s and %s", id, a.want.Subject, want.Subject)
	}
}

// InDoubt notes a request that is still being repeated after a long time, with the id that it has been given,
// if any. Retention may delete its message and free its idempotency key meanwhile. So from now on, whatever
// has its subject counts as acknowledged, and it may be stored again, but only after that long.
func (b *Books) InDoubt(want Expectation, id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.doubts[want.Subject] == nil {
		b.doubts[want.Subject] = &doubt{want: want}
	}
	if id != "" {
		b.noteID(b.doubts[want.Subject], id)
	}
}

func (b *Books) noteID(d *doubt, id string) {
	if slices.Contains(d.ids, id) {
		return
	}
	for _, other := range d.ids {
		if AcceptedAt(id).Sub(AcceptedAt(other)).Abs() < b.retention {
			b.faults.add(Unexplained, "%s is stored as both %s and %s", d.want.Subject, other, id)
		}
	}
	if d.ids = append(d.ids, id); len(d.ids) > 1 {
		b.totals.StoredAgain++
	}
}

// AcceptedAt is the time at the start of a message's id, which is a UUIDv7.
func AcceptedAt(id string) time.Time {
	milliseconds, _ := strconv.ParseInt(id[:8]+id[9:13], 16, 64)
	return time.UnixMilli(milliseconds).UTC()
}

// Relayed notes a copy that the relay took.
func (b *Books) Relayed(id string, mail []byte) {
	_, ending, _ := bytes.Cut(mail, []byte("End of "))
	subject, _, _ := bytes.Cut(ending, []byte("."))
	c := arrival{at: time.Now(), digest: maphash.Bytes(seed, mail), subject: string(subject)}

	b.mu.Lock()
	defer b.mu.Unlock()
	if a := b.account(id); a != nil {
		a.copies, a.confirmed = append(a.copies, c), false
		return
	}
	r, _ := b.closed.get(id)
	if r.spareExcuses == 0 || r.digest != c.digest {
		b.faults.add(Unexplained, "%s (%s) reached the relay at %s, after it had finished, with %d entries to explain that; the same bytes as before: %t",
			id, c.subject, Clock(c.at), r.spareExcuses, r.digest == c.digest)
		return
	}
	b.totals.ExtraCopies++
	b.closed.put(id, receipt{r.digest, r.spareExcuses - 1})
}

// Saw notes an event that a witness got.
func (b *Books) Saw(w Witness, e harness.FeedEvent) {
	id := e.Message.ID
	key := sighting{e.ID, change{id, e.Type, e.At.UnixMilli()}}

	b.mu.Lock()
	defer b.mu.Unlock()
	if _, repeat := b.seen[w].get(key); repeat {
		b.totals.Repeats[w]++
		return
	}
	b.seen[w].put(key, struct{}{})
	b.totals.Events[w]++
	if isFinal(e.Type) {
		b.totals.Finished[w]++
	}
	a := b.account(id)
	if a == nil {
		b.faults.add(EventWrong, "%s: %v saw %s %s (%s) after every event that the store had recorded", id, w, Clock(e.At), e.Type, e.ID)
		return
	}
	e.Recipients = nil
	a.events[w] = append(a.events[w], e)
	if a.confirmed {
		b.review(id, a)
	}
}

// Due returns, in order, the ids to look up in the store: those that have waited for so long since they
// were acknowledged or last read. Only a reading that the relay and the feed bear out is the last, since
// MongoDB may roll back what it has shown. A message of which nothing has been heard is in a backlog, and
// waits ten times as long.
func (b *Books) Due(wait time.Duration) (ids []string) {
	now := time.Now()
	b.mu.Lock()
	for id, a := range b.open {
		if a.want.Subject == "" {
			if d := b.doubts[a.subject()]; d != nil {
				b.acknowledge(id, d.want)
			}
		}
		switch waited, heard := now.Sub(a.askedAt), len(a.copies)+len(a.events[Feed]) > 0; {
		case a.confirmed || a.want.Subject == "":
		case !a.goneAt.IsZero():
			b.review(id, a)
		case waited >= 10*wait || waited >= wait && heard:
			ids, a.toldWhenDue = append(ids, id), len(a.events[Feed])
		}
	}
	b.mu.Unlock()
	slices.Sort(ids)
	return ids
}

// Stored notes a message as the store shows it.
func (b *Books) Stored(m harness.Message) {
	m.Text, m.To = "", nil
	b.mu.Lock()
	defer b.mu.Unlock()
	if a := b.account(m.ID); a != nil {
		a.stored, a.askedAt, a.toldWhenRead = &m, time.Now(), a.toldWhenDue
		b.review(m.ID, a)
	}
}

// Gone notes that the store lacks a message.
func (b *Books) Gone(id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if a := b.open[id]; a != nil {
		a.goneAt = time.Now()
		b.review(id, a)
	}
}

// review closes an account in which all agree.
func (b *Books) review(id string, a *account) {
	if !a.goneAt.IsZero() {
		switch told := a.fromFeed(id, a.goneAt.Add(-b.retention)); {
		case told == nil:
		case a.stored == nil || !isFinal(a.stored.Status):
			a.stored = told
			b.totals.Unread++
		case a.bouncedUnread():
			a.stored.Recipients = told.Recipients
			b.totals.Unread++
		}
	}
	a.confirmed = len(a.judge()) == 0 && len(a.hear(Feed)) == 0
	// Good mail that failed may yet become sent, when a frozen node wakes and records the relay's answer.
	if a.confirmed && a.stored.Status != a.want.Status && a.goneAt.IsZero() {
		a.confirmed = false
	}
	if !a.confirmed || len(a.events[Webhook]) < len(a.events[Feed]) || len(a.hear(Webhook)) > 0 {
		return
	}

	r := receipt{spareExcuses: a.excuses()}
	if r.spareExcuses > 0 {
		b.totals.Interrupted++
	}
	if len(a.copies) > 0 {
		r = receipt{a.copies[0].digest, r.spareExcuses - len(a.copies[1:])}
		b.totals.ExtraCopies += len(a.copies[1:])
	}
	if a.bounced() {
		b.totals.Bounced++
	}
	switch a.stored.Status {
	case "sent":
		b.totals.Sent++
	case "partial":
		b.totals.Partial++
	default:
		b.totals.Failed++
	}
	b.closed.put(id, r)
	delete(b.open, id)
}

// Totals returns the counts so far.
func (b *Books) Totals() Totals {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.totals.Open = len(b.open)
	return b.totals
}

// Faults returns the faults that are certain already: their count, and the first.
func (b *Books) Faults() (count int, first string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, n := range b.faults.Counts {
		count += n
	}
	return count, b.faults.first
}

// Findings ends the audit: nothing more is to come, so whatever is amiss in an open account is a fault.
func (b *Books) Findings() Findings {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(b.open)) {
		a := b.open[id]
		for _, f := range slices.Concat(a.judge(), a.hear(Feed), a.hear(Webhook)) {
			b.faults.add(f.kind, "%s: %s%v", id, f.text, a)
		}
	}
	clear(b.open)
	return b.faults
}
