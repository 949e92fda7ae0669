//go:build !cuda

package cuda

import (
	"errors"
	"os"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

var errNotBuilt = errors.New("this build has no CUDA; on Linux, `make cuda` builds one that has")

// Expected reports whether a user would expect a GPU to be used: here, whether
// the machine has an NVIDIA driver.
func Expected() bool {
	_, err := os.Stat("/dev/nvidiactl")
	return err == nil
}

// Count returns the number of GPUs.
func Count() (int, error) { return 0, errNotBuilt }

// Open opens one GPU.
func Open(int, Config) (driver.Driver, error) { return nil, errNotBuilt }
