package resident

import (
	"slices"
	"testing"

	"github.com/ridgeless/ridgeless/backend"
)

func TestMixedMembersDoNotDependOnTheirNeighbours(t *testing.T) {
	const m, n = 1100, 520
	s := newScope(t)
	if !sumsInBlocks(s) {
		t.Skip("only the CPU takes a float32 Gram matrix")
	}
	a, b := normals(s, 1, 5, m, n), normals(s, 2, 5, m, 1)
	nearlyCopy := func(member, column int, gap float64) {
		target := a.Member(member).ColRange(column, column+1)
		s.Add(target, gap, target, 1, a.Member(member).ColRange(0, 1))
	}
	nearlyCopy(1, n-1, 0.05) // more steps
	nearlyCopy(2, n-1, 1e-5) // tried in vain
	nearlyCopy(3, 1, 1e-5)   // seen in the sample
	s.Fill(a.Member(4).Block(0, 0, 1, 1), 1e-30)

	task := newRegression(s, a, b, []float64{0}, Options{})
	chosen := task.chooseMixed(s, selection{})
	if !slices.Equal(chosen.members, task.members[:3]) {
		t.Fatalf("the members chosen are %v, want the first three", chosen.runs)
	}
	p := task.prepare(s, backend.Float64, true, chosen)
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
