//go:build amd64 || arm64

package kernels

//go:noescape
func tile64(k int, a *float64, aRowStride, aColStride int, b, c *float64, cStride int, alpha, beta float64, next *float64)

//go:noescape
func tile32(k int, a *float32, aRowStride, aColStride int, b, c *float32, cStride int, alpha, beta float32, next *float32)

//go:noescape
func dot64(x, y []float64) float64

//go:noescape
func dot32(x, y []float32) float32

//go:noescape
func axpy64(alpha float64, x, y []float64)

//go:noescape
func axpy32(alpha float32, x, y []float32)

//go:noescape
func rotate64(n int, cs, strip *float64)

//go:noescape
func dot4(n int, a *float64, stride int, x *float64) (s0, s1, s2, s3 float64)

//go:noescape
func axpy4(n int, a *float64, stride int, y *float64, c0, c1, c2, c3 float64)

//go:noescape
func dotAxpy4(n int, a *float64, stride int, x, y *float64, c0, c1, c2, c3 float64) (s0, s1, s2, s3 float64)
