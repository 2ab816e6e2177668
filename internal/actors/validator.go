package actors

import (
	"time"

	"github.com/mensajero/mensajero/internal/fsm"
	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/monitor"
	"github.com/mensajero/mensajero/internal/supervision"
)

// validation asks a validator to check a request.
type validation struct {
	draft *message.Draft
	from  replyTo
}

func (v *validation) Bounce(cause error) { v.from.tell(failure(cause)) }

type validator struct{ node *Node }

func (v validator) Receive(_ *supervision.Context[*validation], request *validation) error {
	began := time.Now()
	summary, content, faults := v.node.cfg.Validate(request.draft)
	if len(faults) > 0 {
		v.node.cfg.Hub.Observe(monitor.Validation, time.Since(began), invalidRequest)
		request.from.tell(fsm.Failed{Cause: faults})
		return nil
	}
	v.node.cfg.Hub.Observe(monitor.Validation, time.Since(began), "")
	request.from.tell(fsm.Validated{Summary: summary, Content: content})
	return nil
}

// invalidRequest is all that the monitors are told, since a fault may quote an address.
const invalidRequest = "the request is invalid"
