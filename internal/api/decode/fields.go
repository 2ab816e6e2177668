package decode

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxFaults bounds the faults that decoding lists for one message.
const maxFaults = 200

// place is the path of a value within its message. It becomes a string only for a fault.
type place struct {
	field string
	// item is one more than the index in a list, or 0.
	item int
	part string
}

func (at place) index(i int) place { at.item = i + 1; return at }

func (at place) member(name string) place {
	if at.field == "" {
		at.field = name
	} else {
		at.part = name
	}
	return at
}

func (at place) String() string {
	path := fmt.Sprintf("%.*s", maxQuotedChars, at.field)
	if at.item > 0 {
		path += "[" + strconv.Itoa(at.item-1) + "]"
	}
	if at.part != "" {
		path += fmt.Sprintf(".%.*s", maxQuotedChars, at.part)
	}
	return path
}

func (p *parser) fault(at place, problem string) {
	if len(p.faults) < maxFaults {
		p.faults.Add(at.String(), problem)
	}
}

// refuse passes a value that has no use here. It is a fault unless it is empty.
func (p *parser) refuse(at place, problem string) {
	if !p.skip() {
		p.fault(at, problem)
	}
}

// schema names the fields of one kind of object.
type schema struct {
	known []string
	// byKey finds a field of known, or else of unsupported, by its folded name.
	byKey map[string]int
	// unsupported gives the reason for refusing fields that other services have.
	unsupported [][2]string
	// meant gives the field that people mean by a folded name that looks nothing like it.
	meant map[string]string
}

func (s schema) indexed() *schema {
	s.byKey = map[string]int{}
	for i, name := range s.known {
		s.byKey[string(fold(nil, []byte(name)))] = i
	}
	for i, field := range s.unsupported {
		s.byKey[string(fold(nil, []byte(field[0])))] = len(s.known) + i
	}
	return &s
}

// fold appends what "reply_to", "replyTo" and "Reply-To" have in common.
func fold(key, name []byte) []byte {
	for _, c := range name[:min(len(name), maxQuotedChars)] {
		switch {
		case 'A' <= c && c <= 'Z':
			key = append(key, c+'a'-'A')
		case c != '_' && c != '-' && c != ' ':
			key = append(key, c)
		}
	}
	return key
}

func (s *schema) nearest(key string) string {
	if field, ok := s.meant[key]; ok {
		return field
	}
	distance := func(field string) int { return levenshtein.ComputeDistance(key, strings.ReplaceAll(field, "_", "")) }
	return slices.MinFunc(s.known, func(a, b string) int { return distance(a) - distance(b) })
}

// fields yields the proper name of each known field of an object, and deals with all others.
// The loop's body must read the value.
func (p *parser) fields(at place, s *schema) iter.Seq[string] {
	return func(yield func(string) bool) {
		var seen uint64
		for name := range p.members() {
			if field := p.identify(at, s, name, &seen); field != "" && !yield(field) {
				return
			}
		}
	}
}

// identify returns the field that a name stands for, or else passes its value and returns "".
func (p *parser) identify(at place, s *schema, name []byte, seen *uint64) string {
	key := fold(make([]byte, 0, maxQuotedChars), name)
	i, ok := s.byKey[string(key)]
	switch {
	case !ok:
		if len(p.faults) < maxFaults {
			p.fault(at.member(string(name)), fmt.Sprintf("is not a known field: the nearest is %q", s.nearest(string(key))))
		}
		p.skip()
	case i >= len(s.known):
		field := s.unsupported[i-len(s.known)]
		p.refuse(at.member(field[0]), "is not supported: "+field[1])
	case *seen&(1<<i) != 0:
		p.stop(duplicate(string(name)))
	default:
		*seen |= 1 << i
		return s.known[i]
	}
	return ""
}
