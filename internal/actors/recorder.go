package actors

import (
	"time"

	"github.com/mensajero/mensajero/internal/supervision"
)

// recordGap is the least time between the starts of two batches of outcomes.
const recordGap = 10 * time.Millisecond

// recorder is the persister of outcomes. A lone outcome is written at once, but a stream of them is
// gathered: no acknowledgement waits for them, and fewer syncs get in the inserts' way.
type recorder struct{ persister }

func (r recorder) Receive(ctx *supervision.Context[*write], first *write) error {
	next := time.After(recordGap)
	if err := r.persister.Receive(ctx, first); err != nil {
		return err
	}
	select {
	case <-next:
	case <-ctx.Context().Done():
	}
	return nil
}
