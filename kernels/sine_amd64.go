package kernels

import "golang.org/x/sys/cpu"

var hasVectorSine = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// sineVector is Sine on whole groups of sineLanes. It stops before the first group
// with an angle that is not below sineLimit, and returns the entries done.
//
//go:noescape
func sineVector(dst []float64, alpha float64, a, b []float64) int
