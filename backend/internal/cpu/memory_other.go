//go:build !unix

package cpu

func mapBytes(size int) ([]byte, error) { return heapBytes(size), nil }

func unmapBytes([]byte) {}
