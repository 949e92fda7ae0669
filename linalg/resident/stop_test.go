package resident

import (
	"errors"
	"math"
	"testing"

	"github.com/ridgeless/ridgeless/backend"
)

// A scope may fail anywhere: by cancellation, lack of memory or its limit. Its results are zeros from there on.
func TestSolversStopAtAnyPrimitive(t *testing.T) {
	const members, rows, cols = 2, 40, 8
	root, errStopped := newScope(t), errors.New("stopped")
	for _, precision := range []backend.Precision{backend.Float64, backend.Float32} {
		// It is deficient, and its columns differ in size and have large means.
		table := normals(root, 1, members, rows, cols)
		root.Affine(table, 1, table, 2)
		table = scaledColumns(root, table, tabulate(cols, func(j float64) float64 { return math.Pow(5, j) }))
		root.Add(table.ColRange(7, 8), 1, table.ColRange(0, 1), 1, table.ColRange(4, 5))
		a, b := root.Clone(precision, table), root.Clone(precision, normals(root, 2, members, rows, 2))
		lowRank := root.Product(a.ColRange(0, 1), a.RowRange(0, 1))
		spiked := root.Clone(precision, a) // so a row is refitted, and hides others in float32
		root.Fill(spiked.Block(3, 2, 1, 1), 1e14)
		for name, solve := range map[string]func(*backend.Scope) []Report{
			"least squares": func(s *backend.Scope) []Report { return last(Ridge(s, a, b, 0, Options{})) },
			"rank one": func(s *backend.Scope) []Report {
				return last(newRegression(s, lowRank, b, []float64{1}, Options{}).solveEach(s))[0]
			},
			"huge entry": func(s *backend.Scope) []Report {
				return last(RidgePath(s, spiked, b, []float64{0}, KeepBest, Options{Intercept: true}, func(int, int, backend.Matrix) {}))
			},
			"intercept": func(s *backend.Scope) []Report { return last(Ridge(s, a, b, 1e-9, Options{Intercept: true})) },
			"path": func(s *backend.Scope) []Report {
				return last(RidgePath(s, a, b, []float64{0, 1}, KeepBest, Options{}, func(int, int, backend.Matrix) {}))
			},
		} {
			for primitives, stopped := 0, true; stopped; primitives++ {
				s := root.Backend().Scope(t.Context())
				s.Limit(primitives, errStopped)
				reports := solve(s)
				stopped = errors.Is(s.Err(), errStopped)
				if !errors.Is(reports[0].Err, s.Err()) || primitives == 0 && !stopped {
					t.Errorf("%s in %v, after %d primitives: the scope has %v, and the report %v", name, precision, primitives, s.Err(), reports[0])
				}
				s.Close()
			}
		}
	}
}

func last[T, U any](_ T, value U) U { return value }
