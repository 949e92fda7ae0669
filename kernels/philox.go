package kernels

import (
	"math"
	"math/bits"
)

const (
	philoxMultiplier0, philoxMultiplier1 = 0xD2511F53, 0xCD9E8D57
	philoxKeyStep0, philoxKeyStep1       = 0x9E3779B9, 0xBB67AE85
)

// Philox is the Philox4x32-10 block function of Salmon, Moraes, Dror and Shaw
// (SC 2011). The key's low word comes first.
func Philox(c0, c1, c2, c3 uint32, key uint64) (r0, r1, r2, r3 uint32) {
	k0, k1 := uint32(key), uint32(key>>32)
	for range 10 {
		hi0, lo0 := bits.Mul32(philoxMultiplier0, c0)
		hi1, lo1 := bits.Mul32(philoxMultiplier1, c2)
		c0, c1, c2, c3 = hi1^c1^k0, lo1, hi0^c3^k1, lo0
		k0, k1 = k0+philoxKeyStep0, k1+philoxKeyStep1
	}
	return c0, c1, c2, c3
}

// A Stream is an endless matrix of random draws. Columns 4b … 4b+3 of a row come
// from the Philox block with the counter (b, row, Trial, Role) and the key Seed.
// Stored results depend on these values: they must never change.
type Stream struct {
	Seed        uint64
	Trial, Role uint32
}

// Uniforms returns block b of a row as four draws (x + ½)/2³² in (0, 1).
func (s Stream) Uniforms(row, b uint32) [4]float64 {
	r0, r1, r2, r3 := Philox(b, row, s.Trial, s.Role, s.Seed)
	return [4]float64{unitInterval(r0), unitInterval(r1), unitInterval(r2), unitInterval(r3)}
}

func unitInterval(x uint32) float64 { return (float64(x) + 0.5) / (1 << 32) }

// FillNormal sets the row-major dst to scale times the stream's standard normals,
// starting at row firstRow and column 0. Each pair of uniforms (u, v) gives
// √(−2 ln u)·(cos 2πv, sin 2πv); float32 rounds the float64 value.
func FillNormal[T Float](team *Team, dst Matrix[T], s Stream, firstRow int, scale float64) {
	team.RowRanges(dst.Rows, 2*dst.Cols, func(lo, hi int) {
		scratch := NewScratch[float64](normalsChunk)
		defer scratch.Release()
		doubles, direct := any(dst.Data).([]float64)
		for i := lo; i < hi; i++ {
			for j := 0; j < dst.Cols; j += normalsChunk {
				n := min(normalsChunk, dst.Cols-j)
				if direct && n%normalsGroup == 0 {
					active.normals(doubles[i*dst.RowStride+j:][:n], s, uint32(firstRow+i), uint32(j/4), scale)
					continue
				}
				active.normals(scratch.Data[:roundUp(n, normalsGroup)], s, uint32(firstRow+i), uint32(j/4), scale)
				out := dst.Row(i)[j:][:n]
				for q, v := range scratch.Data[:n] {
					out[q] = T(v)
				}
			}
		}
	})
}

// The normals micro-kernel makes whole groups, and at most a chunk. It does one
// stage at a time over the chunk, so that independent draws overlap in the pipeline.
const (
	normalsGroup = 32
	normalsChunk = 512
)

func normalsPortable(out []float64, s Stream, row, firstBlock uint32, scale float64) {
	var words [normalsChunk]uint32
	for q := 0; q < len(out); q += 4 {
		words[q], words[q+1], words[q+2], words[q+3] = Philox(firstBlock+uint32(q/4), row, s.Trial, s.Role, s.Seed)
	}
	for q := 0; q < len(out); q += 2 {
		out[q] = scale * math.Sqrt(-2*math.Log(unitInterval(words[q])))
	}
	for q := 0; q < len(out); q += 2 {
		sin, cos := sinCosTurn(words[q+1])
		out[q], out[q+1] = out[q]*cos, out[q]*sin
	}
}

// spokes holds the sine and cosine at the middle of each 256th of a turn.
var spokes = func() (table [256]struct{ sin, cos float64 }) {
	for i := range 64 {
		sin, cos := math.Sincos(2 * math.Pi * (float64(i) + 0.5) / 256)
		for quarter := range 4 {
			table[i+64*quarter].sin, table[i+64*quarter].cos = sin, cos
			sin, cos = cos, -sin
		}
	}
	return table
}()

// sinCosTurn returns the sine and cosine of 2π(x + ½)/2³². The angle is within
// π/256 of a spoke, where the Taylor series below are exact to rounding.
func sinCosTurn(x uint32) (sin, cos float64) {
	spoke := spokes[x>>24]
	t := (float64(int32(x&(1<<24-1))) + (0.5 - 1<<23)) * (2 * math.Pi / (1 << 32))
	t2 := t * t
	s := t + t*t2*(-1.0/6+t2*(1.0/120))
	c := t2 * (-0.5 + t2*(1.0/24-t2*(1.0/720))) // cos t − 1
	return spoke.sin + (spoke.sin*c + spoke.cos*s), spoke.cos + (spoke.cos*c - spoke.sin*s)
}
