package mongodb

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/mensajero/mensajero/internal/store"
)

// series is a run of marks. The marker's lock guards it.
type series struct {
	next mark
	// bornAt is from before the position in the marks was read.
	bornAt time.Time
	// unanswered holds the first number of each write that may still land, lowest first.
	unanswered []uint32
	// doubts are the writes among those that have failed, oldest first.
	doubts []doubt
}

// old looks at the wall clock too, since the monotonic one may stand still while a machine sleeps.
func (s *series) old(now time.Time) bool {
	return max(now.Sub(s.bornAt), now.Round(0).Sub(s.bornAt)) > seriesLife
}

// marker gives out this process's marks, and knows which series are too old to matter.
type marker struct {
	mu      sync.Mutex
	current *series
	// sightings are positions that the feed has had, oldest first, and at least a minute apart.
	sightings []sighting
}

type sighting struct {
	position store.Position
	at       time.Time
}

// block is the marks of one write.
type block struct {
	series *series
	first  mark
	// settled is the number below which every write of the series has been answered.
	settled uint32
}

// doubt is a write that failed. It can land only on a message that still has one of its versions.
type doubt struct {
	block    block
	versions []store.Version
	failedAt time.Time
}

// begin starts a series, at a position that was read at the time or later.
func (m *marker) begin(position store.Position, at time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.current = &series{next: newMark(position, rand.Uint64()), bornAt: at}
}

// take returns count marks, unless a series must begin first.
func (m *marker) take(count int, now time.Time) (block, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.current
	if s == nil || s.old(now) {
		return block{}, false
	}
	first := s.next
	s.next, s.unanswered = first.numbered(first.number()+uint32(count)), append(s.unanswered, first.number())
	return block{series: s, first: first, settled: s.unanswered[0]}, true
}

// postpone leaves it to a later look at the messages to finish a write. Each series that ends costs every
// search for events one more range, so ending one at each failure would slow a store that is already too slow.
func (m *marker) postpone(d doubt) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := d.block.series; len(s.doubts) < maxDoubts {
		s.doubts = append(s.doubts, d)
	} else if m.current == s {
		m.current = nil
	}
}

// ripeDoubt hands over the oldest doubt, if it is due. The caller must finish its write.
func (m *marker) ripeDoubt(now time.Time) (d doubt, found bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.current
	if s == nil || len(s.doubts) == 0 || now.Sub(s.doubts[0].failedAt) < doubtLife {
		return doubt{}, false
	}
	d, s.doubts = s.doubts[0], s.doubts[1:]
	return d, true
}

// finish ends a block's write, which either is over or may land at any time.
func (m *marker) finish(b block, over bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if over {
		b.series.unanswered = slices.DeleteFunc(b.series.unanswered, func(n uint32) bool { return n == b.first.number() })
	} else if m.current == b.series {
		m.current = nil
	}
}

// observe notes the latest page as it was just read. It returns the marks of the series in which no
// write can land any more.
func (m *marker) observe(latest store.Position, published spans, now time.Time) span {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.current != nil && published.has(m.current.next) {
		m.current = nil // This machine has been suspended, and the others have given its series up.
	}
	// The feed goes back when its database is restored from a backup.
	m.sightings = slices.DeleteFunc(m.sightings, func(s sighting) bool { return s.position > latest })
	if n := len(m.sightings); n == 0 || now.Sub(m.sightings[n-1].at) >= time.Minute {
		m.sightings = append(m.sightings, sighting{latest, now})
	}
	for len(m.sightings) > 1 && now.Sub(m.sightings[1].at) >= seriesMemory {
		m.sightings = m.sightings[1:]
	}
	if oldest := m.sightings[0]; now.Sub(oldest.at) >= seriesMemory {
		return span{firstMark, newMark(oldest.position, 0)}
	}
	return span{}
}
