//go:build cuda

package cuda

import (
	"github.com/ridgeless/ridgeless/backend/internal/cuda/nvidia"
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// A decomposition is A = U·diag(s)·Vᵀ for a tall A, with a verdict on each member.
type decomposition struct {
	a, u, s, v driver.Matrix
	verdicts   []verdict
}

func (p decomposition) part(part span) decomposition {
	p.a, p.u, p.s, p.v = part.of(p.a), part.of(p.u), part.of(p.s), part.of(p.v)
	if p.verdicts != nil {
		p.verdicts = p.verdicts[part.lo:part.hi]
	}
	return p
}

func (q *queue) SVD(a, u, s, vt driver.Matrix) ([]bool, error) {
	p := decomposition{a, u, s, vt.T(), nil}
	if a.Rows < a.Cols {
		p.a, p.u, p.v = a.T(), p.v, p.u
	}
	by := func(routine driver.Routine) func(*job, span) {
		return func(j *job, part span) { j.svd(routine, p.part(part)) }
	}
	first := q.svdRoutine(p.a)
	if first == driver.BlockJacobi {
		return collect[bool](q, func(j *job, part span, failures uint64) { j.smallSVD(p.part(part), failures) }, p.a)
	}
	p.verdicts = make([]verdict, a.Batch)
	refusal := q.runInParts(by(first), p.a)
	if first == driver.Gesvd {
		return failures(p.verdicts), refusal
	}
	// Xgesvd takes every member that is left, even after an error: it needs less
	// memory and accepts more shapes. A broken device fails there too.
	if err := q.redo(p.verdicts, unsettled, p.a, by(driver.Gesvd)); err != nil {
		return nil, err
	}
	q.noteRefusal(refusal, driver.Gesvd, a)
	return failures(p.verdicts), nil
}

// svdFactors are the column-major outputs of a routine.
type svdFactors struct {
	u, values, v, info driver.Matrix
	perturbed          []bool // by more than rounding
}

func (j *job) svd(routine driver.Routine, p decomposition) {
	j.reads(p.a)
	j.writes(p.u, p.s, p.v)
	a := j.stage(p.a)
	largest := j.condition(opNormalize, a)
	test := j.startAudit(a, largest)
	wanted, lastResort := p.u.Block != nil, routine == driver.Gesvd
	vectors := wanted || !lastResort
	f := j.factorSVD(routine, a, vectors)
	j.scale(opDenormalize, p.s, kernels.Whole, f.values.T(), largest)
	if wanted {
		j.copy(p.u, kernels.Whole, f.u)
		j.copy(p.v, kernels.Whole, f.v)
	}
	if vectors {
		test.tryVectors(f.u, f.values, f.v)
	}
	test.tryOrder(f.values.T(), true)
	limit := float64(strictLimit)
	if lastResort {
		limit = lenientLimit
	}
	test.conclude(p.verdicts, f.values, f.info, limit)
	for k := range p.verdicts {
		if f.perturbed[k] && p.verdicts[k].state == sound {
			p.verdicts[k].state = wrong
		}
	}
}

// factorSVD destroys the staged and normalised a.
func (j *job) factorSVD(routine driver.Routine, a driver.Matrix, vectors bool) svdFactors {
	m, n := a.Rows, a.Cols
	f := svdFactors{
		u: j.columnMajor(a, m, n), values: j.columnMajor(a, n, 1), v: j.columnMajor(a, n, n),
		info: j.newInfo(a), perturbed: make([]bool, a.Batch),
	}
	operands := func(k int) nvidia.SVD {
		return nvidia.SVD{
			A: columns(member(a, k)), Values: columns(member(f.values, k)),
			U: columns(member(f.u, k)), V: columns(member(f.v, k)),
			Info: address(member(f.info, k)), Vectors: vectors,
		}
	}
	switch routine {
	case driver.GramLevels:
		j.unsteered(func() { j.svdByLevels(a, f) })
	case driver.Gesvdp:
		j.eachMember(a, func(s *nvidia.Solver, w *nvidia.Workspace, k int) error {
			shift, err := s.Gesvdp(w, operands(k))
			f.perturbed[k] = !(shift <= epsilon(a)) // the largest singular value is at least 1
			return err
		})
	default:
		j.eachMember(a, func(s *nvidia.Solver, w *nvidia.Workspace, k int) error {
			return s.Gesvd(w, operands(k))
		})
		f.v = f.v.T()
	}
	return f
}
