//go:build cuda

package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/dustin/go-humanize"
	"gorgonia.org/cu"

	"github.com/ridgeless/ridgeless/backend/internal/cuda/nvidia"
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// device is one GPU, on its primary context.
type device struct {
	info     driver.Info
	versions nvidia.Versions
	notify   func(message string)
	context  cu.CUContext
	pool     *driver.Pool
	closed   atomic.Bool

	// mutex is held for a whole primitive. The pool's allocator never takes it.
	mutex    sync.Mutex
	kernels  kernelSet
	blas     *nvidia.BLAS
	main     lane           // on the default stream
	lanes    []lane         // made when first needed
	cleanups []func() error // to run in reverse, inside the context
	release  func() error   // of the context

	refusalNotice sync.Once
}

// Expected reports whether a user would expect a GPU to be used: always, in this build.
func Expected() bool { return true }

// Count returns the number of GPUs, or an error if there is none.
func Count() (int, error) {
	if _, err := nvidia.Load(); err != nil {
		return 0, err
	}
	count, err := cu.NumDevices()
	if err == nil && count == 0 {
		return 0, nvidia.ErrNoDevice
	}
	return count, failure("counting devices", err)
}

// Open opens one of the GPUs that [Count] counted, and checks that it computes.
func Open(index int, config Config) (driver.Driver, error) {
	versions, err := nvidia.Load()
	if err != nil {
		return nil, err
	}
	gpu, err := cu.GetDevice(index)
	if err != nil {
		return nil, failure("finding the device", err)
	}
	d := &device{versions: versions, notify: config.Notify, release: gpu.ReleasePrimaryCtx}
	d.info = driver.Info{Name: fmt.Sprintf("cuda:%d", index), Libraries: versions.Strings(), Threads: config.Threads}
	if d.info.Description, err = describe(gpu); err != nil {
		return nil, failure("describing the device", err)
	}
	if d.context, err = gpu.RetainPrimaryCtx(); err != nil {
		return nil, failure("making a context", err)
	}
	if err := d.inContext(func() error { return d.start(config.Memory) }); err != nil {
		_ = d.Close() // the first error is the one to report
		return nil, err
	}
	return d, nil
}

func describe(gpu cu.Device) (string, error) {
	name, nameErr := gpu.Name()
	memory, memoryErr := gpu.TotalMem()
	major, majorErr := gpu.Attribute(cu.ComputeCapabilityMajor)
	minor, minorErr := gpu.Attribute(cu.ComputeCapabilityMinor)
	return fmt.Sprintf("%s, %s, compute capability %d.%d", name, humanize.IBytes(uint64(memory)), major, minor),
		errors.Join(nameErr, memoryErr, majorErr, minorErr)
}

func (d *device) start(memoryLimit int) (err error) {
	if err = d.loadKernels(); err != nil {
		return err
	}
	if d.blas, err = nvidia.NewBLAS(); err != nil {
		return err
	}
	d.cleanups = append(d.cleanups, d.blas.Close)
	if d.main.solver, err = nvidia.NewSolver(cu.NoStream); err != nil {
		return err
	}
	d.cleanups = append(d.cleanups, d.main.solver.Close)
	if err = d.probe(); err != nil {
		return err
	}
	free, _, err := cu.MemInfo()
	if err != nil {
		return failure("measuring memory", err)
	}
	// The libraries load code and make buffers of their own as they are used.
	limit := int(free - min(free/4, 2<<30))
	if memoryLimit > 0 {
		limit = min(limit, memoryLimit)
	}
	d.pool = driver.NewPool(d, limit, limit/2)
	return nil
}

// probe squares a number, because libraries load on GPUs that they have no code for.
func (d *device) probe() error {
	block, err := d.Allocate(16)
	if err != nil {
		return err
	}
	defer d.Release(block)
	pair := driver.Dense(block, false, 2, 1, 1)
	x, square := pair.Members(0, 1), pair.Members(1, 2)
	j := &job{device: d}
	j.fill(x, kernels.Whole, 3)
	j.gemm(1, x, x, 0, square)
	if got := download[float64](j, square)[0]; j.err == nil && got != 9 {
		return fmt.Errorf("the GPU computed 3×3 as %v", got)
	}
	return j.err
}

// inContext runs task with the device's context current, which is a property of
// the thread. Calls may nest. Lending the caller's thread costs less than waking
// another for each launch, and lets the pool allocate from any goroutine.
func (d *device) inContext(task func() error) error {
	if d.closed.Load() {
		return errors.New("the backend is closed")
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cu.PushCurrentCtx(d.context); err != nil {
		return failure("entering the context", err)
	}
	defer cu.PopCurrentCtx() //nolint:errcheck // fails only if nothing was pushed
	return task()
}

// failure names the step at which the CUDA driver failed.
func failure(step string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, cu.OutOfMemory):
		return fmt.Errorf("%w on the GPU while %s", driver.ErrOutOfMemory, step)
	}
	return fmt.Errorf("CUDA failed while %s: %w", step, err)
}

func (d *device) Info() driver.Info { return d.info }

func (d *device) Pool() *driver.Pool { return d.pool }

func (d *device) Synchronize() error {
	return d.run(func(j *job) { j.fail(failure("computing", cu.Synchronize())) })
}

func (d *device) Close() error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.closed.Load() {
		return nil
	}
	if d.pool != nil {
		d.pool.Drain()
	}
	err := d.inContext(func() error {
		errs := []error{failure("computing", cu.Synchronize())}
		for _, cleanup := range slices.Backward(d.cleanups) {
			errs = append(errs, cleanup())
		}
		return errors.Join(errs...)
	})
	d.closed.Store(true)
	return errors.Join(err, failure("releasing the context", d.release()))
}

// Allocate implements driver.Allocator.
func (d *device) Allocate(size int) (*driver.Block, error) {
	block := &driver.Block{Size: size}
	err := d.inContext(func() error {
		address, err := cu.MemAlloc(int64(size))
		block.Address = uint64(address)
		return failure("allocating", err)
	})
	if err != nil {
		return nil, err
	}
	return block, nil
}

// Release implements driver.Allocator. It fails only in a broken context, which the next primitive reports.
func (d *device) Release(block *driver.Block) {
	_ = d.inContext(func() error {
		// Queued work may still use the block.
		return errors.Join(cu.Synchronize(), cu.MemFree(cu.DevicePtr(block.Address)))
	})
}

func (d *device) Upload(dst *driver.Block, offset int, src []byte) error {
	return d.run(func(j *job) {
		to := cu.DevicePtr(dst.Address + uint64(offset))
		j.fail(failure("uploading", cu.MemcpyHtoD(to, unsafe.Pointer(unsafe.SliceData(src)), int64(len(src)))))
	})
}

func (d *device) Download(dst []byte, src *driver.Block, offset int) error {
	return d.run(func(j *job) { copyToHost(j, dst, src.Address+uint64(offset)) })
}

// download returns the entries of the contiguous m, which are zeros after an error.
func download[T float64 | int32](j *job, m driver.Matrix) []T {
	values := make([]T, m.Batch*m.Rows*m.Cols)
	copyToHost(j, values, address(m))
	return values
}

func copyToHost[T byte | float64 | int32](j *job, dst []T, from uint64) {
	if j.err == nil {
		size := int64(len(dst)) * int64(unsafe.Sizeof(T(0)))
		j.fail(failure("computing or downloading", cu.MemcpyDtoH(unsafe.Pointer(unsafe.SliceData(dst)), cu.DevicePtr(from), size)))
	}
}
