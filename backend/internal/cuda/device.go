//go:build cuda

package cuda

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"gorgonia.org/cu"

	"github.com/ridgeless/ridgeless/backend/internal/cuda/nvidia"
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// device is one GPU, on its primary context.
type device struct {
	info        driver.Info
	versions    nvidia.Versions
	notify      func(message string)
	context     cu.CUContext
	release     func() error // of the context
	pool        *driver.Pool
	team        *kernels.Team // of the host
	kernels     kernelSet
	sharedBytes int // the most shared memory that a block of threads may have
	mostStreams int

	open   sync.RWMutex // is read-locked by each job, so that Close waits for them
	closed atomic.Bool

	// streamMutex guards what follows. An entry of streams is set once, before any history names it.
	streamMutex sync.Mutex
	streams     [slots]*stream
	streamCount int
	idleLanes   []lane
	laneTotal   int
	crowded     bool           // a stream could not be made, so no more are tried
	cleanups    []func() error // to run in reverse, inside the context

	refusalNotice sync.Once
}

func (d *device) onClose(cleanup func() error) { d.cleanups = append(d.cleanups, cleanup) }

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
	d.team = kernels.NewTeam(config.Threads)
	d.info = driver.Info{Name: fmt.Sprintf("cuda:%d", index), Libraries: versions.Strings(), Threads: config.Threads}
	if d.mostStreams, d.info.Queues, err = streamSetting(); err != nil {
		return nil, err
	}
	if d.info.Description, err = describe(gpu); err != nil {
		return nil, failure("describing the device", err)
	}
	d.info.FavoursFloat64 = nvidia.FavoursFloat64(gpu)
	if d.context, err = gpu.RetainPrimaryCtx(); err != nil {
		return nil, failure("making a context", err)
	}
	err = d.inContext(func() error { return d.start(gpu) })
	if err == nil && config.SelfTest != nil {
		err = config.SelfTest(d)
	}
	if err == nil {
		err = d.inContext(func() error { return d.limitMemory(config.Memory) })
	}
	if err != nil {
		_ = d.Close() // the first error is the one to report
		return nil, err
	}
	return d, nil
}

// streamSetting returns the most streams that queues may use, and how many queues to keep
// busy. With one stream there are no lanes either.
func streamSetting() (streams, queues int, err error) {
	const variable = "RIDGELESS_CUDA_STREAMS"
	text := strings.TrimSpace(os.Getenv(variable))
	if text == "" {
		return streamLimit, usefulQueues, nil
	}
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 || count > streamLimit {
		return 0, 0, fmt.Errorf("%s is %q; set it to a number from 1 to %d, or unset it", variable, text, streamLimit)
	}
	return count, count, nil
}

func describe(gpu cu.Device) (string, error) {
	name, nameErr := gpu.Name()
	memory, memoryErr := gpu.TotalMem()
	major, majorErr := gpu.Attribute(cu.ComputeCapabilityMajor)
	minor, minorErr := gpu.Attribute(cu.ComputeCapabilityMinor)
	return fmt.Sprintf("%s, %s, compute capability %d.%d", name, humanize.IBytes(uint64(memory)), major, minor),
		errors.Join(nameErr, memoryErr, majorErr, minorErr)
}

func (d *device) start(gpu cu.Device) (err error) {
	if err = d.loadKernels(gpu); err != nil {
		return err
	}
	memory := &stream{slot: memorySlot}
	if memory.track, err = d.newTrack(); err != nil {
		d.mostStreams, d.info.Queues = 1, 1
		memory.track, err = d.newTrack()
	}
	if err != nil {
		return err
	}
	d.streams[memorySlot] = memory
	var allocator driver.Allocator = blockingAllocator{d}
	if nvidia.AllocatesOnStreams(gpu) {
		allocator = orderedAllocator{d}
	}
	d.pool = driver.NewPool(allocator, math.MaxInt, math.MaxInt)
	if err = d.addStream(); err != nil {
		return err
	}
	return d.probe()
}

// probe squares a number, because libraries load on GPUs that they have no code for.
func (d *device) probe() error {
	q := &queue{device: d, ctx: context.Background()}
	defer q.Retire()
	return q.run(func(j *job) {
		x, square := j.rowMajor(false, 1, 1, 1), j.rowMajor(false, 1, 1, 1)
		j.fill(x, kernels.Whole, 3)
		j.gemm(1, x, x, 0, square)
		if got := j.values(square)[0]; got != 9 {
			j.fail(fmt.Errorf("the GPU computed 3×3 as %v", got))
		}
	})
}

func (d *device) limitMemory(wanted int) error {
	free, _, err := cu.MemInfo()
	if err != nil {
		return failure("measuring memory", err)
	}
	// The libraries load code and make buffers of their own as they are used.
	limit := int(free - min(free/4, 2<<30))
	if wanted > 0 {
		limit = min(limit, wanted)
	}
	d.pool.Restart(limit)
	return nil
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

func (d *device) Team() *kernels.Team { return d.team }

func (d *device) Pool() *driver.Pool { return d.pool }

func (d *device) Close() error {
	d.open.Lock()
	defer d.open.Unlock()
	if d.closed.Load() {
		return nil
	}
	if d.pool != nil {
		d.pool.Drain()
	}
	d.streamMutex.Lock()
	defer d.streamMutex.Unlock()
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
