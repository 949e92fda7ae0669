package kernels

import (
	"math"
	"testing"
)

// The known answers that Random123 publishes for Philox4x32-10.
func TestPhiloxVectors(t *testing.T) {
	for _, v := range []struct {
		counter, want [4]uint32
		key           uint64
	}{
		{[4]uint32{}, [4]uint32{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}, 0},
		{[4]uint32{1<<32 - 1, 1<<32 - 1, 1<<32 - 1, 1<<32 - 1}, [4]uint32{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}, 1<<64 - 1},
		{[4]uint32{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, [4]uint32{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}, 0x299f31d0_a4093822},
	} {
		var got [4]uint32
		if got[0], got[1], got[2], got[3] = Philox(v.counter[0], v.counter[1], v.counter[2], v.counter[3], v.key); got != v.want {
			t.Errorf("Philox(%x, %x) = %x, want %x", v.counter, v.key, got, v.want)
		}
	}
}

var testStream = Stream{Seed: 0x8badf00d_12345678, Trial: 1<<32 - 5, Role: 3}

func normalsOf[T Float](team *Team, rows, cols, firstRow int) Matrix[T] {
	m := guarded[T](rows, cols, false, identity)
	FillNormal(team, m, testStream, firstRow, 1)
	return m
}

func TestNormalsAreBoxMuller(t *testing.T) {
	withEachSet(t, func(t *testing.T) {
		m := normalsOf[float64](NewTeam(2), 300, 1100, 7)
		var moments [5]float64
		for i := range m.Rows {
			for j := 0; j < m.Cols; j += 2 {
				uniforms := testStream.Uniforms(uint32(7+i), uint32(j/4))
				radius := math.Sqrt(-2 * math.Log(uniforms[j%4]))
				sin, cos := math.Sincos(2 * math.Pi * math.Remainder(uniforms[j%4+1], 1))
				if x, y := m.get(i, j), m.get(i, j+1); !(math.Hypot(x-radius*cos, y-radius*sin) <= 4*epsilon*radius) {
					t.Fatalf("the pair at (%d, %d) is (%v, %v), not (%v, %v)", i, j, x, y, radius*cos, radius*sin)
				}
			}
			for _, x := range m.Row(i) {
				moments[1], moments[2], moments[3], moments[4] = moments[1]+x, moments[2]+x*x, moments[3]+x*x*x, moments[4]+x*x*x*x
			}
		}
		n := float64(m.Rows * m.Cols)
		for power, want := range map[int]struct{ mean, variance float64 }{1: {0, 1}, 2: {1, 2}, 3: {0, 15}, 4: {3, 96}} {
			if got := moments[power] / n; math.Abs(got-want.mean) > 4*math.Sqrt(want.variance/n) {
				t.Errorf("moment %d is %v, not %v", power, got, want.mean)
			}
		}
	})
}

func TestNormalsDoNotDependOnTheView(t *testing.T) {
	withEachSet(t, func(t *testing.T) {
		whole := normalsOf[float64](NewTeam(3), 40, 1100, 0)
		for _, cols := range []int{1, 2, 3, 31, 32, 33, 511, 512, 513, 1024} {
			expectNear(t, "a block", normalsOf[float64](nil, 5, cols, 30), whole.from(30, 0).get, 0)
			expectNear(t, "float32", normalsOf[float32](nil, 5, cols, 0), func(i, j int) float64 { return float64(float32(whole.get(i, j))) }, 0)
		}
	})
}
