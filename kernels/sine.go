package kernels

import "math"

const (
	// sineLanes is how many sines the vector kernel takes at once.
	sineLanes = 4
	// sineLimit is the magnitude from which the vector kernel leaves an angle to math.Sin.
	sineLimit = 1 << 28
)

// Sine sets dst = alpha·sin(a + b), entry by entry; dst may be a or b. The sine is
// taken in float64, to within two ulps, and does not depend on an entry's position.
func Sine[T Float](dst []T, alpha float64, a, b []T) {
	a, b = a[:len(dst)], b[:len(dst)]
	if !hasVectorSine {
		sinePortable(dst, alpha, a, b)
		return
	}
	for len(dst) > 0 {
		done := 0
		if wide, ok := any(dst).([]float64); ok {
			done = sineVector(wide, alpha, any(a).([]float64), any(b).([]float64))
		}
		if done == 0 {
			done = sineStaged(dst, alpha, a, b)
		}
		dst, a, b = dst[done:], a[done:], b[done:]
	}
}

func sinePortable[T Float](dst []T, alpha float64, a, b []T) {
	for i := range dst {
		dst[i] = T(alpha * math.Sin(float64(a[i])+float64(b[i])))
	}
}

// sineStaged does a few entries that the vector kernel cannot take where they lie:
// float32, a last partial group, or one with an angle out of range. It returns how many.
func sineStaged[T Float](dst []T, alpha float64, a, b []T) int {
	var angles, sines [16 * sineLanes]float64
	n := min(len(dst), len(angles))
	for i := range n {
		if angle := float64(a[i]) + float64(b[i]); math.Abs(angle) < sineLimit {
			angles[i] = angle
		}
	}
	sineVector(sines[:roundUp(n, sineLanes)], alpha, angles[:], sines[:])
	for i := range n {
		if angles[i] == 0 {
			sines[i] = alpha * math.Sin(float64(a[i])+float64(b[i]))
		}
		dst[i] = T(sines[i])
	}
	return n
}
