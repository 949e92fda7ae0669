// Package cuda holds the GPU kernels. After changing kernels.cu, run `make cuda-ptx`.
package cuda

import _ "embed" // for PTX

// PTX is kernels.cu compiled by NVRTC 12.1. Drivers for CUDA 12.1 and later load it.
//
//go:embed kernels.ptx
var PTX string
