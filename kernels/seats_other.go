//go:build !linux

package kernels

// Elsewhere the system places the threads.
type seats struct{}

func newSeats() *seats { return nil }

func (*seats) take() {}

func yieldCPU() {}
