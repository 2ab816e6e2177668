package sqlite

import (
	"encoding/binary"
	"time"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
)

// The functions from here to the codec type are format 1 of the three blobs: each names its fields
// in their stored order, for writing and for reading alike. A change to one is a new format.

func summaryBlob(c *codec, r *store.Record) {
	text(c, &r.MessageID)
	instant(c, &r.CreatedAt)
	text(c, &r.Fingerprint)
	address(c, &r.From)
	list(c, &r.To, address)
	list(c, &r.Cc, address)
	list(c, &r.Bcc, address)
	list(c, &r.ReplyTo, address)
	text(c, &r.Subject)
	list(c, &r.Tags, func(c *codec, t *message.Tag) {
		text(c, &t.Name)
		text(c, &t.Value)
	})
	instant(c, &r.ScheduledAt)
	number(c, &r.Size)
}

func address(c *codec, a *message.Address) {
	text(c, &a.Name)
	text(c, &a.Mailbox)
}

func progressBlob(c *codec, p *message.Progress) {
	number(c, &p.Attempts)
	number(c, &p.Uncertain)
	number(c, &p.Crashes)
	list(c, &p.Recipients, func(c *codec, r *message.Recipient) {
		text(c, &r.Address)
		text(c, &r.Status)
		number(c, &r.Code)
		text(c, &r.Reply)
		text(c, &r.Relay)
		instant(c, &r.SentAt)
	})
	list(c, &p.History, func(c *codec, e *message.Entry) {
		instant(c, &e.At)
		text(c, &e.Event)
		text(c, &e.Node)
		text(c, &e.Detail)
	})
}

func contentBlob(c *codec, content *message.Content) {
	text(c, &content.Text)
	text(c, &content.HTML)
	list(c, &content.Headers, func(c *codec, h *message.Header) {
		text(c, &h.Name)
		text(c, &h.Value)
	})
	list(c, &content.Attachments, func(c *codec, a *message.Attachment) {
		text(c, &a.Filename)
		text(c, &a.ContentType)
		text(c, &a.ContentID)
		text(c, &a.Data)
	})
}

// codec appends values to a blob, or consumes them from one. Numbers are varints, times are Unix
// milliseconds, and texts and lists follow their length. While writing it only reads the values.
type codec struct {
	blob    []byte
	reading bool
	damaged bool
}

// encode returns the blob of a value, expecting about size bytes.
func encode[T any](format func(*codec, *T), value *T, size int) []byte {
	c := codec{blob: make([]byte, 0, size)}
	format(&c, value)
	return c.blob
}

// decode fills a value from its blob. Byte slices in the value share the blob's memory.
func decode[T any](format func(*codec, *T), value *T, blob []byte) error {
	c := codec{blob: blob, reading: true}
	format(&c, value)
	if c.damaged || len(c.blob) > 0 {
		return store.ErrDamaged
	}
	return nil
}

func number[N int | int64](c *codec, n *N) {
	if !c.reading {
		c.blob = binary.AppendVarint(c.blob, int64(*n))
		return
	}
	value, width := binary.Varint(c.blob)
	if width <= 0 {
		c.damaged = true
		return
	}
	*n, c.blob = N(value), c.blob[width:]
}

// length writes n, or reads a length that the rest of the blob can hold.
func length(c *codec, n int) int {
	number(c, &n)
	if c.reading && (c.damaged || n < 0 || n > len(c.blob)) {
		c.damaged = true
		return 0
	}
	return n
}

func text[T ~string | ~[]byte](c *codec, t *T) {
	n := length(c, len(*t))
	if !c.reading {
		c.blob = append(c.blob, *t...)
	} else if n > 0 {
		*t, c.blob = T(c.blob[:n:n]), c.blob[n:]
	}
}

func instant(c *codec, t *time.Time) {
	ms := t.UnixMilli()
	number(c, &ms)
	if c.reading {
		*t = time.UnixMilli(ms).UTC()
	}
}

func list[T any](c *codec, items *[]T, item func(*codec, *T)) {
	if n := length(c, len(*items)); c.reading && n > 0 {
		*items = make([]T, n)
	}
	for i := range *items {
		item(c, &(*items)[i])
	}
}
