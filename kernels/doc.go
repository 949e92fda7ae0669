// Package kernels holds the hot loops: a packed GEMM with assembly
// micro-kernels, the factorisations built on it, and the random generator.
//
// Shapes are the caller's to check. The package carries no compatibility
// promise: use packages linalg and backend.
package kernels
