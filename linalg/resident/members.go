package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A member is what the host knows of one matrix in a batch.
type member struct {
	Report
	index    int // in the caller's batch
	solved   bool
	exponent int     // A was divided by 2^exponent
	targets  []int   // column j of B was divided by 2^targets[j]; nil if none was
	lambda   float64 // in the scaled problem
	// smallest estimates the least singular value of the penalised, scaled problem.
	smallest float64
	sigma    []float64 // all singular values of the scaled A, on a path
}

func (m *member) pending() bool { return !m.solved && m.Err == nil }

func (m *member) accept(route Route, rank int) { m.solved, m.Route, m.Rank = true, route, rank }

func newMembers(count int) []*member {
	members := copyMembers(slices.Repeat([]*member{{}}, max(count, 0)))
	for i, m := range members {
		m.index = i
	}
	return members
}

func copyMembers(members []*member) []*member {
	values, copies := make([]member, len(members)), make([]*member, len(members))
	for i, m := range members {
		values[i] = *m
		copies[i] = &values[i]
	}
	return copies
}

// runsOf returns the runs [lo, hi) of neighbouring indices below count that keep accepts.
func runsOf(count int, keep func(i int) bool) (runs [][2]int) {
	for i := range count {
		if !keep(i) {
			continue
		}
		if last := len(runs) - 1; last >= 0 && runs[last][1] == i {
			runs[last][1]++
		} else {
			runs = append(runs, [2]int{i, i + 1})
		}
	}
	return runs
}

// A selection is some members of a batch, as runs [lo, hi) of neighbours.
type selection struct {
	runs    [][2]int
	members []*member
}

func choose(members []*member, keep func(*member) bool) selection {
	chosen := selection{runs: runsOf(len(members), func(i int) bool { return keep(members[i]) })}
	for _, run := range chosen.runs {
		chosen.members = append(chosen.members, members[run[0]:run[1]]...)
	}
	return chosen
}

// where calls work, in a scope of its own, on the pending members that keep
// accepts. During the call the inputs and outputs are batches of those members
// alone: views if they are neighbours, and otherwise copies, so that work is one
// sequence of whole-batch primitives. Absent and shared matrices stay as they are.
func where(s *backend.Scope, members []*member, keep func(*member) bool, inputs, outputs []*backend.Matrix, work func(*backend.Scope, []*member)) {
	chosen := choose(members, func(m *member) bool { return m.pending() && keep(m) })
	if len(chosen.members) == 0 || s.Err() != nil {
		return
	}
	t := s.Nested()
	defer t.Close()
	for i, m := range slices.Concat(inputs, outputs) {
		whole := *m
		if whole.Batch() <= 1 {
			continue
		}
		defer func() { *m = whole }()
		if len(chosen.runs) == 1 {
			*m = whole.Members(chosen.runs[0][0], chosen.runs[0][1])
			continue
		}
		part := t.New(whole.Precision(), len(chosen.members), whole.Rows(), whole.Cols())
		if *m = part; i < len(inputs) {
			chosen.eachRun(whole, part, func(whole, part backend.Matrix) { t.Copy(part, whole) })
		} else {
			defer chosen.eachRun(whole, part, t.Copy)
		}
	}
	work(t, chosen.members)
}

func (c selection) eachRun(whole, part backend.Matrix, do func(whole, part backend.Matrix)) {
	at := 0
	for _, run := range c.runs {
		do(whole.Members(run[0], run[1]), part.Members(at, at+run[1]-run[0]))
		at += run[1] - run[0]
	}
}

func everyMember(*member) bool { return true }

// blankFailures sets the results of failed members to NaN.
func blankFailures(s *backend.Scope, members []*member, results ...backend.Matrix) {
	for _, run := range choose(members, func(m *member) bool { return m.Err != nil }).runs {
		for _, result := range results {
			if present(result) {
				s.Fill(result.Members(run[0], run[1]), math.NaN())
			}
		}
	}
}

func reportsOf(s *backend.Scope, members []*member) []Report {
	reports, err := make([]Report, len(members)), s.Err()
	for i, m := range members {
		if reports[i] = m.Report; err != nil {
			reports[i] = Report{Err: err}
		}
	}
	return reports
}

func present(m backend.Matrix) bool { return m.Batch() > 0 }

// perMember uploads a rows×cols matrix for each member, which fill is given as zeros.
func perMember(s *backend.Scope, precision backend.Precision, members []*member, rows, cols int, fill func(i int, values []float64)) backend.Matrix {
	size := rows * cols
	values := make([]float64, len(members)*size)
	for i := range members {
		fill(i, values[i*size:(i+1)*size])
	}
	return s.FromValues(precision, len(members), rows, cols, values)
}

// identity returns a batch of n×n identity matrices.
func identity(s *backend.Scope, precision backend.Precision, batch, n int) backend.Matrix {
	eye := s.New(precision, batch, n, n)
	s.Fill(eye, 0)
	s.Fill(eye.Diagonal(), 1)
	return eye
}

// spread returns a new batch of the given length that holds m, which may be a batch of one.
func spread(s *backend.Scope, m backend.Matrix, batch int) backend.Matrix {
	clone := s.New(m.Precision(), batch, m.Rows(), m.Cols())
	s.Copy(clone, m)
	return clone
}

// rowValues returns the reduction of each row of each member.
func rowValues(s *backend.Scope, op backend.Reduction, m backend.Matrix) []float64 {
	column := s.ReduceRows(op, m)
	defer s.Free(column)
	return s.Values(column)
}
