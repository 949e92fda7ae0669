package denoise

import "github.com/ridgeless/ridgeless/backend"

// One Cholesky factorisation of order d, and its solves, are a long chain of small steps that leave a GPU mostly idle.
// So the systems of several N wait for each other, and share those steps.

// A noiseBatch holds the systems (AAᵀ + shift·I)·Q = J that are waiting.
type noiseBatch struct {
	trial     *trial
	grams, jt backend.Matrix
	waiting   []noiseSystem
}

// A noiseSystem says where its solution belongs.
type noiseSystem struct {
	solved *noiseSolves
	member int
}

// systemsAtOnce returns how many may wait, in memory that the trials in flight can spare.
func (s *sweep) systemsAtOnce(b *backend.Backend, inFlight int) int {
	if !b.FavoursFloat64() {
		return 1
	}
	const mostBytes, shareOfSpare = 1 << 30, 6 // the rest is for copies and solutions
	usage := b.Usage()
	spare := (usage.Limit-usage.InUse)/inFlight - 2*int(s.trialMemory())
	return max(min(mostBytes, spare/shareOfSpare)/(s.dim*s.dim*s.precision.Size()), 1)
}

// newNoiseBatch returns room for up to so many systems, or nil if each is better solved at once.
func (t *trial) newNoiseBatch(s *backend.Scope, systems, rank int) *noiseBatch {
	const busyTargets = 8192 // which fill a GPU
	length := min(systems, t.worker.systemsAtOnce, busyTargets/(2*rank))
	if length < 2 {
		return nil
	}
	precision, d := t.sweep.precision, t.sweep.dim
	return &noiseBatch{trial: t, grams: s.New(precision, length, d, d), jt: s.New(precision, length, 2*rank, d)}
}

// add takes a copy of one system.
func (b *noiseBatch) add(s *backend.Scope, system noiseSystem, gram, jt backend.Matrix) {
	place := len(b.waiting)
	b.waiting = append(b.waiting, system)
	s.Copy(b.grams.Member(place), gram)
	addToDiagonal(s, b.grams.Member(place), system.solved.shift)
	s.Copy(b.jt.Member(place), jt)
	if len(b.waiting) == b.grams.Batch() {
		b.solve(s)
	}
}

// solve empties the batch.
func (b *noiseBatch) solve(parent *backend.Scope) {
	count := len(b.waiting)
	if count == 0 {
		return
	}
	s := parent.Nested()
	defer s.Close()
	factors, jt := b.grams.Members(0, count), b.jt.Members(0, count)
	failed, inner := s.New(backend.Float64, count, 1, 1), s.New(backend.Float64, count, jt.Rows(), jt.Rows())
	s.Fill(failed, 0)
	s.CholeskyMarking(factors, failed)
	solveInPlace(s, factors, jt, inner)

	verdict := b.trial.ledger.noiseVerdict()
	for place, system := range b.waiting {
		s.Max(verdict, verdict, failed.Member(place))
		s.Copy(system.solved.inner.Member(system.member), inner.Member(place))
		system.solved.store(s, system.member, jt.Member(place))
	}
	b.waiting = b.waiting[:0]
}
