package kernels

import "golang.org/x/sys/cpu"

// available returns the sets that this CPU can run, the widest first.
func available() []instructionSet {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	narrow := portable
	narrow.name = "AVX2"
	narrow.normals = normalsAVX2
	narrow.useAVX2()
	if !cpu.X86.HasAVX512F || !cpu.X86.HasAVX512DQ || !cpu.X86.HasAVX512VL || !cpu.X86.HasBMI2 {
		return []instructionSet{narrow}
	}
	wide := narrow
	wide.name = "AVX512"
	wide.useAVX512()
	return []instructionSet{wide, narrow}
}
