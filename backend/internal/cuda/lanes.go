//go:build cuda

package cuda

import (
	"cmp"
	"sync"

	"gorgonia.org/cu"

	"github.com/ridgeless/ridgeless/backend/internal/cuda/nvidia"
	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

// A lane is a stream with a cuSOLVER handle of its own. Lanes are blocking
// streams: their work follows what is already on the default stream.
type lane struct {
	stream cu.Stream
	solver *nvidia.Solver
}

// Members with more than largestShared columns fill the GPU alone. Others share it in up to mostLanes lanes.
const (
	mostLanes     = 8
	largestShared = 1024
)

// addLane reports whether it could make another lane.
func (d *device) addLane() bool {
	stream, err := cu.MakeStream(cu.DefaultStream)
	if err != nil {
		return false
	}
	solver, err := nvidia.NewSolver(stream)
	if err != nil {
		_ = stream.Destroy()
		return false
	}
	d.lanes = append(d.lanes, lane{stream, solver})
	d.cleanups = append(d.cleanups, stream.Destroy, solver.Close)
	return true
}

// lanesFor returns the lanes to spread a's members over: fewer than is best if no more can be made.
func (d *device) lanesFor(a driver.Matrix) []lane {
	wanted := min(a.Batch, mostLanes, d.info.Threads)
	if wanted < 2 || a.Cols > largestShared {
		return []lane{d.main}
	}
	for len(d.lanes) < wanted {
		if !d.addLane() {
			return append([]lane{d.main}, d.lanes...)
		}
	}
	return d.lanes[:wanted]
}

// A routine makes one cuSOLVER call, on member k.
type routine func(s *nvidia.Solver, w *nvidia.Workspace, k int) error

// eachMember calls a routine for every member of a, and waits for it.
func (j *job) eachMember(a driver.Matrix, call routine) {
	if j.err == nil {
		j.spread(j.lanesFor(a), a.Batch, call)
	}
}

// allMembers calls a batched routine once, and waits for it.
func (j *job) allMembers(call routine) { j.spread([]lane{j.main}, 1, call) }

// spread deals calls out to lanes. Each lane has a goroutine, because the
// iterative routines keep their thread until they converge.
func (j *job) spread(lanes []lane, calls int, call routine) {
	needs := nvidia.Sizing()
	j.do(func() error { return call(lanes[0].solver, needs, 0) })
	workspaces := make([]*nvidia.Workspace, len(lanes))
	for i := range lanes {
		workspaces[i] = needs.At(j.allocate(needs.DeviceBytes()).Address)
		defer workspaces[i].Free()
	}
	if j.err != nil {
		return
	}
	errs := make([]error, len(lanes))
	drive := func(i int) {
		errs[i] = j.inContext(func() (err error) {
			for k := i; k < calls && err == nil; k += len(lanes) {
				err = call(lanes[i].solver, workspaces[i], k)
			}
			return cmp.Or(err, failure("computing", lanes[i].stream.Synchronize()))
		})
	}
	var others sync.WaitGroup
	for i := 1; i < len(lanes); i++ {
		others.Go(func() { drive(i) })
	}
	drive(0)
	others.Wait()
	j.fail(cmp.Or(errs...))
}
