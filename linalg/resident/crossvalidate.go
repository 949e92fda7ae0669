package resident

import (
	"context"

	"github.com/ridgeless/ridgeless/backend"
)

// With the hat matrix H, leaving out row i gives the error ((I − H)·B)ᵢ / (I − H)ᵢᵢ.
// Every basis writes a multiple of I − H as ω·P + left·diag(g)·leftᵀ:
//
//	basis             P                  g              ω
//	tall Gram         I                  −1/(σ²+λ)      1
//	wide Gram         0                  1/(σ²+λ)
//	singular values   I − left·leftᵀ     c/(σ²+λ)       c/λ
//	kernel            I − left·leftᵀ     c/(d+λ)        c/λ
//
// The multiple cancels in the ratio, which makes λ = 0 an ordinary case. With an
// intercept, left is lifted out of the frame, and I stands for I − q·qᵀ.

// A sampleBasis is a path's left factor with a row for each sample, and the squares of its entries.
type sampleBasis struct{ left, squares backend.Matrix }

func (p path) newSampleBasis(s *backend.Scope) sampleBasis {
	left := p.frame.lift(s, p.left)
	squares := s.Like(left)
	s.Multiply(squares, left, left)
	return sampleBasis{left: left, squares: squares}
}

// A complement is what is needed of P. Both parts are absent if P = 0.
type complement struct {
	image    backend.Matrix // (P·B)ᵀ
	diagonal backend.Matrix // as a row
}

// identityComplement returns the complement for P = I.
func (p path) identityComplement(s *backend.Scope) complement {
	b := p.frame.lift(s, p.b)
	c := complement{
		image:    spread(s, b.T(), len(p.members)),
		diagonal: s.New(b.Precision(), len(p.members), 1, b.Rows()),
	}
	s.Fill(c.diagonal, 1)
	if p.Intercept {
		s.Multiply(c.diagonal, p.frame.axis().T(), p.frame.axis().T())
		s.Affine(c.diagonal, -1, c.diagonal, 1)
	}
	return c
}

// crossValidate records the members' errors, in the units of the scaled B.
func (p path) crossValidate(parent *backend.Scope, scores scoreTable) {
	s := parent.Nested()
	defer s.Close()
	if !present(p.samples.left) {
		p.samples = p.newSampleBasis(s)
	}
	var rest complement
	var refits []heldOut // the rows that the formula cannot serve
	if p.basis != ofWideGram {
		rest = p.identityComplement(s)
	}
	if !p.viaGram() {
		refits = p.projectComplement(s, rest)
	}
	masks := p.newRowMasks(s, refits)
	projections := s.Clone(p.b.Precision(), p.projections.T())
	found, most := p.newDeviceScores(s), p.scoredAtOnce(s)
	for first := 0; first < len(p.lambdas) && s.Err() == nil; first += most {
		t := s.Nested()
		panel := penaltyPanel{first: first, length: min(most, len(p.lambdas)-first), targets: p.b.Cols()}
		residuals, divisors := p.residuals(t, rest, projections, panel)
		p.score(t, found, masks, residuals, divisors, panel)
		t.Close()
	}
	scored := inCallersBatch(p.members)
	scored.download(s, scores.LeaveOneOut, found.leaveOneOut)
	scored.download(s, scores.GCV, found.gcv)
	p.task.refit(s, scores, refits)
}

// residuals returns the multiple of ((I − H)·B)ᵀ, with a row for each pair of
// the panel, and a row with the same multiple of I − H's diagonal for each penalty.
func (p path) residuals(s *backend.Scope, rest complement, projections backend.Matrix, panel penaltyPanel) (
	residuals, divisors backend.Matrix,
) {
	g, omega := p.weightsFor(s, panel.first, panel.length)
	weighted := panel.products(s, g, projections)
	divisors = s.Product(g, p.samples.squares.T())
	if !present(rest.image) {
		return s.Product(weighted, p.samples.left.T()), divisors
	}
	residuals = panel.products(s, omega, rest.image)
	s.Gemm(1, weighted, p.samples.left.T(), 1, residuals)
	s.Gemm(1, omega, rest.diagonal, 1, divisors)
	return residuals, divisors
}

