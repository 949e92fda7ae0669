package cpu

import (
	"cmp"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// A job factors one member of a batch in the precision T.
type job[T kernels.Float] struct {
	workspace[T]
	team   *kernels.Team
	member int
}

// attempt runs factor on member k with a workspace of its own.
func attempt[T kernels.Float](d *Device, k int, factor func(*job[T]) bool) (ok bool, err error) {
	j := job[T]{workspace[T]{pool: d.pool}, d.team, k}
	defer j.release()
	ok = factor(&j)
	return ok, j.err
}

// attemptIn is attempt in the precision of a.
func (d *Device) attemptIn(a driver.Matrix, k int,
	double func(*job[float64]) bool, single func(*job[float32]) bool,
) (bool, error) {
	if a.Single {
		return attempt(d, k, single)
	}
	return attempt(d, k, double)
}

// factorEach runs factor on every member of a. Members that fail for want of memory
// while others run beside them are tried again alone.
func (d *Device) factorEach(a driver.Matrix, factor func(k int) (bool, error)) ([]bool, error) {
	failed, errs := make([]bool, a.Batch), make([]error, a.Batch)
	run := func(k int) {
		ok, err := factor(k)
		failed[k], errs[k] = !ok, err
	}
	stopped := kernels.Guard(func() {
		driver.EachMember(d.team, a.Batch, a.Rows*a.Cols*min(a.Rows, a.Cols), run)
		for k := range errs {
			if errs[k] == nil || a.Batch == 1 {
				continue
			}
			run(k)
			if errs[k] != nil {
				return
			}
		}
	})
	if stopped != nil {
		return failed, stopped
	}
	return failed, cmp.Or(errs...)
}

// Solve implements driver.Driver.
func (d *Device) Solve(a, b driver.Matrix) ([]bool, error) {
	return d.factorEach(a, func(k int) (bool, error) {
		return d.attemptIn(a, k,
			func(j *job[float64]) bool { return j.solve(a, b) },
			func(j *job[float32]) bool { return j.solve(a, b) })
	})
}

func (j *job[T]) solve(a, b driver.Matrix) bool {
	n := a.Rows
	augmented := j.rowMajor(n, n+b.Cols)
	if j.err != nil {
		return false
	}
	x := augmented.Block(0, n, n, b.Cols)
	driver.LoadMember(j.team, augmented.Block(0, 0, n, n), a, j.member)
	driver.LoadMember(j.team, x, b, j.member)
	if !kernels.Solve(j.team, augmented) {
		return false
	}
	driver.StoreMember(j.team, b, j.member, x)
	return true
}

// FusedElimination solves least-squares problems, and estimates their extreme singular values.
func (d *Device) FusedElimination(x, a, b driver.Matrix, plan kernels.EliminationPlan) ([]kernels.RankEstimate, error) {
	estimates := make([]kernels.RankEstimate, a.Batch)
	_, err := d.factorEach(a, func(k int) (bool, error) {
		return d.attemptIn(a, k,
			func(j *job[float64]) bool { return j.eliminate(x, a, b, plan, &estimates[k]) },
			func(j *job[float32]) bool { return j.eliminate(x, a, b, plan, &estimates[k]) })
	})
	return estimates, err
}

func (j *job[T]) eliminate(x, a, b driver.Matrix, plan kernels.EliminationPlan, estimate *kernels.RankEstimate) bool {
	wide := workspace[float64]{pool: j.pool}
	defer wide.release()
	member := func(m driver.Matrix) kernels.Matrix[T] { return driver.Member[T](m, j.member) }
	room := kernels.EliminationRoom[T]{Factors: j.vector, Sides: wide.vector}
	*estimate = kernels.SolveByElimination(j.team, member(a), member(b), member(x), plan, room)
	j.err = cmp.Or(j.err, wide.err)
	return estimate.Rank > 0
}

// QR implements driver.Driver.
func (d *Device) QR(a, q, r driver.Matrix) error {
	_, err := d.factorEach(a, func(k int) (bool, error) {
		return d.attemptIn(a, k,
			func(j *job[float64]) bool { return j.qr(a, q, r) },
			func(j *job[float32]) bool { return j.qr(a, q, r) })
	})
	return err
}

// TriangleOf sets r to the R of a tall, thin [A B] in float64.
func (d *Device) TriangleOf(a, b, r driver.Matrix) error {
	return d.each(a, r.Cols, func(k int) { kernels.TriangleOf(d.team, f64(a, k), f64(b, k), f64(r, k)) }, nil)
}

func (j *job[T]) qr(a, q, r driver.Matrix) bool {
	work, left, upper := j.columnMajor(a.Rows, a.Cols), j.result(q, j.member), j.result(r, j.member)
	if j.err != nil {
		return false
	}
	driver.LoadMember(j.team, work, a, j.member)
	reflectors := kernels.QR(j.team, work, upper)
	if q.Block != nil {
		reflectors.Form(j.team, left)
	}
	j.store(j.team, q, j.member, left)
	j.store(j.team, r, j.member, upper)
	return true
}
