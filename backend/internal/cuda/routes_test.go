//go:build cuda

package cuda

import (
	"strings"
	"testing"

	"github.com/ridgeless/ridgeless/backend/internal/cuda/nvidia"
	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

func queueWithSolver(major, minor, patch int) *queue {
	return &queue{device: &device{versions: nvidia.Versions{Solver: [3]int{major, minor, patch}}}}
}

func square(n int) driver.Matrix { return driver.Dense(nil, false, 1, n, n) }

func TestOrdersThatOldLibrariesGetWrong(t *testing.T) {
	cuda12, cuda13 := queueWithSolver(11, 7, 5), queueWithSolver(12, 0, 4)
	_, err := cuda12.Eigen(square(32769), driver.Matrix{}, driver.Matrix{})
	if err == nil || !strings.Contains(err.Error(), "at most 32768, not 32769; install the libraries of CUDA 13.0") {
		t.Errorf("Eigen: %v", err)
	}
	_, err = cuda13.Solve(square(46341), square(46341))
	if err == nil || !strings.Contains(err.Error(), "at most 46340, not 46341") {
		t.Errorf("Solve: %v", err)
	}
	if err := queueWithSolver(12, 3, 4).refuseLargeLU(square(46341)); err != nil {
		t.Error(err)
	}
	before, after := cuda12.svdRoutine(square(32769)), cuda13.svdRoutine(square(32769))
	if before != driver.Gesvd || after != driver.GramLevels {
		t.Errorf("the SVD takes %s with CUDA 12 and %s with CUDA 13", before, after)
	}
}
