package actors

import (
	"errors"
	"fmt"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
)

var (
	// ErrKeyConflict means that the idempotency key was used for a different request.
	ErrKeyConflict = errors.New("the idempotency key was already used for a different request")
	// ErrInternal means that a request met a bug.
	ErrInternal = errors.New("internal error")
	// ErrNotTried is the result of a valid item in a strict batch that has an invalid one.
	ErrNotTried = errors.New("not stored, because another message of the batch is invalid")
	// ErrTooSlow means that a search outlasted the request timeout.
	ErrTooSlow = errors.New("the search took too long: narrow it by status or time")
)

// Cause says why a node is unavailable.
type Cause uint8

// The causes.
const (
	Overloaded Cause = iota
	Stopping
	StoreDown
)

// Unavailable means that the same request may succeed later.
type Unavailable struct {
	Cause Cause
	// MaybeStored means that a write was begun and its result is unknown.
	MaybeStored bool
}

func (u *Unavailable) Error() string {
	return [...]string{"the node is overloaded", "the node is stopping", "the store is unavailable"}[u.Cause]
}

// WrongStatus means that an action does not apply to a message as it stands.
type WrongStatus struct{ Status message.Status }

func (w *WrongStatus) Error() string { return fmt.Sprintf("the message is %s", w.Status) }

// public turns a failure of the store into what a caller is told. Other errors pass.
func public(err error) error {
	if isStoreFailure(err) {
		return &Unavailable{Cause: StoreDown}
	}
	return err
}

func isStoreFailure(err error) bool {
	_, failed := errors.AsType[*store.Failure](err)
	return failed
}
