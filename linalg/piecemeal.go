package linalg

import (
	"context"
	"errors"

	"github.com/ridgeless/ridgeless/backend"
)

// Some routes take their members one at a time, such as the choice of a table's basic columns. A GPU then runs
// scores of primitives for each, and waits after many of them, where the host would have solved a small
// member outright. So a GPU gives up on a chunk once it has spent about as long as the host would.

var errPiecemeal = errors.New("the members are too many to take one at a time")

// fewMembers stay on the GPU whatever they take, and so get the results of lone calls. The host would save them little.
const fewMembers = 8

// mostPrimitives returns how many a GPU may spend on so many members.
func (j job) mostPrimitives(members int) int {
	const forWholeBatches = 512      // which their routes seldom need
	const workPerPrimitive = 1 << 15 // that the host does meanwhile
	return forWholeBatches + int((j.sharedWork+float64(members)*j.work)/workPerPrimitive)
}

// streamOnHost solves the members [lo, hi) on the host threads of a GPU's backend.
func (s Solver) streamOnHost(ctx context.Context, j job, lo, hi int) ([]Report, error) {
	host, err := backend.Open("cpu", backend.Options{Threads: s.Backend.Info().Threads, KeepGonumBLAS: true})
	if err != nil {
		return nil, err
	}
	s.Backend = host
	reports, err := s.streamMembers(ctx, j, lo, hi)
	return reports, errors.Join(err, host.Close())
}
