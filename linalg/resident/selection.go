package resident

import (
	"iter"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A run is the neighbouring indices [lo, hi), which are gathered at the positions from at on.
type run struct{ lo, hi, at int }

func (r run) end() int { return r.at + r.hi - r.lo }

// extend adds the index i to ascending runs.
func extend(runs []run, i int) []run {
	if len(runs) == 0 {
		return []run{{lo: i, hi: i + 1}}
	}
	last := &runs[len(runs)-1]
	if last.hi == i {
		last.hi++
		return runs
	}
	return append(runs, run{lo: i, hi: i + 1, at: last.end()})
}

// A selection is some members of a batch. Gathering them makes a batch of their
// own, so that a route is one sequence of whole-batch primitives.
type selection struct {
	runs    []run
	members []*member
}

func choose(members []*member, keep func(*member) bool) selection {
	var chosen selection
	for i, m := range members {
		if keep(m) {
			chosen.runs = extend(chosen.runs, i)
		}
	}
	if len(chosen.runs) == 1 {
		chosen.members = members[chosen.runs[0].lo:chosen.runs[0].hi]
		return chosen
	}
	for _, r := range chosen.runs {
		chosen.members = append(chosen.members, members[r.lo:r.hi]...)
	}
	return chosen
}

// choosePending selects the members that keep accepts and that are neither solved nor failed.
func choosePending(members []*member, keep func(*member) bool) selection {
	return choose(members, func(m *member) bool { return m.pending() && keep(m) })
}

// chooseOne selects member i.
func chooseOne(members []*member, i int) selection {
	return selection{runs: []run{{lo: i, hi: i + 1}}, members: members[i : i+1]}
}

// firstOf selects so many members, from the first.
func firstOf(count int) selection { return selection{runs: []run{{hi: count}}} }

// inCallersBatch returns the members as a selection from the caller's batch.
func inCallersBatch(members []*member) selection {
	chosen := selection{members: members}
	for _, m := range members {
		chosen.runs = extend(chosen.runs, m.index)
	}
	return chosen
}

// indices yields each chosen member's place among the chosen, and in the whole batch.
func (c selection) indices() iter.Seq2[int, int] {
	return func(yield func(at, i int) bool) {
		for _, r := range c.runs {
			for i := r.lo; i < r.hi; i++ {
				if !yield(r.at+i-r.lo, i) {
					return
				}
			}
		}
	}
}

func (c selection) has(m *member) bool { return slices.Contains(c.members, m) }

func (c selection) empty() bool { return len(c.runs) == 0 }

func (c selection) count() int {
	if c.empty() {
		return 0
	}
	return c.runs[len(c.runs)-1].end()
}

// copies reports whether the members of whole must be copied to make a batch. An
// absent or shared matrix serves as it is, and neighbours make a view.
func (c selection) copies(whole backend.Matrix) bool { return whole.Batch() > 1 && len(c.runs) > 1 }

// room returns a batch in which to write the chosen members of whole, before scatter.
func (c selection) room(s *backend.Scope, whole backend.Matrix) backend.Matrix {
	switch {
	case c.copies(whole):
		return newInLayout(s, whole, c.count())
	case whole.Batch() > 1:
		return whole.Members(c.runs[0].lo, c.runs[0].hi)
	}
	return whole
}

// gather returns the chosen members of whole.
func (c selection) gather(s *backend.Scope, whole backend.Matrix) backend.Matrix {
	part := c.room(s, whole)
	if c.copies(whole) {
		c.copyRuns(s, part, whole, func(r run) (int, int) { return r.at, r.lo })
	}
	return part
}

// scatter puts back a part that came from room or gather.
func (c selection) scatter(s *backend.Scope, whole, part backend.Matrix) {
	if c.copies(whole) {
		c.replace(s, whole, part)
	}
}

// replace copies a batch of the chosen members into their places.
func (c selection) replace(s *backend.Scope, whole, part backend.Matrix) {
	if present(whole) {
		c.copyRuns(s, whole, part, func(r run) (int, int) { return r.lo, r.at })
	}
}

// copyRuns copies each run, given where it starts in dst and in src. Each copy has its cost, so many short ones go as one.
func (c selection) copyRuns(s *backend.Scope, dst, src backend.Matrix, starts func(run) (to, from int)) {
	const fewRuns, longRun = 4, 16
	oneByOne := len(c.runs) <= fewRuns || s.Backend().SharesHostMemory() && c.count() >= longRun*len(c.runs)
	var pairs [][2]int
	if !oneByOne {
		pairs = make([][2]int, 0, c.count())
	}
	for _, r := range c.runs {
		to, from := starts(r)
		count := r.hi - r.lo
		if oneByOne {
			s.Copy(dst.Members(to, to+count), src.Members(from, from+count))
			continue
		}
		for i := range count {
			pairs = append(pairs, [2]int{to + i, from + i})
		}
	}
	if !oneByOne {
		s.CopyMembers(dst, src, pairs)
	}
}

// download copies a batch of the chosen members into their places in the row-major values of the whole.
func (c selection) download(s *backend.Scope, whole []float64, part backend.Matrix) {
	size := part.Rows() * part.Cols()
	if len(c.runs) == 1 {
		s.Download(backend.HostOf(whole[c.runs[0].lo*size:], part.Batch(), part.Rows(), part.Cols()), part)
		return
	}
	values := s.Values(part)
	for _, r := range c.runs {
		copy(whole[r.lo*size:r.hi*size], values[r.at*size:])
	}
}

// fill sets every entry of the chosen members.
func (c selection) fill(s *backend.Scope, whole backend.Matrix, value float64) {
	if c.empty() || !present(whole) {
		return
	}
	if len(c.runs) == 1 || s.Backend().SharesHostMemory() {
		for _, r := range c.runs {
			s.Fill(whole.Members(r.lo, r.hi), value)
		}
		return
	}
	part := c.room(s, whole)
	defer s.Free(part)
	s.Fill(part, value)
	c.replace(s, whole, part)
}