// rowMasks are rows of ones and zeros. Each is absent if it would be all ones.
type rowMasks struct {
	live    backend.Matrix // samples of positive weight
	counted backend.Matrix // those of them that are not refitted
	// liveCounts has each member's number of live samples, and is never absent.
	liveCounts backend.Matrix
}

func (p path) newRowMasks(s *backend.Scope, refits []heldOut) rowMasks {
	rows := p.samples.left.Rows()
	fillLive := func(i int, mask []float64) {
		for row := range mask {
			if p.members[i].weights.root(row) > 0 {
				mask[row] = 1
			}
		}
	}
	countLive := func(m *member) float64 { return float64(m.weights.live) }
	masks := rowMasks{liveCounts: scalars(s, backend.Float64, p.members, countLive)}
	if present(p.Weights) {
		masks.live = perMember(s, backend.Float64, p.members, 1, rows, fillLive)
		masks.counted = masks.live
	}
	if refits != nil {
		counted := make([]float64, len(p.members)*rows)
		for i := range p.members {
			fillLive(i, piece(counted, i, rows))
		}
		for _, held := range refits {
			counted[held.place*rows+held.row] = 0
		}
		masks.counted = s.FromValues(backend.Float64, len(p.members), 1, rows, counted)
	}
	return masks
}

// deviceScores have a row for each penalty and a column for each target. They gather on the device, and are fetched once.
type deviceScores struct{ leaveOneOut, gcv backend.Matrix }

func (p path) newDeviceScores(s *backend.Scope) deviceScores {
	table := s.New(backend.Float64, len(p.members), len(p.lambdas), p.b.Cols())
	return deviceScores{leaveOneOut: table, gcv: s.Like(table)}
}

// score sets the errors for a panel. It overwrites its matrices.
func (p path) score(s *backend.Scope, scores deviceScores, masks rowMasks, residuals, divisors backend.Matrix,
	panel penaltyPanel,
) {
	perRow := 1 / float64(divisors.Cols())
	if present(masks.live) {
		s.Multiply(residuals, residuals, masks.live)
		s.Multiply(divisors, divisors, masks.live)
	}
	meanDivisors := s.ReduceRows(backend.Sum, divisors)
	s.Divide(meanDivisors, meanDivisors, masks.liveCounts)
	s.Multiply(meanDivisors, meanDivisors, meanDivisors)
	gcv := panel.rowsOf(scores.gcv)
	s.Affine(gcv, perRow, panel.squaredLengths(s, residuals), 0)
	s.Divide(gcv, gcv, meanDivisors)

	if present(masks.counted) { // the other rows become 0/1
		others := s.Like(masks.counted)
		s.Affine(others, -1, masks.counted, 1)
		s.Multiply(residuals, residuals, masks.counted)
		s.Multiply(divisors, divisors, masks.counted)
		s.Add(divisors, 1, divisors, 1, others)
	}
	panel.divide(s, residuals, divisors)
	s.Affine(panel.rowsOf(scores.leaveOneOut), perRow, panel.squaredLengths(s, residuals), 0)
}

// eachOnHost does the bookkeeping of so many scores for each member. A GPU would wait for it, so there the host's threads share it.
func (p path) eachOnHost(s *backend.Scope, scores int, keep func(i int, m *member)) {
	const scoresPerTurn = 1 << 15
	length := scoresPerTurn/max(scores, 1) + 1
	if s.Backend().SharesHostMemory() {
		length = max(len(p.members), 1)
	}
	turns := (len(p.members) + length - 1) / length
	s.Fail(s.Backend().ForEach(context.Background(), turns, func(turn int) {
		for i := turn * length; i < min((turn+1)*length, len(p.members)); i++ {
			keep(i, p.members[i])
		}
	}))
}
