package supervision

import "context"

// Reply is where the answer to an [Ask] goes. Embed it in the message, which
// makes the message a [Bouncer]. Only the first Send or Bounce counts, neither
// blocks, and the zero Reply discards both.
type Reply[R any] struct{ answers chan answer[R] }

type answer[R any] struct {
	value R
	err   error
}

// Send answers the question.
func (r Reply[R]) Send(value R) { r.offer(answer[R]{value: value}) }

// Bounce makes the Ask fail with cause.
func (r Reply[R]) Bounce(cause error) { r.offer(answer[R]{err: cause}) }

func (r Reply[R]) offer(a answer[R]) {
	select {
	case r.answers <- a:
	default:
	}
}

// Ask sends the message that build makes and waits for its answer. It fails if
// the message is refused or bounced, or if ctx ends first; in that last case
// the message may still be handled.
func Ask[M, R any](ctx context.Context, to *Ref[M], build func(reply Reply[R]) M) (R, error) {
	var none R
	reply := Reply[R]{answers: make(chan answer[R], 1)}
	if err := to.Send(build(reply)); err != nil {
		return none, err
	}
	select {
	case a := <-reply.answers:
		return a.value, a.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
