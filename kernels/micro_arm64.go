package kernels

import "golang.org/x/sys/cpu"

func detect() instructionSet {
	set := portable
	if cpu.ARM64.HasASIMD {
		set.name, set.f64.tile, set.f32.tile = "NEON", tile64, tile32
	}
	return set
}
