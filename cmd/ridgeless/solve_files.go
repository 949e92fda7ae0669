package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/experiments/arrayfile"
	"github.com/ridgeless/ridgeless/linalg"
)

const resultHelp = "file for the result: .npy, .csv or .tsv"

// solveFlags are what svd, pinv and ridge share.
type solveFlags struct {
	backendFlags
	out, precision         string
	route                  linalg.Route
	cutoff                 float64
	header, index, decimal []string
}

func (f *solveFlags) register(command *cobra.Command, outHelp string) {
	f.backendFlags.register(command)
	flags := command.Flags()
	flags.StringVar(&f.out, "out", "", outHelp)
	flags.StringVar(&f.precision, "precision", "", "float64 or float32 (default: float32 if every input is)")
	flags.Float64Var(&f.cutoff, "cutoff", 0, "singular values up to this times the largest count as zero (default: min(max(m,n)·ε, √ε))")
	flags.StringSliceVar(&f.header, "header", nil, "whether a CSV file's first line names its columns: yes, no or auto; or one for each file")
	flags.StringSliceVar(&f.index, "index", nil, "whether a CSV file's first column names its rows: yes, no or auto; or one for each file")
	flags.StringSliceVar(&f.decimal, "decimal", nil, "a CSV file's decimal mark: point, comma or auto; or one for each file")
	_ = command.MarkFlagRequired("out")
}

func (f *solveFlags) registerRoute(command *cobra.Command) {
	command.Flags().TextVar(&f.route, "solver", linalg.Auto, "which `route` to take: auto, cholesky, qr or svd")
}

// solve checks the flags, reads the inputs, and calls work with a solver on the chosen backend.
func (f *solveFlags) solve(command *cobra.Command, sources []string, work func(linalg.Solver, []input) error) error {
	solver := linalg.Solver{Route: f.route, Cutoff: f.cutoff}
	switch {
	case f.out == "":
		return errors.New("--out is empty; say where to write the result")
	case !slices.Contains([]string{"", "float64", "float32"}, f.precision):
		return fmt.Errorf("--precision %q is unknown; use float64 or float32", f.precision)
	case !(f.cutoff >= 0 && f.cutoff < 1):
		return fmt.Errorf("--cutoff %g is relative to the largest singular value; use a value from 0 to below 1", f.cutoff)
	case f.cutoff == 0 && command.Flags().Changed("cutoff"):
		solver.Cutoff = -1 // to the library, 0 means the default
	}
	var err error
	if solver.Backend, err = f.open(command); err != nil {
		return err
	}
	defer solver.Backend.Close()
	inputs := make([]input, len(sources))
	for i := range sources {
		if inputs[i], err = f.read(command, sources, i); err != nil {
			return err
		}
	}
	return work(solver, inputs)
}

// An input is a file's array, seen as a batch of matrices. A vector is one column.
type input struct {
	linalg.Batch
	array arrayfile.Array
}

// batchShape returns the batch axis, or nil if the file has none.
func (in input) batchShape() []int {
	if len(in.array.Shape) < 3 {
		return nil
	}
	return []int{in.array.Shape[0]}
}

func batchOf(array arrayfile.Array, members, rows, cols int) linalg.Batch {
	if array.Float32 != nil {
		return linalg.FromSlice(array.Float32, members, rows, cols)
	}
	return linalg.FromSlice(array.Float64, members, rows, cols)
}

// choose returns a CSV flag's answer for input i.
func choose(flag string, answers []string, i, inputs int, yes, no string) (arrayfile.Choice, error) {
	if len(answers) == 0 {
		return arrayfile.Auto, nil
	}
	if len(answers) != 1 && len(answers) != inputs {
		return 0, fmt.Errorf("--%s has %d answers for %d file(s); give one for all, or one for each", flag, len(answers), inputs)
	}
	answer := answers[i%len(answers)]
	choice, ok := map[string]arrayfile.Choice{"auto": arrayfile.Auto, yes: arrayfile.Yes, no: arrayfile.No}[answer]
	if !ok {
		return 0, fmt.Errorf("--%s %q is unknown; use %s, %s or auto", flag, answer, yes, no)
	}
	return choice, nil
}

