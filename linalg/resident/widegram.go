package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// A Gram matrix holds half of its arithmetic's digits. So one in float64 gives the singular values
// of float32 data to within the data's own rounding, whatever their condition number.

// valuesByWideGram returns the descending singular values of each tall float32 member, in one list.
func valuesByWideGram(parent *backend.Scope, tall backend.Matrix) (values []float64, failed []bool) {
	s := parent.Nested()
	defer s.Close()
	gram := s.New(backend.Float64, tall.Batch(), tall.Cols(), tall.Cols())
	formWideGram(s, gram, tall)
	w, _, failed := wholeEigen(s, gram, false)
	values = s.Values(w)
	for i, square := range values {
		values[i] = math.Sqrt(max(square, 0))
	}
	return values, failed
}

// longestWideSum is the length from which the errors of one sum could outgrow the square of that rounding.
const longestWideSum = 1 << 13

// formWideGram sets the lower triangle of gram to TᵀT, summed by halves.
func formWideGram(parent *backend.Scope, gram, tall backend.Matrix) {
	if parent.FusesThinGram(tall) {
		parent.ThinGram(gram, tall)
		return
	}
	s := parent.Nested()
	defer s.Close()
	rows := tall.Rows()
	if rows <= longestWideSum {
		s.Syrk(1, widenInLayout(s, tall).T(), 0, gram)
		return
	}
	formWideGram(s, gram, tall.RowRange(0, rows/2))
	rest := s.Like(gram)
	formWideGram(s, rest, tall.RowRange(rows/2, rows))
	s.Add(gram, 1, gram, 1, rest)
}

// startsWithWideGram reports whether a's float32 members are so thin that no other way to their values is much quicker.
func startsWithWideGram(s *backend.Scope, a backend.Matrix, o Options) bool {
	const mostValues, fewestRows = 24, 512
	tall := tallView(a)
	return tall.Cols() <= mostValues && tall.Rows() >= fewestRows && o.Route == Auto && s.FusesThinGram(tall)
}

func tallView(a backend.Matrix) backend.Matrix {
	if a.Rows() < a.Cols() {
		return a.T()
	}
	return a
}

// thinValues is [ThinSVD] without vectors, for such members. Their squares need no scaling in float64.
// Where a fused SVD costs little more, it takes the members whose least value would lose digits by squaring.
func (f triplets) thinValues(s *backend.Scope, a backend.Matrix, o Options) []Report {
	const mostCondition = 1e4
	n, fuses := min(a.Rows(), a.Cols()), s.FusesSVD(a)
	values, failed := valuesByWideGram(s, tallView(a))
	s.Upload(f.sigma, backend.HostOf(values, a.Batch(), 1, n))
	reports := make([]Report, len(failed))
	var others selection
	for i := range reports {
		own := piece(values, i, n)
		reports[i] = o.truncate(a, backend.Float64, own)
		reports[i].Route = Cholesky
		losesDigits := fuses && own[0] > mostCondition*own[n-1]
		if failed[i] || !(own[0] <= math.MaxFloat32) || losesDigits {
			others.runs = extend(others.runs, i)
		}
	}
	if fuses {
		f.redo(s, others, a, o, reports, triplets.fusedSVD)
	} else {
		f.redo(s, others, a, o, reports, triplets.byRoutes)
	}
	return unlessFailed(s, reports)
}

// byWideGram finds the values alone.
func (d decomposition) byWideGram(s *backend.Scope) {
	values, failed := valuesByWideGram(s, d.tall)
	s.Upload(d.sigma, backend.HostOf(values, len(d.members), 1, d.sigma.Cols()))
	d.record(Cholesky, failed)
	for _, m := range d.members {
		m.widened = m.solved
	}
}
