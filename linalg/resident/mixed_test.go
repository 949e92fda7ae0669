package resident

import (
	"math"
	"slices"
	"testing"

	"github.com/ridgeless/ridgeless/backend"
)

func TestMixedMembersDoNotDependOnTheirNeighbours(t *testing.T) {
	const m, n = 1100, 530
	s := newScope(t)
	if !sumsInBlocks(s) {
		t.Skip("only the CPU takes a float32 Gram matrix")
	}
	a, b := normals(s, 1, 5, m, n), normals(s, 2, 5, m, 1)
	nearlyCopy := func(member, column int, gap float64) {
		target := a.Member(member).ColRange(column, column+1)
		s.Add(target, gap, target, 1, a.Member(member).ColRange(0, 1))
	}
	s.Fill(b.Member(0), 0) // fewer steps
	nearlyCopy(1, n/2, 0.05)
	nearlyCopy(2, n/2, 1e-5) // tried in vain
	nearlyCopy(3, 1, 1e-5)   // seen in the sample
	s.Fill(a.Member(4).Block(0, 0, 1, 1), 1e-30)

	task := newRegression(s, a, b, []float64{0}, Options{})
	chosen, _ := task.chooseMixed(s, selection{})
	if !slices.Equal(chosen.members, task.members[:3]) {
		t.Fatalf("the members chosen are %v, want the first three", chosen.runs)
	}
	p := task.prepare(s, conditionedStage, chosen)
	p.solveInto(s, task.newResult(s), chosen, 0, true)
	first, second, third := chosen.members[0], chosen.members[1], chosen.members[2]
	if !first.solved || !second.solved || third.solved || first.steps >= second.steps {
		t.Errorf("solved are %v in %d steps, %v in %d, and %v", first.solved, first.steps, second.solved, second.steps, third.solved)
	}

	together, reports := Ridge(s, a, b, 0, Options{})
	for i := range reports {
		alone, own := Ridge(s, a.Member(i), b.Member(i), 0, Options{})
		if gap := distance(s, together.Member(i), alone); gap != 0 || reports[i] != own[0] {
			t.Errorf("member %d differs by %g: %+v in the batch, %+v alone", i, gap, reports[i], own[0])
		}
	}
}

// The data are like images: a large mean over a spectrum that falls far below the penalty.
func TestAPenaltyLetsAFloat32GramMatrixServe(t *testing.T) {
	const long, short = 500, 300
	s := newScope(t)
	for _, shape := range [][2]int{{long, short}, {short, long}} {
		a := plantSVD(s, shape[0], shape[1], fallingTo(short, 1e-6)).matrix(s)
		s.Affine(a, 100, a, 1)
		b := normals(s, 3, 1, shape[0], 3)
		s.Gemm(1, a, normals(s, 4, 1, shape[1], 1), 0, b.ColRange(0, 1))
		s.Fill(b.ColRange(2, 3), 0)
		for lambda, wantSolved := range map[float64]bool{10: true, 0.1: true, 0.02: true, 1e-5: false, 0: false} {
			task := newRegression(s, a, b, []float64{lambda}, Options{})
			all, x := choose(task.members, everyMember), task.newResult(s)
			task.prepare(s, penalisedStage, all).solveInto(s, x, all, lambda, true)
			m := task.members[0]
			if m.solved != wantSolved {
				t.Errorf("%v, λ = %g: solved is %v after %d steps", shape, lambda, m.solved, m.steps)
			}
			if !m.solved {
				continue
			}
			want, _ := Ridge(s, a, b, lambda, Options{Route: SVD})
			for j := range 2 {
				gap := relativeGap(s, x.ColRange(j, j+1), want.ColRange(j, j+1))
				if gap /= backend.Float64.Epsilon() * m.Condition; !(gap <= 10) {
					t.Errorf("%v, λ = %g, target %d: error of %.1f·ε·κ after %d steps", shape, lambda, j, gap, m.steps)
				}
			}
		}
	}
}

// At the interpolation threshold κ is about 2·√(n/λ).
func TestAFloat32GramMatrixServesANearlySquareRidgeThatRefinementCanAfford(t *testing.T) {
	const n = 400
	s := newScope(t)
	if !sumsInBlocks(s) {
		t.Skip("only the CPU takes a float32 Gram matrix")
	}
	a, b := s.Clone(backend.Float32, normals(s, 1, 1, n, n)), s.Clone(backend.Float32, normals(s, 2, 1, n, 1))
	for lambda, tried := range map[float64]bool{1e-2: true, 1e-5: false} {
		if chosen := newRegression(s, a, b, []float64{lambda}, Options{}).chooseNarrow(s); chosen.empty() == tried {
			t.Errorf("λ = %g: tried is %v", lambda, !tried)
		}
		x, _ := Ridge(s, a, b, lambda, Options{})
		want, _ := Ridge(s, s.Clone(backend.Float64, a), s.Clone(backend.Float64, b), lambda, Options{Route: SVD})
		if gap := relativeGap(s, s.Clone(backend.Float64, x), want); !(gap <= 2*backend.Float32.Epsilon()) {
			t.Errorf("λ = %g: X is off by %g", lambda, gap)
		}
	}
}

