// Command solve is ridgeless's side of the comparisons in ../measure.py. It loads
// its inputs once, and answers each line of standard input with a line of JSON:
// "run" times one solve, and "save" writes the last one's results.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/experiments/arrayfile"
	"github.com/ridgeless/ridgeless/linalg"
)

var (
	solverName = flag.String("solver", "", "gemm, syrk, cholesky, svd, pinv, ridge or path")
	threads    = flag.Int("threads", 0, "CPU threads")
	rank       = flag.Int("rank", 0, "triplets to keep; 0 for all")
	penalties  = flag.String("lambda", "0", "penalties, separated by commas")
	out        = flag.String("out", ".", "folder for the results")
)

type results map[string]linalg.Batch

// A job is one solver on its inputs.
type job struct {
	linalg.Solver
	a, b    linalg.Batch
	lambdas []float64
}

func main() {
	flag.Parse()
	if err := serve(); err != nil {
		log.Fatal(err)
	}
}

func serve() (err error) {
	var j job
	if j.Backend, err = backend.Open("cpu", backend.Options{Threads: *threads}); err != nil {
		return err
	}
	defer j.Backend.Close()
	if err := j.load(); err != nil {
		return err
	}
	var last results
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		var elapsed time.Duration
		switch requests.Text() {
		case "run":
			clear(last)
			runtime.GC() // NumPy's previous results are freed off the clock too
			last, elapsed, err = j.run(context.Background())
		case "save":
			err = last.save()
		}
		if err != nil {
			return err
		}
		fmt.Printf("{\"seconds\": %g, \"peak_bytes\": %d}\n", elapsed.Seconds(), j.Backend.Usage().Peak)
	}
	return nil
}

func (j *job) load() error {
	for text := range strings.SplitSeq(*penalties, ",") {
		lambda, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return err
		}
		j.lambdas = append(j.lambdas, lambda)
	}
	for i, input := range []*linalg.Batch{&j.a, &j.b}[:min(flag.NArg(), 2)] {
		array, err := arrayfile.Read(flag.Arg(i), arrayfile.Options{})
		if err != nil {
			return err
		}
		shape := append([]int{1, 1, 1}, array.Shape...)[len(array.Shape):]
		*input = linalg.FromSlice(array.Float64, shape[0], shape[1], shape[2])
	}
	return nil
}

// run times a solver as a user calls it, from host memory to newly allocated results.
func (j *job) run(ctx context.Context) (results, time.Duration, error) {
	start := time.Now()
	switch *solverName {
	case "svd":
		_, m, n := j.a.Shape()
		k := *rank
		if k == 0 {
			k = min(m, n)
		}
		f, err := j.TruncatedSVD(ctx, j.a, k)
		return results{"u": f.U, "s": f.S, "vt": f.Vt}, time.Since(start), err
	case "pinv":
		solution, err := j.Pinv(ctx, j.a)
		return results{"x": solution.X}, time.Since(start), err
	case "ridge":
		solution, err := j.Ridge(ctx, j.a, j.b, j.lambdas[0])
		return results{"x": solution.X}, time.Since(start), err
	case "path":
		path, err := j.RidgePath(ctx, j.a, j.b, j.lambdas, linalg.KeepBest)
		if err != nil {
			return nil, 0, err
		}
		return results{"x": path.X[0], "loo": path.LeaveOneOut}, time.Since(start), nil
	}
	return j.runKernel(ctx)
}

// runKernel times a primitive on square matrices, into memory that is already mapped.
func (j *job) runKernel(ctx context.Context) (results, time.Duration, error) {
	s := j.Backend.Scope(ctx)
	defer s.Close()
	_, n, _ := j.a.Shape()
	a := s.Borrow(backend.HostOf(j.a.Float64s(), 1, n, n))
	c := s.Clone(backend.Float64, a)
	start := time.Now()
	switch *solverName {
	case "gemm":
		s.Gemm(1, a, s.Borrow(backend.HostOf(j.b.Float64s(), 1, n, n)), 0, c)
	case "syrk":
		s.Syrk(1, a, 0, c)
	case "cholesky":
		if slices.Contains(s.Cholesky(c), true) {
			s.Fail(errors.New("the matrix is not positive definite"))
		}
	default:
		s.Fail(fmt.Errorf("unknown solver %q", *solverName))
	}
	elapsed := time.Since(start)
	return results{"x": linalg.FromSlice(s.Values(c), 1, n, n)}, elapsed, s.Err()
}

// save writes result-NAME.npy, with NumPy's shapes.
func (r results) save() (err error) {
	for name, batch := range r {
		members, rows, cols := batch.Shape()
		shape := []int{members, rows, cols}
		if name == "s" {
			shape = []int{members, cols}
		}
		if members == 1 {
			shape = shape[1:]
		}
		err = errors.Join(err, arrayfile.Write(filepath.Join(*out, "result-"+name+".npy"), arrayfile.Array{Shape: shape, Float64: batch.Float64s()}))
	}
	return err
}
