// Package cuda is the driver that computes on an NVIDIA GPU. It needs the build
// tag cuda; without it, [Count] and [Open] say so.
//
// Work is queued on the context's default stream, so it takes effect in order and
// a pooled block may be reused as soon as its last use is queued. docs/gpu.md
// lists the routines and their limits.
package cuda

// Config is backend.Options with its defaults filled in.
type Config struct {
	Threads int
	Memory  int // 0 for what is free on the device
	Notify  func(message string)
}
