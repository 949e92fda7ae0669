package conformance

import (
	"fmt"
	"slices"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

// A family is a primitive with its rival routines, and shapes on both sides of each size
// at which the driver changes between them.
type family struct {
	name    string
	problem problem
	oneCall []driver.Routine // that take a whole batch at once
	perCall []driver.Routine // that take a member, and so can run in lanes
	square  bool
	small   bool // it takes no large members
	shapes  []shape
}

func (f family) describe(s shape) string {
	if f.square {
		s.cols = s.rows
	}
	return fmt.Sprintf("%d×(%d×%d)", s.batch, s.rows, s.cols)
}

// shares is the family's part of the time. The routines that take a member at a time need the most.
func (f family) shares() int { return 1 + 2*len(f.perCall) }

// grid returns every batch of every order, with rows/aspect columns.
func grid(batches, orders []int, aspect, inner int) (shapes []shape) {
	for _, batch := range batches {
		for _, rows := range orders {
			shapes = append(shapes, shape{batch, rows, rows / aspect, inner})
		}
	}
	return shapes
}

type routines = []driver.Routine

var (
	factorShapes = slices.Concat(
		grid([]int{1, 2, 16, 64}, []int{128, 256, 512, 1024}, 1, 32), grid([]int{4}, []int{2048, 3072}, 1, 32))
	svdShapes = slices.Concat(
		grid([]int{1, 64}, []int{16, 32, 64, 128}, 1, 0), grid([]int{8}, []int{256, 512}, 1, 0),
		grid([]int{2}, []int{1024, 2048}, 1, 0), []shape{{8, 3072, 64, 0}, {8, 3072, 128, 0}})
	svdRoutines = routines{driver.Gesvdp, driver.Gesvd}
)

var families = []family{
	{
		name: "Syrk", problem: syrkProblem, square: true,
		oneCall: routines{driver.SyrkByGemm, driver.Syrk},
		shapes:  grid([]int{1, 16}, []int{128, 256, 512, 1024, 2048}, 1, 1024),
	},
	{
		name: "SolveTriangular", problem: triangularProblem, square: true,
		oneCall: routines{driver.BlockSolve, driver.TrsmBatched, driver.Trsm},
		shapes: slices.Concat(
			grid([]int{1, 16, 128}, []int{32, 128, 512}, 1, 300), grid([]int{1}, []int{256, 1024}, 1, 1),
			grid([]int{1}, []int{3072}, 1, 300), grid([]int{1}, []int{384, 2048}, 1, 8000)),
	},
	{
		name: "Cholesky", problem: choleskyProblem, square: true,
		oneCall: routines{driver.BlockCholesky, driver.PotrfBatched},
		perCall: routines{driver.Potrf},
		shapes:  factorShapes,
	},
	{
		name: "Solve", problem: luProblem, square: true,
		oneCall: routines{driver.GetrfBatched},
		perCall: routines{driver.Getrf},
		shapes:  factorShapes,
	},
	{
		name: "QR", problem: qrProblem,
		oneCall: routines{driver.BlockQR},
		perCall: routines{driver.Geqrf},
		shapes:  grid([]int{2, 8, 32, 128}, []int{64, 256, 512}, 2, 0),
	},
	{
		name: "Eigen", problem: eigenProblem, square: true,
		oneCall: routines{driver.SyevBatched},
		perCall: routines{driver.Syevd},
		shapes: slices.Concat(
			grid([]int{1, 2, 16}, []int{32, 256, 512, 1024}, 1, 0), grid([]int{2}, []int{2048}, 1, 0)),
	},
	{
		name: "SVD", problem: svdProblem,
		oneCall: routines{driver.BlockJacobi, driver.GramLevels},
		perCall: svdRoutines,
		shapes:  svdShapes,
	},
	{
		name: "graded SVD", problem: gradedSVDProblem,
		oneCall: routines{driver.BlockJacobi, driver.GramLevels},
		perCall: svdRoutines,
		shapes:  svdShapes,
	},
	{
		name: "singular values", problem: valuesProblem,
		oneCall: routines{driver.BlockJacobi, driver.GramLevels},
		perCall: svdRoutines,
		shapes:  grid([]int{4}, []int{64, 128, 512, 1024}, 1, 0),
	},
	{
		name: "FusedRidge", problem: ridgeProblem, small: true,
		oneCall: routines{driver.ThreadRidge, driver.BlockRidge},
		shapes: slices.Concat(
			grid([]int{1, 1000, 30_000}, []int{16}, 2, 1), grid([]int{1, 1000, 30_000}, []int{64}, 8, 1),
			grid([]int{1000, 30_000}, []int{256}, 32, 1), grid([]int{30_000}, []int{1024}, 128, 1)),
	},
}
