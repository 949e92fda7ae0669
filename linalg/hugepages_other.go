//go:build !linux

package linalg

import "unsafe"

func askForHugePages(unsafe.Pointer, int) {}
