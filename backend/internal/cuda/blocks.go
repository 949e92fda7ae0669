//go:build cuda

package cuda

import (
	"math/bits"
	"unsafe"

	"github.com/ridgeless/ridgeless/backend/internal/cuda/nvidia"
	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

// The kernels for small members give each a block of threads, as kernels/cuda/block.cuh describes.

const warpLanes, mostThreads = 32, 1024

// A blockPlan is what each member needs.
type blockPlan struct {
	threads int
	room    int // in float64 entries
}

// launchBlocks queues a kernel on that many members. Their rooms are in shared memory if they fit there.
func (j *job) launchBlocks(kernel nvidia.Kernel, members int, plan blockPlan, arguments words) {
	shared, global := 8*plan.room, uint64(0)
	if shared > j.sharedBytes {
		shared, global = 0, j.allocate(8*plan.room*members).Address
	}
	arguments = append(words{global}.ints(plan.room), arguments...)
	grid, block := [3]int{members, 1, 1}, [3]int{plan.threads, 1, 1}
	j.do(func() error { return kernel.Launch(grid, block, shared, j.stream.handle, arguments) })
}

// optional is [words.views] for matrices that may be absent, and then have the address 0.
func (w words) optional(matrices ...driver.Matrix) words {
	for _, m := range matrices {
		if m.Block == nil {
			m = driver.Matrix{Block: &driver.Block{}}
		}
		w = w.views(m)
	}
	return w
}

// powerAbove returns the least power of two that is at least n, within bounds.
func powerAbove(n, least, most int) int {
	return max(least, min(1<<bits.Len(uint(max(n-1, 0))), most))
}

// A reporter queues a kernel that writes a T for each member of a part, from the given address on.
type reporter func(j *job, part span, results uint64)

// collect is runInParts for a reporter. It waits once.
func collect[T any](q *queue, task reporter, operands ...driver.Matrix) ([]T, error) {
	results := make([]T, operands[0].Batch)
	if err := visit(q, mostMembers, task, func(first int, some []T) { copy(results[first:], some) }, operands...); err != nil {
		return nil, err
	}
	return results, nil
}

// visit is collect, in parts of up to most members. It lends the results to see where they
// arrive, in stretches and on several threads at once.
func visit[T any](q *queue, most int, task reporter, see func(first int, results []T), operands ...driver.Matrix) error {
	count, size := operands[0].Batch, int(unsafe.Sizeof(*new(T)))
	block, err := q.Allocate(count * size)
	if err != nil {
		return err
	}
	defer q.pool.Put(block)
	err = q.runInPartsOf(most, func(j *job, part span) {
		j.writes(driver.Matrix{Block: block})
		task(j, part, block.Address+uint64(part.lo*size))
	}, operands...)
	if err != nil {
		return err
	}
	return q.run(func(j *job) {
		j.reads(driver.Matrix{Block: block})
		j.downloadTo(func(offset int, arrived []byte) {
			see(offset/size, unsafe.Slice((*T)(unsafe.Pointer(&arrived[0])), len(arrived)/size))
		}, block.Address, count, size)
	})
}
