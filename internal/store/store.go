// Package store defines what Mensajero needs from a database.
//
// A store keeps records and compares tokens; it decides nothing. Every change of a message is
// worked out by package message and written here on condition that the record's token is still
// the one that was read. The store knows nothing of actors, HTTP or SMTP.
package store

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/mensajero/mensajero/internal/message"
)

// FormatVersion is the layout of stored data that this release reads and writes.
const FormatVersion = 1

// NodeMemory is how long a store keeps a node's last heartbeat.
const NodeMemory = 24 * time.Hour

// Store is safe for concurrent use. A write that returns without an error is on disk; one that
// returns an error may have happened or not, and is safe to repeat. Every method returns soon after
// its context ends, and prepares the database first if nothing has yet.
type Store interface {
	// Commit writes a batch. One bad item never fails its neighbours: the error is for a failure
	// of the store itself.
	Commit(ctx context.Context, batch Batch) (Receipt, error)
	// Claim makes due, waiting messages sending, under a token and a lease, and returns them with
	// their content, longest due first. No two callers get the same message, and racing ones may
	// overtake a few claims' worth to keep apart. It is empty only when nothing is due.
	Claim(ctx context.Context, request ClaimRequest) ([]Record, error)
	// Renew starts a new lease on each claim, lapsed or not, and returns those that are
	// no longer sending under their token.
	Renew(ctx context.Context, claims []Version, lease time.Duration) (lost []Version, err error)

	// Get returns a message without its content, or ErrNotFound.
	Get(ctx context.Context, id string) (Record, error)
	// Content returns a message's content, or ErrNotFound.
	Content(ctx context.Context, id string) (*message.Content, error)
	// List returns messages without content, newest first. It is short only when no more match.
	List(ctx context.Context, query Query) ([]Record, error)
	// Census counts the messages. It stays cheap with millions of them.
	Census(ctx context.Context) (Census, error)

	// Orphans returns sending messages whose lease has lapsed, without content. In an Exclusive
	// store, the claims of earlier processes have lapsed already.
	Orphans(ctx context.Context, limit int) ([]Record, error)
	// Expired returns waiting messages, without content, whose ExpiresAt is now or earlier, or
	// whose AgeFrom is maxAge or more before now.
	Expired(ctx context.Context, now time.Time, maxAge time.Duration, limit int) ([]Record, error)
	// Purge deletes up to limit messages that finished before a time, with their content and
	// idempotency keys, and any content that no message came to own. It counts the messages.
	Purge(ctx context.Context, finishedBefore time.Time, limit int) (int, error)

	// Heartbeat records that a node is alive, which proves that the store takes writes, and
	// reports whether sending is paused.
	Heartbeat(ctx context.Context, node Node) (paused bool, err error)
	// Nodes returns, by name, the nodes whose last heartbeat is no older than within.
	Nodes(ctx context.Context, within time.Duration) ([]Node, error)
	// SetPaused pauses or resumes sending, for every node and across restarts.
	SetPaused(ctx context.Context, paused bool) error
	// Watch calls opened, once, and passes on the events that any node's updates carry from then
	// on, until ctx ends or the store fails. It outlasts elections and lost history. It returns
	// ErrNoWatch if the store cannot do this.
	Watch(ctx context.Context, opened func(), heard func(message.Event)) error

	// Exclusive reports whether this process is the only one that can use the store.
	Exclusive() bool
	Close(ctx context.Context) error
}

// Token names one version of a record. Every write but a renewal replaces it, so the token of a
// sending message is its claim.
type Token int64

// NewToken returns a token that no other write has used.
func NewToken() Token { return Token(rand.Int64()) }

// Version names a message as it was when its token was read.
type Version struct {
	ID    string
	Token Token
}

// Record is a stored message.
type Record struct {
	message.Message
	Token Token
	// Fingerprint identifies the request behind an idempotency key. It is empty without a key.
	Fingerprint string
}

// Version names the record as it stands.
func (r *Record) Version() Version { return Version{ID: r.ID, Token: r.Token} }

// Batch is a group of writes that share one sync of the disk. It holds at most one write a message.
type Batch struct {
	Inserts []Insert
	Updates []Update
	// Deletes erase messages, with their content and keys, if their tokens still match.
	Deletes []Version
}

// Insert stores a new message with its content.
type Insert struct {
	Record
	// Key is the idempotency key, unique for each Owner, or empty. It may hold any bytes.
	Key string
	// Lease applies when the status is sending: the message is stored already claimed.
	Lease time.Duration
}

// Update replaces a message's progress if its token still matches. The new status is never sending.
type Update struct {
	Version
	// Next is the new token. Finding it in place already means that this very update was applied.
	Next     Token
	Progress message.Progress
	// IfLapsed adds the condition that the lease has lapsed, so freeing an orphan loses to a renewal.
	IfLapsed bool
	// Event, unless nil, is passed to every node that watches the store.
	Event *message.Event
}

// Receipt answers a Batch, item for item.
type Receipt struct {
	Inserts []Inserted
	// Updates and Deletes hold nil, ErrStale, or why that one item cannot be written.
	Updates, Deletes []error
}

// Inserted answers an Insert. It is zero when the message is stored, by this call or an earlier one.
type Inserted struct {
	// Earlier is another message, durably stored and without content, that has the same key.
	Earlier *Record
	// Err says why this one item cannot be written.
	Err error
}

// ClaimRequest asks for due messages of one priority.
type ClaimRequest struct {
	Priority message.Priority
	// Now is the latest DueAt to take.
	Now   time.Time
	Token Token
	// Lease is counted on the database's clock.
	Lease time.Duration
	// Limit bounds the number of messages and MaxBytes the sum of their sizes, though the first
	// message is taken whatever its size.
	Limit, MaxBytes int
}

// Filter selects messages. A zero field selects all.
type Filter struct {
	Statuses []message.Status
	Reason   message.Reason
	// Address matches any recipient's mailbox in any letter case.
	Address string
	Tag     *message.Tag
	Owner   *string
	// Since and Until bound CreatedAt: Since is included and Until is not.
	Since, Until time.Time
}

// Query asks for a page of messages.
type Query struct {
	Filter
	// After is the id of the previous page's last message.
	After string
	Limit int
}

// Census is the state of the whole store.
type Census struct {
	// Counts has every status.
	Counts map[message.Status]int64
	// OldestDue is the earliest DueAt of a waiting message, which may lie ahead. OldestSending is
	// when the longest-held claim was taken. Each is zero if there is no such message.
	OldestDue, OldestSending time.Time
}

// Node is what one process last said about itself.
type Node struct {
	Name, Version string
	StartedAt     time.Time
	// HeartbeatAt is set by the store, on its own clock.
	HeartbeatAt time.Time
	// Accepted and Finished count messages since the node started; InFlight counts its processors.
	Accepted, Finished, InFlight int64
}
