package resident

import "github.com/ridgeless/ridgeless/backend"

// splitBySample sets aside the members on which an attempt in float32 would be much work wasted.
func (r fusedRidge) splitBySample(parent *backend.Scope) (promising, doubtful selection) {
	// A corner of independent entries has a κ near 2. One that is wrongly set aside costs little.
	const leastShort, cornerLimit = 24, 3.5
	long, short := max(r.a.Rows(), r.a.Cols()), min(r.a.Rows(), r.a.Cols())
	if !r.narrow() || short < leastShort {
		return promising, doubtful
	}
	s := parent.Nested()
	defer s.Close()
	few, many := short/4, min(long, short+32)
	corner := r.a.Block(0, 0, many, few)
	if !r.tall() {
		corner = r.a.Block(0, 0, few, many)
	}
	unused := s.New(backend.Float32, corner.Batch(), corner.Cols(), 1)
	estimateOnly := backend.RidgePlan{Lambda: r.lambda * float64(many) / float64(long)}
	for i, e := range s.FusedRidge(unused, corner, r.b.Block(0, 0, corner.Rows(), 1), backend.Float32, estimateOnly) {
		if e.Largest <= cornerLimit*e.Smallest {
			promising.runs = extend(promising.runs, i)
		} else {
			doubtful.runs = extend(doubtful.runs, i)
		}
	}
	return promising, doubtful
}

// inFloat64 returns a solver of the chosen members in the wider arithmetic.
func (r fusedRidge) inFloat64(chosen selection) func(*backend.Scope) (backend.Matrix, []Report) {
	return func(s *backend.Scope) (backend.Matrix, []Report) {
		part := r.gather(s, chosen)
		part.arithmetic.precision = backend.Float64
		return part.solve(s)
	}
}
