// Package cpu is the driver that computes on the host, with package kernels and,
// if the user names one, a LAPACK for large decompositions.
package cpu

import (
	"context"
	"runtime"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// Config is backend.Options with its defaults filled in.
type Config struct {
	Threads       int
	Memory        int // 0 for the machine's
	KeepGonumBLAS bool
	Notify        func(message string)
}

// Device is the CPU.
type Device struct {
	team *kernels.Team
	pool *driver.Pool
	// releaseGonum gives gonum its former BLAS back.
	releaseGonum func()

	system     func() *library // nil if there is none
	systemSize int
}

// idleMemory is how much freed memory is kept for reuse; the rest goes back to the system.
const idleMemory = 384 << 20

// Open returns the CPU driver.
func Open(config Config) *Device {
	if config.Memory == 0 {
		config.Memory = driver.HostMemory()
	}
	if config.Notify == nil {
		config.Notify = func(string) {}
	}
	d := &Device{
		team:       kernels.NewTeam(config.Threads),
		pool:       driver.NewPool(allocator{}, config.Memory, idleMemory),
		systemSize: systemSize,
	}
	d.useSystemLibrary(config.Notify)
	d.releaseGonum = func() {}
	if !config.KeepGonumBLAS {
		d.releaseGonum = useForGonum(d.team)
	}
	return d
}

// Bound returns the device with primitives that stop soon after ctx is done.
func (d *Device) Bound(ctx context.Context) *Device {
	bound := *d
	bound.team = d.team.Until(ctx)
	return &bound
}

var description = runtime.GOOS + "/" + runtime.GOARCH + ", " + kernels.InstructionSet() + " kernels"

// Info implements driver.Driver.
func (d *Device) Info() driver.Info {
	return driver.Info{
		Name:             "cpu",
		Description:      description,
		Threads:          d.team.Size(),
		SharesHostMemory: true,
		FixesSigns:       true,
	}
}

// Pool implements driver.Driver.
func (d *Device) Pool() *driver.Pool { return d.pool }

// Synchronize implements driver.Driver: every primitive has finished when it returns.
func (d *Device) Synchronize() error { return nil }

// Close implements driver.Driver.
func (d *Device) Close() error {
	d.releaseGonum()
	d.pool.Drain()
	return nil
}

// Upload implements driver.Driver.
func (d *Device) Upload(dst *driver.Block, offset int, src []byte) error {
	copy(dst.Host[offset:], src)
	return nil
}

// Download implements driver.Driver.
func (d *Device) Download(dst []byte, src *driver.Block, offset int) error {
	copy(dst, src.Host[offset:])
	return nil
}
