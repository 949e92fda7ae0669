package resident

import (
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A basis is a way to diagonalise a path.
type basis int

const (
	ofTallGram       basis = iota // right holds the eigenvectors of AᵀA, and left is A·right
	ofWideGram                    // left holds the eigenvectors of AAᵀ
	ofSingularValues              // A = left·Σ·rightᵀ, and left is zero beyond the rank
	ofKernel                      // right holds the eigenvectors of K, and left those not of the eigenvalue 0
)

// A path is a batch of ridge problems with many penalties.
type path struct {
	problem
	lambdas []float64
	scored  bool                       // leave-one-out errors are wanted
	use     func(path, *backend.Scope) // what to do once the factors are known

	basis       basis
	left, right backend.Matrix
	projections backend.Matrix // leftᵀB, or rightᵀB for a kernel
	samples     sampleBasis    // once it is needed
}

func (p *path) viaGram() bool { return p.basis == ofTallGram || p.basis == ofWideGram }

// gather returns the path of the chosen members.
func (p path) gather(s *backend.Scope, chosen selection) path {
	part := p
	part.problem = p.problem.gather(s, chosen)
	part.gram = chosen.gather(s, p.gram)
	part.left = chosen.gather(s, p.left)
	part.right = chosen.gather(s, p.right)
	part.samples.left = chosen.gather(s, p.samples.left)
	part.samples.squares = chosen.gather(s, p.samples.squares)
	return part
}

// attempt is problem.attempt for a step of a path.
func (p path) attempt(parent *backend.Scope, keep func(*member) bool, step func(path, *backend.Scope)) {
	chosen := choosePending(p.members, keep)
	if chosen.empty() || parent.Err() != nil {
		return
	}
	s := parent.Nested()
	defer s.Close()
	part := p.gather(s, chosen)
	step(part, s)
	chosen.scatter(s, p.x, part.x)
}

// penalty returns the member's scaled lambdas[l].
func (p *path) penalty(m *member, l int) float64 {
	lambda, _ := m.penalty(p.tall.Precision(), p.lambdas[l])
	return lambda
}

// decompose factors each member by the first route that suits it, and uses the
// factors. In float32 it leaves pending the members that need float64.
func (p path) decompose(s *backend.Scope) {
	least := slices.Index(p.lambdas, slices.Min(p.lambdas))
	for _, m := range p.members {
		m.lambda = p.penalty(m, least)
	}
	switch {
	case p.Kernel:
		p.diagonaliseKernel(s)
		return
	case p.narrow():
		p.screen(s)
		p.attempt(s, isTrusted, path.byEigen)
		return
	case p.Route != SVD:
		p.attempt(s, func(m *member) bool { return !p.needsTriangle(m) }, path.byEigen)
		p.attempt(s, p.suitsTriangle, path.byTriangle)
	}
	s.Free(p.gram)
	p.gram = backend.Matrix{}
	if p.Route != Cholesky {
		p.attempt(s, everyMember, path.bySVD)
	}
	p.refuseRest()
}

func (p path) bySVD(s *backend.Scope) {
	p.measureColumns(s)
	u, vt := p.singularSystem(s, p.orient(p.tall))
	if s.Err() != nil {
		return
	}
	kept := perMember(s, backend.Float64, p.members, 1, u.Cols(), func(i int, kept []float64) {
		for j := range p.members[i].Rank {
			kept[j] = 1
		}
	})
	s.Multiply(u, u, kept)
	p.basis, p.left, p.right = ofSingularValues, u, vt.T()
	p.projections = s.Product(u.T(), p.b)
	p.use(p, s)
}