func TestAFloat32GramMatrixServesWeightsCutoffsAndLargeMeans(t *testing.T) {
	const long, short = 1900, 1000
	s := newScope(t)
	if !sumsInBlocks(s) {
		t.Skip("only the CPU takes a float32 Gram matrix")
	}
	for _, shape := range [][2]int{{long, short}, {short, long}} {
		a, b := normals(s, 1, 1, shape[0], shape[1]), normals(s, 2, 1, shape[0], 1)
		s.Affine(a, 1, a, 1)
		weights := func(weight func(i float64) float64) backend.Matrix { return rowOf(s, tabulate(shape[0], weight)) }
		mild := weights(func(i float64) float64 { return 1e3 * (2 + math.Sin(i)) })
		for name, c := range map[string]struct {
			Options
			tried bool
		}{
			"a low cut-off":            {Options{Cutoff: 1e-8}, true},
			"a high cut-off":           {Options{Cutoff: 1e-2}, false},
			"mild weights":             {Options{Weights: mild}, true},
			"weights and an intercept": {Options{Weights: mild, Intercept: true}, true},
			"a few heavy samples":      {Options{Weights: weights(func(i float64) float64 { return 1 + 1e12/math.Pow(1+i, 8) })}, false},
		} {
			task := newRegression(s, a, b, []float64{1e-3}, c.Options)
			chosen, _ := task.chooseMixed(s, selection{})
			if chosen.empty() == c.tried {
				t.Errorf("%v, %s: the sample showed %+v", shape, name, task.samplings)
			}
			if chosen.empty() {
				continue
			}
			x := task.newResult(s)
			task.prepare(s, conditionedStage, chosen).solveInto(s, x, chosen, 1e-3, true)
			c.Route = QR
			want, _ := Ridge(s, a, b, 1e-3, c.Options)
			if gap := relativeGap(s, x, want); !task.members[0].solved || !(gap <= 1e-12) {
				t.Errorf("%v, %s: solved is %v, with an error of %g", shape, name, task.members[0].solved, gap)
			}
		}
	}
}

func TestRefinementThatStallsIsGivenUp(t *testing.T) {
	s := newScope(t)
	a, b := normals(s, 1, 1, 90, 40), normals(s, 2, 1, 90, 1)
	task := newRegression(s, a, b, []float64{0}, Options{})
	p := task.prepare(s, wideStage, choose(task.members, everyMember))
	p.x = task.newResult(s)
	s.Affine(p.gram.Diagonal(), 2, p.gram.Diagonal(), 0) // a poor factor
	p.r, _ = factorGram(s, p.gram)
	m := p.members[0]
	m.Condition, m.contraction = 5, 1
	if p.byNarrowCholesky(s); m.solved || m.steps > 4 {
		t.Errorf("solved is %v after %d steps", m.solved, m.steps)
	}
}

// The middle column is too far from the sample for that to see how nearly it copies the first.
func TestAFloat32FactorThatFallsShortIsRefinedInFloat64(t *testing.T) {
	const m, n = 1100, 400
	s := newScope(t)
	if !sumsInBlocks(s) {
		t.Skip("only the CPU takes a float32 Gram matrix")
	}
	for _, gap := range []float64{0.03, 0.02, 1e-4} {
		exact := normals(s, 1, 1, m, n)
		middle := exact.ColRange(n/2, n/2+1)
		s.Add(middle, gap, middle, 1, exact.ColRange(0, 1))
		a, b := s.Clone(backend.Float32, exact), s.Clone(backend.Float32, normals(s, 2, 1, m, 2))

		task := newRegression(s, a, b, []float64{0}, Options{})
		chosen := task.chooseNarrow(s)
		task.prepare(s, narrowStage, chosen).solveInto(s, task.newResult(s), chosen, 0, true)
		if solved := task.members[0].solved; chosen.empty() || solved != (gap > 0.01) {
			t.Errorf("gap %g: chosen are %v, and solved is %v", gap, chosen.runs, solved)
		}

		x, _ := Ridge(s, a, b, 0, Options{})
		want, _ := Ridge(s, s.Clone(backend.Float64, a), s.Clone(backend.Float64, b), 0, Options{Route: SVD})
		if got := relativeGap(s, s.Clone(backend.Float64, x), want); !(got <= backend.Float32.Epsilon()) {
			t.Errorf("gap %g: error %g", gap, got)
		}
	}
}

