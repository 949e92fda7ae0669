//go:build !amd64 && !arm64

package kernels

func detect() instructionSet { return portable }
