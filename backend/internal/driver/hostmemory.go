package driver

import (
	"math"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/pbnjay/memory"
)

// HostMemory returns the machine's memory, or the lower limit of a container or Slurm job.
func HostMemory() int {
	total := memory.TotalMemory()
	if limit, err := memlimit.FromCgroup(); err == nil && limit > 0 {
		total = min(total, limit)
	}
	return int(min(total, math.MaxInt))
}
