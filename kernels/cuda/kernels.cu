// The GPU's kernels. None uses atomics, so results do not depend on the order of threads.
// The test double runs these same files as host C++.
#include "entries.cuh"
#include "frame.cuh"
#include "householder.cuh"
#include "jacobi.cuh"
#include "norms.cuh"
#include "panel.cuh"
#include "ridge.cuh"
#include "ridge_tiny.cuh"
#include "substitute.cuh"
