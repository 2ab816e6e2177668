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
	// screening means that a valid request will be validated again, and counted then.
	screening bool
	answer    func(fsm.Event)
}

func (v *validation) Bounce(cause error) { v.answer(failure(cause)) }

type validator struct{ node *Node }

func (v validator) Receive(_ *supervision.Context[*validation], request *validation) error {
	began := time.Now()
	summary, content, faults := v.node.cfg.Validate(request.draft)
	if len(faults) > 0 {
		v.node.cfg.Hub.Observe(monitor.Validation, time.Since(began), invalidRequest)
		request.answer(fsm.Failed{Cause: faults})
		return nil
	}
	if !request.screening {
		v.node.cfg.Hub.Observe(monitor.Validation, time.Since(began), "")
	}
	request.answer(fsm.Validated{Summary: summary, Content: content})
	return nil
}

// invalidRequest is all that the monitors are told, since a fault may quote an address.
const invalidRequest = "the request is invalid"
