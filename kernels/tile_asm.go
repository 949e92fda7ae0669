//go:build amd64 || arm64

package kernels

//go:noescape
func tile64(k int, a *float64, aRowStride, aColStride int, b, c *float64, cStride int, alpha, beta float64, next *float64)

//go:noescape
func tile32(k int, a *float32, aRowStride, aColStride int, b, c *float32, cStride int, alpha, beta float32, next *float32)
