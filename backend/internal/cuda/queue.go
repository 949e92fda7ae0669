//go:build cuda

package cuda

import (
	"context"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

// A queue runs a root scope's primitives on a stream, which it borrows at first use.
type queue struct {
	*device
	ctx      context.Context
	routing  *driver.Routing // nil outside the checks
	borrowed *stream
	retired  *stream // the last that it borrowed, whose work may not have finished
}

func (d *device) Queue(ctx context.Context) driver.Queue {
	return &queue{device: d, ctx: ctx, routing: driver.RoutingOf(ctx)}
}

func (q *queue) ownStream() *stream {
	switch {
	case q.borrowed != nil:
	case q.retired != nil:
		q.borrowed = q.borrowAgain(q.retired)
	default:
		q.borrowed = q.borrowStream()
	}
	return q.borrowed
}

func (q *queue) Retire() {
	if q.borrowed != nil {
		q.returnStream(q.borrowed)
		q.retired, q.borrowed = q.borrowed, nil
	}
}

// unsteered runs the steps of a routine, which take their usual routines whatever a check has asked for.
func (q *queue) unsteered(steps func()) {
	routing := q.routing
	q.routing = nil
	steps()
	q.routing = routing
}

func (q *queue) Allocate(size int) (*driver.Block, error) {
	s := q.ownStream()
	return q.pool.GetReady(size, func(block *driver.Block) bool { return q.ready(s, block) })
}

func (q *queue) Synchronize() error { return q.run((*job).wait) }
