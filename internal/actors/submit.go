package actors

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"time"

	"github.com/mensajero/mensajero/internal/fsm"
	"github.com/mensajero/mensajero/internal/message"
)

// Request is a message that a client wants sent.
type Request struct {
	Draft *message.Draft
	// Key is the idempotency key, or empty. Each Owner has its own keys.
	Owner, Key string
}

// Acceptance is a message that is on disk.
type Acceptance struct {
	// Message has no content. Its slices are shared: do not write to them.
	Message message.Message
	// Replayed means that an earlier request with the same key stored it.
	Replayed bool
}

// Submit validates and stores a message, within the request timeout, and leaves it on its way.
// The error is a message.Faults, an *Unavailable, ErrKeyConflict or ErrInternal.
func (n *Node) Submit(request Request) (Acceptance, error) {
	c := &client{draft: request.Draft, key: request.Key}
	if c.key != "" {
		c.fingerprint = request.Draft.Fingerprint()
	}
	result := <-n.submit(request.Owner, c)
	return result.Acceptance, result.Err
}

// submit spawns a processor, which answers the client whatever happens to it.
func (n *Node) submit(owner string, c *client) <-chan BatchItem {
	answer := make(chan BatchItem, 1)
	c.answer = answer
	err := n.Ready()
	if err == nil {
		id, created := message.NewID()
		if err = n.spawn(id, &processor{client: c}, fsm.Start{ID: id, Owner: owner, CreatedAt: created}); err == nil {
			return answer
		}
		err = refusal(err, false)
	}
	answer <- BatchItem{Err: err}
	return answer
}

// Batch is several messages under one idempotency key.
type Batch struct {
	Drafts     []*message.Draft
	Owner, Key string
	// Strict stores nothing if any message is invalid.
	Strict bool
}

// BatchItem is what became of one message of a batch. Err is as Submit's, or ErrNotTried.
type BatchItem struct {
	Acceptance
	Err error
}

// SubmitBatch submits each message and returns the results in order. Repeating a batch with its
// key stores whichever messages are still missing. The error is for a batch of which nothing was taken.
func (n *Node) SubmitBatch(batch Batch) ([]BatchItem, error) {
	if err := n.Ready(); err != nil {
		return nil, err
	}
	items, valid, err := n.screen(batch.Drafts)
	if err != nil || batch.Strict && len(valid) < len(items) {
		return items, err
	}
	clients := batch.clients(valid)
	if batch.Key != "" && len(valid) > 0 {
		// The first message goes ahead, so that a batch whose key is taken stores nothing.
		first := <-n.submit(batch.Owner, clients[0])
		if first.Err != nil {
			return nil, first.Err
		}
		items[valid[0]], valid, clients = first, valid[1:], clients[1:]
	}

	// One batch leaves most of the node's processors to other clients.
	window := max(n.cfg.MaxInFlight/8, 1)
	answers := make([]<-chan BatchItem, len(valid))
	for sent, received := 0, 0; received < len(valid); received++ {
		for ; sent < min(len(valid), received+window); sent++ {
			answers[sent] = n.submit(batch.Owner, clients[sent])
		}
		items[valid[received]] = <-answers[received]
	}
	return items, nil
}

// screen finds the invalid messages before any is stored, and returns the indexes of the others.
// One that makes a validator panic is left to its processor.
func (n *Node) screen(drafts []*message.Draft) (items []BatchItem, valid []int, err error) {
	items = make([]BatchItem, len(drafts))
	answers, timeout := make(chan fsm.Event, 1), time.After(n.cfg.RequestTimeout)
	for i, draft := range drafts {
		request := &validation{draft: draft, screening: true, answer: func(event fsm.Event) { answers <- event }}
		if err := n.validators.Send(request); err != nil {
			return nil, nil, refusal(err, false)
		}
		select {
		case <-timeout:
			return nil, nil, refusal(fsm.ErrTimeout, false)
		case event := <-answers:
			if failed, ok := event.(fsm.Failed); ok {
				items[i].Err = refusal(failed.Cause, false)
			} else {
				items[i].Err, valid = ErrNotTried, append(valid, i)
			}
		}
	}
	return items, valid, nil
}

// clients gives the first valid message the batch's key and each other a key of its own. Every
// fingerprint covers the whole batch and the message's place in it.
func (b Batch) clients(valid []int) []*client {
	whole := sha256.New()
	if b.Key != "" {
		for _, draft := range b.Drafts {
			whole.Write([]byte(draft.Fingerprint()))
		}
	}
	digest := hex.EncodeToString(whole.Sum(nil))

	clients := make([]*client, len(valid))
	for rank, index := range valid {
		c := &client{draft: b.Drafts[index], key: b.Key}
		if b.Key != "" {
			// No HTTP header can hold a line feed, so no client's own key looks like these.
			place := "\n" + strconv.Itoa(index)
			c.fingerprint = digest + place
			if rank > 0 {
				c.key += place
			}
		}
		clients[rank] = c
	}
	return clients
}
