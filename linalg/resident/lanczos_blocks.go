package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// A Lanczos step ends by making its block orthonormal, and orthogonal to the basis. A CPU sees from the
// norms when one pass is enough. A GPU would wait for the host, so it always takes two.

// keptShare is the least part of its squared norm that a vector may keep in a pass, and need no other.
const keptShare = 1.0 / 4

// nextColumns is nextBlock for a CPU, and the first size rows of the basis. It puts the block after them too.
func (l *lanczos) nextColumns(s *backend.Scope, size int) {
	known, overlaps := l.basis.RowRange(0, size), l.overlaps.RowRange(0, size)
	before := rowValues(s, backend.SumSquares, l.rest.T())
	s.Gemm(1, known, l.rest, 0, overlaps)
	s.Gemm(-1, known.T(), overlaps, 1, l.rest)
	fresh := l.basis.RowRange(size, size+l.width)
	s.Copy(fresh, l.rest.T())
	for j := range l.width {
		l.settleRow(s, size, size+j, before[j])
	}
	s.Copy(l.block.T(), fresh)
}

// settleRow makes row i of the basis a unit vector that is orthogonal to those above it. It has
// had a pass against the rows above first, before which it had the given squared norm.
func (l *lanczos) settleRow(s *backend.Scope, first, i int, before float64) {
	const mostPasses = 6
	row := l.basis.RowRange(i, i+1)
	noise := square(row.Precision().Epsilon() / float64(l.n))
	for range mostPasses {
		if first < i {
			above, overlaps := l.basis.RowRange(first, i), l.overlaps.Block(0, 0, i-first, 1)
			s.Gemm(1, above, row.T(), 0, overlaps)
			s.Gemm(-1, above.T(), overlaps, 1, row.T())
		}
		after := s.Reduce(backend.SumSquares, row)[0]
		switch {
		case after <= noise: // the basis spans an invariant subspace, so the iteration starts afresh
			s.FillNormal(row, restartStream(i), 0, 1)
			after = float64(l.length())
		case after >= keptShare*before:
			s.Affine(row, 1/math.Sqrt(after), row, 0)
			return
		}
		first, before = 0, after
	}
	s.Fill(l.verdict(), 1)
}

func restartStream(row int) backend.Stream {
	stream := probeStream
	stream.Trial = uint32(row)
	return stream
}

// nextBlock removes from rest what lies in the row space of basis, and sets block to
// orthonormal columns that span what is left. It marks the verdict if there are none.
func (l *lanczos) nextBlock(parent *backend.Scope, basis backend.Matrix) {
	s := parent.Nested()
	defer s.Close()
	// Noise below rounding level restarts the iteration if it finds an invariant subspace.
	s.FillNormal(l.block.T(), restartStream(basis.Rows()), 0, 1)
	s.Add(l.rest, 1, l.rest, l.rest.Precision().Epsilon()/math.Sqrt(float64(l.n)), l.block)
	s.Gemm(-1, basis.T(), s.Product(basis, l.rest), 1, l.rest)
	q, r := s.QR(l.rest, true)
	s.Copy(l.block, q)
	s.Gemm(-1, basis.T(), s.Product(basis, l.block), 1, l.block)
	s.Syrk(1, l.block.T(), 0, r)
	s.CholeskyMarking(r, l.verdict())
	s.SolveLower(r, l.block.T())
}

// verdict is not zero once a block has failed.
func (l *lanczos) verdict() backend.Matrix { return l.findings.RowRange(2*l.k, 2*l.k+1) }
