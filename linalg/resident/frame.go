package resident

import (
	"slices"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/kernels"
)

// A frame turns a regression with weights and an intercept into a plain one, in float64.
//
// Rows are multiplied by √w. The intercept then fits whatever lies along q = √w/|√w|,
// so the reflection P = I − v·vᵀ/v_last, with v = q + e_last, turns q into the last
// row, and that row is left out. Unlike centring alone, this leaves no null direction behind.
type frame struct {
	roots backend.Matrix // the column √w; absent without weights
	// The rest are absent without an intercept.
	axes         backend.Matrix // the columns q and v/v_last
	norm         backend.Matrix // |√w|
	meanA, meanB backend.Matrix // rows of weighted means
	// picker is a row that picks a sample of positive weight, unless the first sample serves.
	picker backend.Matrix
}

func newFrame(s *backend.Scope, members []*member, o Options, rows int) frame {
	f := frame{roots: rootsOfWeights(s, members, o, rows)}
	if o.Weights.Batch() <= 1 {
		members = members[:1]
	}
	if o.Intercept {
		f.norm = scalars(s, backend.Float64, members, func(m *member) float64 { return m.weights.norm })
		f.axes = perMember(s, backend.Float64, members, 2, rows, func(i int, axes []float64) {
			w, q, v := members[i].weights, axes[:rows], axes[rows:]
			last := 1 + w.root(rows-1)/w.norm
			for j := range rows {
				q[j] = w.root(j) / w.norm
				v[j] = q[j] / last
			}
			v[rows-1] = 1
		}).T()
		f.picker = pickLiveSample(s, members, rows)
	}
	return f
}

func pickLiveSample(s *backend.Scope, members []*member, rows int) backend.Matrix {
	if !slices.ContainsFunc(members, func(m *member) bool { return m.weights.root(0) == 0 }) {
		return backend.Matrix{}
	}
	return perMember(s, backend.Float64, members, 1, rows, func(i int, picker []float64) {
		first := slices.IndexFunc(members[i].weights.roots, func(root float64) bool { return root > 0 })
		picker[max(first, 0)] = 1
	})
}

// rootsOfWeights returns the columns √w: one for each member, one for all, or none.
func rootsOfWeights(s *backend.Scope, members []*member, o Options, rows int) backend.Matrix {
	if !present(o.Weights) {
		return backend.Matrix{}
	}
	if o.Weights.Batch() == 1 {
		return rowOf(s, members[0].weights.roots).T()
	}
	return perMember(s, backend.Float64, members, 1, rows, func(i int, roots []float64) {
		copy(roots, members[i].weights.roots)
	}).T()
}

func (f frame) gather(s *backend.Scope, chosen selection) frame {
	return frame{
		roots:  chosen.gather(s, f.roots),
		axes:   chosen.gather(s, f.axes),
		norm:   chosen.gather(s, f.norm),
		meanA:  chosen.gather(s, f.meanA),
		meanB:  chosen.gather(s, f.meanB),
		picker: chosen.gather(s, f.picker),
	}
}

// axis returns q.
func (f frame) axis() backend.Matrix { return f.axes.ColRange(0, 1) }

// enter returns the samples m in the frame, and with an intercept their weighted means.
func (f frame) enter(s *backend.Scope, m backend.Matrix) (entered, mean backend.Matrix) {
	if !present(f.roots) && !present(f.axes) {
		return m, mean
	}
	return f.enterInto(s, s.New(backend.Float64, max(m.Batch(), f.roots.Batch()), m.Rows(), m.Cols()), m)
}

// enterInto is enter into room for all the rows of m. A float32 m is widened, even by an empty frame.
func (f frame) enterInto(s *backend.Scope, room, m backend.Matrix) (entered, mean backend.Matrix) {
	entered = room
	if m.Precision() != room.Precision() {
		s.Copy(room, m)
		m = room
	}
	if !present(f.axes) {
		if present(f.roots) {
			s.Multiply(entered, m, f.roots)
		}
		return entered, mean
	}
	// Subtracting the means first removes a large offset without error. The
	// reflection then removes what their own rounding left.
	shares := s.Like(f.axis().T())
	s.Multiply(shares, f.axis().T(), f.axis().T())
	mean = s.Product(shares, m)
	sample := m.RowRange(0, 1)
	if present(f.picker) {
		sample = s.Product(f.picker, m)
	}
	snapMeans(s, mean, sample)
	s.Add(entered, 1, m, -1, mean)
	if present(f.roots) {
		s.Multiply(entered, entered, f.roots)
	}
	along := s.Product(f.axes.T(), entered)
	drift, reflected := along.RowRange(0, 1), along.RowRange(1, 2)
	s.Divide(drift, drift, f.norm)
	s.Add(mean, 1, mean, 1, drift)
	kept := max(m.Rows()-1, 1) // a single sample leaves a row of zeros
	entered = entered.RowRange(0, kept)
	if present(f.roots) {
		s.Gemm(-1, f.axis().RowRange(0, kept), reflected, 1, entered)
	} else { // q is constant
		s.Multiply(reflected, reflected, f.axis().RowRange(0, 1))
		s.Add(entered, 1, entered, -1, reflected)
	}
	s.Free(shares, along)
	return entered, mean
}

// snapMeans is [kernels.SnapMeans] for a batch.
func snapMeans(s *backend.Scope, means, sample backend.Matrix) {
	values, entries := s.Values(means), s.Values(sample)
	for i := range means.Batch() {
		kernels.SnapMeans(piece(values, i, means.Cols()), piece(entries, i%sample.Batch(), means.Cols()), 1)
	}
	s.Upload(means, backend.HostOf(values, means.Batch(), 1, means.Cols()))
}

// lift returns P·[y; 0], which has a row for each sample again.
func (f frame) lift(s *backend.Scope, y backend.Matrix) backend.Matrix {
	if !present(f.axes) {
		return y
	}
	rows := f.axes.Rows()
	lifted := s.New(backend.Float64, y.Batch(), rows, y.Cols())
	s.Fill(lifted.RowRange(rows-1, rows), 0)
	s.Copy(lifted.RowRange(0, y.Rows()), y)
	along := s.Product(f.axis().T(), lifted)
	s.Gemm(-1, f.axes.ColRange(1, 2), along, 1, lifted)
	s.Free(along)
	return lifted
}

// leave turns a kernel's coefficients in the frame into those of the samples. It may overwrite y.
func (f frame) leave(s *backend.Scope, y backend.Matrix) backend.Matrix {
	y = f.lift(s, y)
	if present(f.roots) {
		s.Multiply(y, y, f.roots)
	}
	return y
}
