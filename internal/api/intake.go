package api

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mensajero/mensajero/internal/api/decode"
)

const (
	// sharedBytes is the room for bodies of any size. It is more if the largest body needs that.
	sharedBytes = 48 << 20
	// reserveBytes is the room that only small bodies may use, once the shared room is taken, and only
	// if they arrive within reserveTimeout. So large and slow uploads cannot shut out ordinary mail.
	reserveBytes   = 16 << 20
	reserveTimeout = 2 * time.Second
	smallBytes     = 64 << 10
	// pieceBytes is how much of a body must arrive within each request timeout.
	pieceBytes = 256 << 10
	// wholeBodyTimeouts is how many request timeouts a body may take in all, since it holds its room meanwhile.
	wholeBodyTimeouts = 12
	// firstChunkBytes is the first guess at a body of unknown length.
	firstChunkBytes = 4 << 10
	// batchItemBytes is what each message of a batch costs beyond its text.
	batchItemBytes = 4 << 10
)

// pool is a number of bytes to take and give back, without waiting.
type pool struct{ free atomic.Int64 }

func (p *pool) take(n int) bool {
	for {
		free := p.free.Load()
		if free < int64(n) {
			return false
		}
		if p.free.CompareAndSwap(free, free-int64(n)) {
			return true
		}
	}
}

// intake bounds the memory of requests that are being read or stored.
type intake struct {
	shared, reserve pool
	maxBody         int
	timeout         time.Duration
}

func newIntake(maxMessageBytes int, timeout time.Duration) *intake {
	in := &intake{maxBody: 4 * maxMessageBytes, timeout: timeout}
	in.shared.free.Store(int64(max(sharedBytes, in.maxBody+1+decode.MaxBatch*batchItemBytes)))
	in.reserve.free.Store(reserveBytes)
	return in
}

// hold is the room that one request has taken.
type hold struct {
	intake          *intake
	shared, reserve int
}

func (h *hold) grow(n int) bool {
	switch {
	case h.intake.shared.take(n):
		h.shared += n
	case h.shared+h.reserve+n <= smallBytes && h.intake.reserve.take(n):
		h.reserve += n
	default:
		return false
	}
	return true
}

func (h *hold) release() {
	h.intake.shared.free.Add(int64(h.shared))
	h.intake.reserve.free.Add(int64(h.reserve))
}

// readText returns a request's body as UTF-8.
func (h *hold) readText(c *Call) ([]byte, error) {
	if coding := c.Request.Header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") {
		return nil, NewProblem(CodeUnreadable, "Content-Encoding is not supported: send the body uncompressed.")
	}
	body, err := h.read(c)
	if err != nil {
		return nil, err
	}
	c.uploading = false
	text, err := decode.ToUTF8(body, c.Request.Header.Get("Content-Type"), h.intake.maxBody)
	if extra := len(text) - h.shared - h.reserve; extra > 0 && !h.grow(extra) {
		return nil, errOverloaded
	}
	return text, err
}

// read takes room before it reads: all at once if the length is declared, else by doubling.
// It makes room for one byte more than it expects, which shows a body that is too long.
func (h *hold) read(c *Call) ([]byte, error) {
	limit := h.intake.maxBody
	size := firstChunkBytes
	if declared := c.Request.ContentLength; declared > int64(limit) {
		return nil, h.tooLarge()
	} else if declared >= 0 {
		size = int(declared) + 1
	}
	var body []byte
	giveUp := time.Now().Add(wholeBodyTimeouts * h.intake.timeout)
	for due := pieceBytes; len(body) <= limit; {
		if len(body) == cap(body) {
			size = min(max(size, 2*len(body)), limit+1)
			if !h.grow(size - len(body)) {
				return nil, errOverloaded
			}
			if h.reserve > 0 {
				c.readWithin(min(reserveTimeout, h.intake.timeout))
			}
			body = append(make([]byte, 0, size), body...)
		}
		if len(body) >= due {
			due = len(body) + pieceBytes
			c.readWithin(min(h.intake.timeout, time.Until(giveUp)))
		}
		n, err := c.Request.Body.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		if err == io.EOF && len(body) <= limit {
			return body, nil
		} else if err != nil && err != io.EOF {
			return nil, h.brokenOff(err)
		}
	}
	return nil, h.tooLarge()
}

func (h *hold) tooLarge() error {
	return NewProblem(CodeTooLarge, fmt.Sprintf("The body is more than the %d bytes that this server takes.", h.intake.maxBody))
}

func (h *hold) brokenOff(err error) error {
	switch {
	case !errors.Is(err, os.ErrDeadlineExceeded):
		return NewProblem(CodeUnreadable, "The body broke off before its end. Nothing was stored.")
	case h.reserve > 0:
		return errOverloaded
	default:
		return NewProblem(CodeBodyTimeout, "The body arrived too slowly. Nothing was stored.")
	}
}
