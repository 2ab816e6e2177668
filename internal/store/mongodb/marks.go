package mongodb

import (
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/mensajero/mensajero/internal/store"
)

// An update appends its events to the message's own document, so they are exactly as durable as the
// change. Each event has a mark, which is indexed and never written again. The feed's latest page
// lists the ranges of marks that are published, and a publisher searches the gaps between them.
//
// A write that arrives late therefore still lands in a gap. A gap is closed only when no write can
// land in it any more, and a search that began after that has found everything in it:
//
//   - A process numbers its marks in a series. Each event also says up to where the series is
//     settled: all those writes have been answered. That closes the gaps of updates that were stale.
//   - A write that fails may yet land. It settles if all its messages have other tokens after doubtLife,
//     as they do once it has been repeated. Otherwise it never does, and the process starts a new series.
//   - A series is used for seriesLife, and no write lasts longer than writeTimeout. So whatever gaps
//     are left of a series can be closed once it is seriesMemory old.
//
// No clocks are compared. A series begins with the feed's position at its birth, and a process knows
// that it is old when it saw a later position seriesMemory ago.
const (
	seriesLife   = 10 * time.Minute
	seriesMemory = seriesLife + writeTimeout + 10*time.Minute
	doubtLife    = 20 * time.Second
	// maxDoubts is how many failed writes a series keeps in mind. One more ends it.
	maxDoubts = 100
)

// mark is three big-endian numbers, so that marks sort as bytes: the position at which the series was
// born, a random number that tells it from others, and the event's number in the series.
type mark string

const markSize = 8 + 8 + 4

var (
	firstMark = newMark(0, 0)
	lastMark  = mark(strings.Repeat("\xff", markSize))
)

// newMark returns the first mark of a series.
func newMark(born store.Position, id uint64) mark {
	bytes := binary.BigEndian.AppendUint64(make([]byte, 0, markSize), uint64(born))
	return mark(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(bytes, id), 0))
}

func (m mark) number() uint32 { return binary.BigEndian.Uint32([]byte(m[markSize-4:])) }

// numbered returns another mark of the same series.
func (m mark) numbered(n uint32) mark {
	return mark(binary.BigEndian.AppendUint32([]byte(m[:markSize-4]), n))
}

// span is the marks from one, which is included, to another, which is not.
type span struct{ from, to mark }

// spans is a set of marks. Its members are in order and do not touch.
type spans []span

// with returns the union.
func (s spans) with(others ...span) (union spans) {
	all := slices.Concat(s, others)
	slices.SortFunc(all, func(a, b span) int { return strings.Compare(string(a.from), string(b.from)) })
	for _, next := range all {
		switch last := len(union) - 1; {
		case next.from >= next.to:
		case last >= 0 && next.from <= union[last].to:
			union[last].to = max(union[last].to, next.to)
		default:
			union = append(union, next)
		}
	}
	return union
}

func (s spans) has(m mark) bool {
	i, _ := slices.BinarySearchFunc(s, m, func(in span, m mark) int {
		if in.to <= m {
			return -1
		}
		return 1
	})
	return i < len(s) && s[i].from <= m
}

// gaps returns all the other marks.
func (s spans) gaps() (gaps spans) {
	from := firstMark
	for _, in := range s {
		gaps, from = append(gaps, span{from, in.from}), in.to
	}
	return gaps.with(span{from, lastMark})
}

// bytes returns the set as it is stored: the bounds of its members, end to end.
func (s spans) bytes() (stored []byte) {
	for _, in := range s {
		stored = append(append(stored, in.from...), in.to...)
	}
	return stored
}

func parseSpans(stored []byte) (s spans) {
	for ; len(stored) >= 2*markSize; stored = stored[2*markSize:] {
		s = append(s, span{mark(stored[:markSize]), mark(stored[markSize : 2*markSize])})
	}
	return s
}

// narrowSpan is the most marks of a span that a filter lists one by one.
const narrowSpan = 32

// filter selects the messages that have an event in the set.
//
// A write that fails half-way leaves up to hundreds of narrow gaps, until its series is forgotten. MongoDB
// plans and tests each branch of an $or by itself, so those gaps share one list.
func (s spans) filter() bson.M {
	var branches []bson.M
	var listed [][]byte
	for _, in := range s {
		first, end := in.from.number(), in.to.number()
		if in.from.numbered(end) != in.to || end-first > narrowSpan {
			branches = append(branches, bson.M{"changes": bson.M{"$elemMatch": bson.M{"mark": bson.M{"$gte": []byte(in.from), "$lt": []byte(in.to)}}}})
			continue
		}
		for n := first; n < end; n++ {
			listed = append(listed, []byte(in.from.numbered(n)))
		}
	}
	if len(listed) > 0 {
		branches = append(branches, bson.M{"changes.mark": bson.M{"$in": listed}})
	}
	return bson.M{"$or": branches}
}
