//go:build !amd64

package kernels

const hasVectorSine = false

func sineVector([]float64, float64, []float64, []float64) int { return 0 }