func (f *solveFlags) read(command *cobra.Command, sources []string, i int) (input, error) {
	header, errHeader := choose("header", f.header, i, len(sources), "yes", "no")
	index, errIndex := choose("index", f.index, i, len(sources), "yes", "no")
	comma, errDecimal := choose("decimal", f.decimal, i, len(sources), "comma", "point")
	if err := errors.Join(errHeader, errIndex, errDecimal); err != nil {
		return input{}, err
	}
	array, err := arrayfile.Read(sources[i], arrayfile.Options{
		Header: header, Index: index, DecimalComma: comma, Notify: func(message string) { command.PrintErrln(message) },
	})
	if err != nil {
		return input{}, err
	}
	if f.precision == "float64" && array.Float32 != nil {
		array.Float64, array.Float32 = convert[float64](array.Float32), nil
	} else if f.precision == "float32" && array.Float64 != nil {
		tooLarge := func(x float64) bool { return math.Abs(x) > math.MaxFloat32 && !math.IsInf(x, 0) }
		if at := slices.IndexFunc(array.Float64, tooLarge); at >= 0 {
			return input{}, fmt.Errorf("%s holds %g, which is too large for float32; use --precision float64", sources[i], array.Float64[at])
		}
		array.Float64, array.Float32 = nil, convert[float32](array.Float64)
	}
	switch dims := array.Shape; len(dims) {
	case 1:
		return input{batchOf(array, 1, dims[0], 1), array}, nil
	case 2:
		return input{batchOf(array, 1, dims[0], dims[1]), array}, nil
	case 3:
		return input{batchOf(array, dims[0], dims[1], dims[2]), array}, nil
	}
	return input{}, fmt.Errorf("%s has the shape %v; reshape it to (rows, cols) or (batch, rows, cols)", sources[i], array.Shape)
}

func convert[To, From float32 | float64](from []From) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = To(x)
	}
	return to
}

// An output is a file to write. One with no path was not asked for.
type output struct {
	path  string
	shape []int
}

// checkOutputs refuses outputs that cannot be written, or would replace an input or each other.
func checkOutputs(sources []string, outputs ...output) error {
	for i, out := range outputs {
		if out.path == "" {
			continue
		}
		if slices.ContainsFunc(sources, func(source string) bool { return sameFile(out.path, arrayfile.Path(source)) }) {
			return fmt.Errorf("writing %s would replace an input; name another file", out.path)
		}
		if slices.ContainsFunc(outputs[:i], func(other output) bool { return sameFile(out.path, other.path) }) {
			return fmt.Errorf("%s is named for two results; name a file for each", out.path)
		}
		if err := arrayfile.CheckWrite(out.path, len(out.shape)); err != nil {
			return err
		}
	}
	return nil
}

// sameFile also knows two names for a file that does not exist yet.
func sameFile(a, b string) bool {
	same := func(a, b string) bool {
		x, errX := os.Stat(a)
		y, errY := os.Stat(b)
		return errX == nil && errY == nil && os.SameFile(x, y)
	}
	return same(a, b) || filepath.Base(a) == filepath.Base(b) && same(filepath.Dir(a), filepath.Dir(b))
}

// write stores the batches one after another.
func (o output) write(command *cobra.Command, batches ...linalg.Batch) error {
	if o.path == "" {
		return nil
	}
	array, precision := arrayfile.Array{Shape: o.shape}, batches[0].Precision()
	if precision == backend.Float32 {
		array.Float32 = joined(batches, linalg.Batch.Float32s)
	} else {
		array.Float64 = joined(batches, linalg.Batch.Float64s)
	}
	if err := arrayfile.Write(o.path, array); err != nil {
		return err
	}
	command.PrintErrf("Wrote %s: %v, shape %v\n", o.path, precision, o.shape)
	return nil
}

func joined[T any](batches []linalg.Batch, entries func(linalg.Batch) []T) []T {
	all := slices.Grow(entries(batches[0]), len(entries(batches[0]))*(len(batches)-1))
	for _, batch := range batches[1:] {
		all = append(all, entries(batch)...)
	}
	return all
}
