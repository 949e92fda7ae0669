package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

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
