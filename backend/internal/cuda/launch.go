//go:build cuda

package cuda

import (
	"math"
	"math/bits"

	"gorgonia.org/cu"

	"github.com/ridgeless/ridgeless/backend/internal/cuda/nvidia"
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	source "github.com/ridgeless/ridgeless/kernels/cuda"
)

// kernelSet holds the entry points of kernels/cuda/kernels.cu.
type kernelSet struct {
	mapEntries, mapPlainly, copyMembers, reduceRuns, fillNormal, listMembers, markFailures, tinyRidge nvidia.Kernel

	// These are for launchBlocks.
	smallSolve, smallCholesky, smallPower, smallQR, smallSVD, smallRidge, smallFrame, triangleNorms nvidia.Kernel
}

func (d *device) loadKernels(gpu cu.Device) error {
	module, err := nvidia.LoadModule(source.PTX)
	if err != nil {
		return err
	}
	d.onClose(module.Unload)
	if d.sharedBytes, err = nvidia.MostSharedBytes(gpu); err != nil {
		return err
	}
	k := &d.kernels
	for _, entry := range []struct {
		name   string
		kernel *nvidia.Kernel
		shared int
	}{
		{"map_entries", &k.mapEntries, 0},
		{"map_plainly", &k.mapPlainly, 0},
		{"copy_members", &k.copyMembers, 0},
		{"reduce_runs", &k.reduceRuns, 0},
		{"fill_normal", &k.fillNormal, 0},
		{"list_members", &k.listMembers, 0},
		{"mark_failures", &k.markFailures, 0},
		{"tiny_ridge", &k.tinyRidge, 0},
		{"small_solve", &k.smallSolve, d.sharedBytes},
		{"small_cholesky", &k.smallCholesky, d.sharedBytes},
		{"small_power", &k.smallPower, 0},
		{"small_qr", &k.smallQR, d.sharedBytes},
		{"small_svd", &k.smallSVD, d.sharedBytes},
		{"small_ridge", &k.smallRidge, d.sharedBytes},
		{"small_frame", &k.smallFrame, d.sharedBytes},
		{"small_norms", &k.triangleNorms, d.sharedBytes},
	} {
		if *entry.kernel, err = module.Kernel(entry.name, entry.shared); err != nil {
			return err
		}
	}
	return nil
}

// words are a kernel's arguments, of 64 bits each.
type words []uint64

func (w words) ints(values ...int) words {
	for _, v := range values {
		w = append(w, uint64(v))
	}
	return w
}

func (w words) floats(values ...float64) words {
	for _, v := range values {
		w = append(w, math.Float64bits(v))
	}
	return w
}

func (w words) flag(set bool) words {
	if set {
		return append(w, 1)
	}
	return append(w, 0)
}

func (w words) views(matrices ...driver.Matrix) words {
	for _, m := range matrices {
		w = append(w, address(m)).flag(m.Single).ints(m.BatchStride, m.RowStride, m.ColStride)
	}
	return w
}

// An extent is the entries that a kernel visits, a thread to each.
type extent struct{ batch, rows, cols int }

func extentOf(m driver.Matrix) extent { return extent{m.Batch, m.Rows, m.Cols} }

// The widths of a block of threads. In a transpose a warp covers 4×8 entries, so
// that it uses whole 32-byte sectors of float64 on both sides.
const (
	alongRows   = 64
	transposing = 8
)

// launch queues a kernel, passing it the extent and then the arguments.
func (j *job) launch(kernel nvidia.Kernel, e extent, width int, arguments words) {
	if j.err != nil {
		return
	}
	const threads, deepestBlock, longestGrid = 256, 64, 65535
	cover := func(n, most int) int { return min(1<<bits.Len(uint(n-1)), most) }
	y := cover(e.rows, threads/cover(e.cols, width))
	x := cover(e.cols, threads/y)
	z := cover(e.batch, min(threads/(x*y), deepestBlock))
	blocks := func(n, each int) int { return min(ceilDiv(n, each), longestGrid) }

	arguments = append(words{}.ints(e.batch, e.rows, e.cols), arguments...)
	grid := [3]int{blocks(e.cols, x), blocks(e.rows, y), blocks(e.batch, z)}
	j.do(func() error { return kernel.Launch(grid, [3]int{x, y, z}, 0, j.stream.handle, arguments) })
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }
