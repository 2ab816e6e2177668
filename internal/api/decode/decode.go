// Package decode reads drafts from JSON as people really send it.
//
// It forgives what has only one meaning (a byte order mark, "replyTo" for "reply_to", base64 without
// padding) and repairs nothing else. A body that is not JSON is an *Unreadable. A field of the wrong
// name or type is a fault in its draft, to be listed with those that validation finds. What the
// package keeps and does is bounded, whatever the body holds. It knows nothing of HTTP or actors.
package decode

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/mensajero/mensajero/internal/message"
)

// MaxBatch is the most messages that one batch may have.
const MaxBatch = 500

// Unreadable says why a body cannot be read at all, and where.
type Unreadable struct {
	Cause string
	// Line and Column count from 1, in characters. They are 0 if the cause has no place.
	Line, Column int
	// TooLarge is true if the cause is the body's size and not its form.
	TooLarge bool
}

func (u *Unreadable) Error() string {
	if u.Line == 0 {
		return u.Cause
	}
	return fmt.Sprintf("line %d, column %d: %s", u.Line, u.Column, u.Cause)
}

func unreadableAt(text []byte, offset int, cause string) *Unreadable {
	before := text[:min(offset, len(text))]
	line := before[bytes.LastIndexByte(before, '\n')+1:]
	return &Unreadable{Cause: cause, Line: bytes.Count(before, []byte("\n")) + 1, Column: utf8.RuneCount(line) + 1}
}

// Message reads one message from UTF-8 text. The draft shares no memory with the text.
func Message(text []byte) (*message.Draft, error) {
	p := newParser(text)
	defer p.release()
	switch p.tokens.PeekKind() {
	case '{':
	case '[':
		p.stop("the body is an array, and this route takes one message: send arrays to the batch route")
	default:
		p.stopAtValue("the body must be a JSON object")
	}
	draft := p.message()
	if err := p.end(); err != nil {
		return nil, err
	}
	return draft, nil
}

// Batch reads an array of messages. The error is message.Faults if there are none, or too many.
func Batch(text []byte) ([]*message.Draft, error) {
	p := newParser(text)
	defer p.release()
	if p.tokens.PeekKind() != '[' {
		p.stopAtValue("the body must be a JSON array of messages")
	}
	wrongCount := message.Faults{{Field: "batch", Message: fmt.Sprintf("must have from 1 to %d messages", MaxBatch)}}
	var drafts []*message.Draft
	for range p.elements() {
		if len(drafts) == MaxBatch {
			return nil, wrongCount
		}
		drafts = append(drafts, p.message())
	}
	if err := p.end(); err != nil {
		return nil, err
	}
	if len(drafts) == 0 {
		return nil, wrongCount
	}
	return drafts, nil
}
