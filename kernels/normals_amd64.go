package kernels

import "math"

func normalsAVX2(out []float64, s Stream, row, firstBlock uint32, scale float64) {
	normalsFromTable(out, s, row, firstBlock, scale, &normalConstants)
}

//go:noescape
func normalsFromTable(out []float64, s Stream, row, firstBlock uint32, scale float64, table *normalTable)

// normalTable holds the constants of normalsAVX2, each in all four lanes.
type normalTable struct {
	multipliers, keySteps                                     [2][4]uint64
	blockOffsets, four, exponentField                         [4]uint64
	wordBase, wordOrigin, rootHalf, one, rounder, exponentSum [4]float64
	minusTwoLn2, quarterTurns, quarterTurn, sign              [4]float64
	// Taylor coefficients in x², of −2·ln((1+x)/(1−x))/x, sin(x)/x and cos(x).
	log      [11][4]float64
	sin, cos [9][4]float64
}

func splat[E any](v E) [4]E { return [4]E{v, v, v, v} }

var normalConstants = func() normalTable {
	t := normalTable{
		multipliers:   [2][4]uint64{splat[uint64](philoxMultiplier0), splat[uint64](philoxMultiplier1)},
		keySteps:      [2][4]uint64{splat[uint64](philoxKeyStep0), splat[uint64](philoxKeyStep1)},
		blockOffsets:  [4]uint64{0, 1, 2, 3},
		four:          splat[uint64](4),
		exponentField: splat[uint64](0xFFF << 52),
		wordBase:      splat(0x1p20), // its last bit is worth 2⁻³²
		wordOrigin:    splat(0x1p20 - 0x1p-33),
		rootHalf:      splat(1 / math.Sqrt2),
		one:           splat(1.0),
		rounder:       splat(0x1p52), // its last bit is worth 1
		exponentSum:   splat(0x1p52 + 1023),
		minusTwoLn2:   splat(-2 * math.Ln2),
		quarterTurns:  splat(4.0),
		quarterTurn:   splat(math.Pi / 2),
		sign:          splat(math.Copysign(0, -1)),
	}
	for i := range t.log {
		t.log[i] = splat(-4 / float64(2*i+1))
	}
	factorial := 1.0 // (−1)ⁱ·(2i)!
	for i := range t.sin {
		t.cos[i], t.sin[i] = splat(1/factorial), splat(1/(factorial*float64(2*i+1)))
		factorial *= -float64((2*i + 1) * (2*i + 2))
	}
	return t
}()
