// Package conformance checks every primitive of an open backend against plain
// loops on the host. `ridgeless devices --check` runs it.
package conformance

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

// A Result is the verdict on one primitive in one precision.
type Result struct {
	Name string // such as "Gemm/float32"
	Err  error  // nil, or the first difference and the shape that showed it
}

// A Case is one of the shapes and layouts that a [Result] sums up.
type Case struct {
	Name        string // of the result
	Description string
	Route       string // on a GPU, the routine that ran last
	// Residual is the worst error, scaled so that 30 is the most that passes.
	Residual float64
	Err      error
}

const limit = 30 // LAPACK's bidiagonal QR iteration drops entries as large as 49ε

type check struct {
	name   string
	run    func(*checker)
	rivals routines // of a GPU, each of which is also tried at every small size
}

var checks = []check{
	{"Transfer", checkTransfer, nil},
	{"Copy", checkCopy, nil},
	{"CopyMembers", checkCopyMembers, nil},
	{"Fill", checkFill, nil},
	{"FillNormal", checkFillNormal, nil},
	{"Map", checkMap, nil},
	{"Functions", checkFunctions, nil},
	{"Reduce", checkReduce, nil},
	{"Gemm", checkGemm, nil},
	{"RoundTrip", checkRoundTrip, nil},
	{"Syrk", checkSyrk, routines{driver.Syrk}},
	{"SolveTriangular", checkSolveTriangular, routines{driver.TrsmBatched, driver.Trsm}},
	{"Cholesky", checkCholesky, routines{driver.BlockCholesky, driver.PotrfBatched, driver.Potrf}},
	{"Solve", checkSolve, routines{driver.GetrfBatched, driver.Getrf}},
	{"QR", checkQR, routines{driver.Geqrf}},
	{"Eigen", checkEigen, routines{driver.Syevd}},
	{"SVD", checkSVD, routines{driver.GramLevels, driver.Gesvdp, driver.Gesvd}},
	{"FusedRidge", checkFusedRidge, routines{driver.ThreadRidge, driver.BlockRidge}},
}

// Run checks b, which takes a few seconds. Nothing else may use b meanwhile, or
// its memory would be taken for a leak.
func Run(ctx context.Context, b *backend.Backend) []Result { return RunCases(ctx, b, func(Case) {}) }

// RunCases is [Run], and also reports each case as it ends.
func RunCases(ctx context.Context, b *backend.Backend, report func(Case)) []Result {
	var results []Result
	run := func(name string, body func(*checker), seed int, routine driver.Routine) {
		for _, precision := range []backend.Precision{backend.Float64, backend.Float32} {
			c := checker{
				ctx:       ctx,
				backend:   b,
				name:      fmt.Sprintf("%s/%v", name, precision),
				precision: precision,
				routine:   routine,
				random:    rand.New(rand.NewPCG(1, uint64(seed))),
				report:    report,
			}
			body(&c)
			if c.failures > 1 {
				c.err = fmt.Errorf("%w (%d cases failed in all)", c.err, c.failures)
			}
			results = append(results, Result{Name: c.name, Err: c.err})
		}
	}
	for i, check := range checks {
		run(check.name, check.run, i, "")
	}
	if b.SharesHostMemory() {
		return results
	}
	for i, check := range checks {
		for _, routine := range check.rivals {
			run(fmt.Sprintf("%s by %s", check.name, routine), check.run, i, routine)
		}
	}
	run("Large", checkLarge, 0, "")
	return results
}
