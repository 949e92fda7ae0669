package backend

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"

	"github.com/ridgeless/ridgeless/backend/internal/cpu"
	"github.com/ridgeless/ridgeless/backend/internal/cuda"
	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

// Options configure a backend. The zero value uses the whole machine.
type Options struct {
	// Threads bounds the host threads; 0 means GOMAXPROCS.
	Threads int
	// Memory bounds the device memory in bytes; 0 means all there is.
	Memory int
	// KeepGonumBLAS stops the CPU backend from calling blas64.Use. By default it
	// does, so that gonum's LAPACK, and every other user of gonum in the process,
	// runs on this module's kernels.
	KeepGonumBLAS bool
	// Notify, if set, receives one-line notices, such as why "auto" chose the CPU.
	Notify func(message string)
	// SkipSelfTest opens a GPU without first comparing its main primitives with known answers.
	SkipSelfTest bool
}

// maxExtraThreads bounds the threads where more are asked for than there are CPUs.
const maxExtraThreads = 256

// HostMemory returns the bytes that this process may use: the machine's memory, or the
// lower limit of its container, Slurm job or ulimit.
func HostMemory() int { return driver.HostMemory() }

func (o Options) withDefaults() (Options, error) {
	if o.Threads < 0 || o.Memory < 0 {
		return o, errors.New("threads and memory cannot be negative; use 0 for the whole machine")
	}
	if o.Threads == 0 {
		o.Threads = runtime.GOMAXPROCS(0)
	}
	if o.Notify == nil {
		o.Notify = func(string) {}
	}
	if most := max(runtime.NumCPU(), maxExtraThreads); o.Threads > most {
		o.Notify(fmt.Sprintf("using %d threads, not %d: this machine has %d CPUs", most, o.Threads, runtime.NumCPU()))
		o.Threads = most
	}
	return o, nil
}

// Open opens "cpu", "cuda", "cuda:I" or "auto". "auto" takes the first GPU that
// works and otherwise the CPU; "cuda" fails rather than fall back. A GPU works if
// it passes a short self-test.
func Open(name string, options Options) (*Backend, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	switch name {
	case "cpu":
		return openCPU(options), nil
	case "cuda":
		return openFirstGPU(options)
	case "auto":
		b, err := openFirstGPU(options)
		if err == nil {
			return b, nil
		}
		if cuda.Expected() {
			options.Notify("using the CPU: " + err.Error())
		}
		return openCPU(options), nil
	}
	digits, isGPU := strings.CutPrefix(name, "cuda:")
	index, err := strconv.ParseUint(digits, 10, 31)
	if !isGPU || err != nil {
		return nil, fmt.Errorf("unknown backend %q: use auto, cpu, cuda or cuda:I", name)
	}
	count, err := cuda.Count()
	if err != nil {
		return nil, err
	}
	if int(index) >= count {
		return nil, fmt.Errorf("there is no %s: the last GPU is cuda:%d", name, count-1)
	}
	return openGPU(int(index), options)
}

func newBackend(device driver.Driver) *Backend {
	info := device.Info()
	return &Backend{
		driver: device, shared: info.SharesHostMemory, fixesSigns: info.FixesSigns, queues: max(info.Queues, 1),
		favoursFloat64: info.FavoursFloat64,
	}
}

func openCPU(options Options) *Backend {
	return newBackend(cpu.Open(cpu.Config{
		Threads: options.Threads, Memory: options.Memory, KeepGonumBLAS: options.KeepGonumBLAS, Notify: options.Notify,
	}))
}

func openGPU(index int, options Options) (*Backend, error) {
	config := cuda.Config{Threads: options.Threads, Memory: options.Memory, Notify: options.Notify}
	if !options.SkipSelfTest {
		config.SelfTest = selfTest
	}
	device, err := cuda.Open(index, config)
	if err != nil {
		const remedy = "check nvidia-smi for its health and for other programs on it, " +
			"and run `ridgeless devices --check`"
		return nil, fmt.Errorf("cuda:%d did not start (%w); %s", index, err, remedy)
	}
	return newBackend(device), nil
}

// openFirstGPU returns the first GPU that works, or the first error.
func openFirstGPU(options Options) (*Backend, error) {
	count, firstErr := cuda.Count()
	for index := range count {
		b, err := openGPU(index, options)
		if err == nil {
			if firstErr != nil {
				options.Notify(fmt.Sprintf("using cuda:%d: %v", index, firstErr))
			}
			return b, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, firstErr
}
