package resident

import "github.com/ridgeless/ridgeless/backend"

// A penaltyPanel is the penalties that are scored at once. Its matrices have a row for each pair of a penalty
// and a target. Each block of rows takes a primitive, so the blocks go by whichever of the two are fewer.
type penaltyPanel struct{ first, length, targets int }

// scoredAtOnce returns the penalties in a panel. A GPU pays for each primitive, so it takes long ones.
func (p path) scoredAtOnce(s *backend.Scope) int {
	if s.Backend().SharesHostMemory() {
		return p.panelLength()
	}
	const mostBytes, shareOfMemory = 512 << 20, 64
	bytes := min(mostBytes, s.Backend().Usage().Limit/shareOfMemory)
	each := len(p.members) * p.tall.Rows() * p.b.Cols() * backend.Float64.Size()
	return max(p.panelLength(), bytes/each)
}

func (p penaltyPanel) pairs() int { return p.length * p.targets }

func (p penaltyPanel) blocksByTarget() bool { return p.targets < p.length }

// rowsOf returns the panel's part of a matrix that has a row for each penalty.
func (p penaltyPanel) rowsOf(m backend.Matrix) backend.Matrix {
	return m.RowRange(p.first, p.first+p.length)
}

// squaredLengths returns that of each pair's row, with a row for each penalty and a column for each target.
func (p penaltyPanel) squaredLengths(s *backend.Scope, pairs backend.Matrix) backend.Matrix {
	column := s.ReduceRows(backend.SumSquares, pairs)
	if p.blocksByTarget() {
		byTarget, _ := column.Fold(p.length)
		return byTarget.T()
	}
	byPenalty, _ := column.Fold(p.targets)
	return byPenalty
}

// products returns, for each pair, the product entry by entry of the penalty's row and the target's.
func (p penaltyPanel) products(s *backend.Scope, perPenalty, perTarget backend.Matrix) backend.Matrix {
	products := s.New(perTarget.Precision(), perPenalty.Batch(), p.pairs(), perTarget.Cols())
	if p.blocksByTarget() {
		for j := range p.targets {
			s.Multiply(rowBlock(products, j, p.length), rowBlock(perTarget, j, 1), perPenalty)
		}
		return products
	}
	for l := range p.length {
		s.Multiply(rowBlock(products, l, p.targets), perTarget, rowBlock(perPenalty, l, 1))
	}
	return products
}

// divide divides the row of each pair by that of its penalty.
func (p penaltyPanel) divide(s *backend.Scope, pairs, perPenalty backend.Matrix) {
	if p.blocksByTarget() {
		for j := range p.targets {
			block := rowBlock(pairs, j, p.length)
			s.Divide(block, block, perPenalty)
		}
		return
	}
	for l := range p.length {
		block := rowBlock(pairs, l, p.targets)
		s.Divide(block, block, rowBlock(perPenalty, l, 1))
	}
}

// rowBlock returns the i-th of the consecutive blocks of so many rows.
func rowBlock(m backend.Matrix, i, rows int) backend.Matrix { return m.RowRange(i*rows, (i+1)*rows) }
