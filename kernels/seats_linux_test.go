package kernels

import (
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

func allowedCPUs(t *testing.T) (allowed unix.CPUSet) {
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		t.Fatal(err)
	}
	return allowed
}

func TestAThreadTakesTheFreeSeatAndKeepsItsAffinity(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	allowed := allowedCPUs(t)
	for free := range min(runtime.NumCPU(), 4) {
		s := seats{taken: allowed}
		s.taken.Clear(free)
		s.take()
		if allowed.IsSet(free) && s.taken != allowed {
			t.Errorf("CPU %d was left free", free)
		}
		s.take() // with none free
		if after := allowedCPUs(t); after != allowed {
			t.Fatalf("%d CPUs were allowed, and now %d are", allowed.Count(), after.Count())
		}
	}
}