// Only the last columns, or a wide A's last features, have the large means that rule float32 out.
func TestASampleSeesBothEndsOfATable(t *testing.T) {
	s := newScope(t)
	if !sumsInBlocks(s) {
		t.Skip("only the CPU takes a float32 Gram matrix")
	}
	for _, shape := range [][2]int{{2000, 400}, {400, 2000}} {
		for _, mean := range []float64{0, 100} {
			m, n := shape[0], shape[1]
			a := s.Clone(backend.Float32, normals(s, 1, 1, m, n))
			s.Affine(a.ColRange(n/2, n), 1, a.ColRange(n/2, n), mean)
			chosen := newRegression(s, a, a.ColRange(0, 1), []float64{0}, Options{}).chooseNarrow(s)
			if chosen.empty() != (mean > 0) {
				t.Errorf("%v with a mean of %g: chosen are %v", shape, mean, chosen.runs)
			}
		}
	}
}

// A quarter of the columns has a κ of about 10 to 40 in each of these, so that alone cannot tell them apart.
func TestASampleForeseesTheWholeConditionNumber(t *testing.T) {
	const m, n = 1200, 400
	s := newScope(t)
	if !sumsInBlocks(s) {
		t.Skip("only the CPU takes a float32 Gram matrix")
	}
	powerLaw := tabulate(n, func(j float64) float64 { return math.Pow(1+j, -0.72) })
	for name, c := range map[string]struct {
		sigma []float64
		tried bool
	}{
		"power law to 1/75": {powerLaw, true},
		"geometric to 1e-2": {fallingTo(n, 1e-2), true},
		"geometric to 3e-4": {fallingTo(n, 3e-4), false},
		"geometric to 1e-4": {fallingTo(n, 1e-4), false},
	} {
		a := s.Clone(backend.Float32, plantSVD(s, m, n, c.sigma).matrix(s))
		for _, design := range []backend.Matrix{a, a.T()} {
			b := s.Clone(backend.Float32, normals(s, 3, 1, design.Rows(), 1))
			task := newRegression(s, design, b, []float64{0}, Options{})
			if tried := !task.chooseNarrow(s).empty(); tried != c.tried {
				t.Errorf("%s, %v: tried is %v, after %+v", name, design, tried, task.samplings)
			}
		}
	}
}

func TestAProbeLetsAFloat32FactorServeBeyondItsBound(t *testing.T) {
	const long, short = 1300, 540
	s := newScope(t)
	if !sumsInBlocks(s) {
		t.Skip("only the CPU takes a float32 Gram matrix")
	}
	tall := plantSVD(s, long, short, fallingTo(short, 1.0/500)).matrix(s)
	for _, a := range []backend.Matrix{tall, tall.T()} {
		b := normals(s, 3, 1, a.Rows(), 2)
		s.Fill(b.ColRange(1, 2), 0)
		task := newRegression(s, a, b, []float64{0}, Options{})
		all, x := choose(task.members, everyMember), task.newResult(s)
		task.prepare(s, conditionedStage, all).solveInto(s, x, all, 0, true)
		want, _ := Ridge(s, a, b, 0, Options{Route: QR})
		m, gap := task.members[0], relativeGap(s, x, want)
		if !m.probed || !m.solved || m.steps > 8 || !(gap <= 10*backend.Float64.Epsilon()*m.Condition) {
			t.Errorf("%v: probed is %v and solved %v, with an error of %g after %d steps", a, m.probed, m.solved, gap, m.steps)
		}
	}
}

// The targets converge either way, since they have no part along a null direction.
func TestAProbeFindsANullDirectionThatRoundingHasLifted(t *testing.T) {
	s := newScope(t)
	for _, deficient := range []bool{false, true} {
		a, b := normals(s, 1, 1, 90, 40), normals(s, 2, 1, 90, 1)
		if deficient {
			s.Copy(a.ColRange(7, 8), a.ColRange(0, 1))
		}
		task := newRegression(s, a, b, []float64{0}, Options{})
		p := task.prepare(s, wideStage, choose(task.members, everyMember))
		p.x, p.crossed = task.newResult(s), backend.Matrix{}
		s.Affine(p.gram.Diagonal(), 1, p.gram.Diagonal(), 1e-3)
		p.r, _ = factorGram(s, p.gram)
		m := p.members[0]
		m.Condition = 500
		if p.byProbedCholesky(s); m.solved == deficient {
			t.Errorf("deficient is %v, and solved is %v after %d steps", deficient, m.solved, m.steps)
		}
	}
}
