package main

const packParameters = "panels, rows int, src *T, srcStride int, dst *T, panelStride int"

// packKernels returns those that cut a row-major block into panels, as wide as a tile is high or wide.
func packKernels(set instructionSet) []kernel {
	return []kernel{
		{"packNarrow", packParameters, "", func(k *builder) { pack(k, tileRows*k.elementBytes) }},
		{"packWide", packParameters, "", func(k *builder) { pack(k, set.tileLines*lineBytes) }},
	}
}

// pack prefetches eight rows ahead, which is the next band that a packing loop takes.
func pack(k *builder, rowBytes int) {
	top, srcStride := k.integer("src"), k.stride("srcStride")
	panel, panelStride := k.integer("dst"), k.stride("panelStride")
	k.countDown(k.integer("panels"), 1, func() {
		src, dst := k.clone(top), k.clone(panel)
		k.countDown(k.integer("rows"), 1, func() {
			for offset := 0; offset < rowBytes; offset += lineBytes {
				k.prefetchFar(strides(src, 8, srcStride).plus(offset))
			}
			for offset, size := 0, k.vectorBytes; offset < rowBytes; offset += size {
				for size > rowBytes-offset {
					size /= 2
				}
				k.copyBytes(at(dst).plus(offset), at(src).plus(offset), size)
			}
			k.step(src, srcStride)
			k.skip(dst, rowBytes)
		})
		k.skip(top, rowBytes)
		k.step(panel, panelStride)
	})
}
