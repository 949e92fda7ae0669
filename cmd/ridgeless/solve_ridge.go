package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/stat"

	"github.com/ridgeless/ridgeless/linalg"
	"github.com/ridgeless/ridgeless/linalg/resident"
)

type ridgeFlags struct {
	solveFlags
	lambdas        []float64
	perTarget      bool
	keep, loo, gcv string
}

var keepChoices = map[string]linalg.Keep{"all": linalg.KeepAll, "best": linalg.KeepBest, "best-per-target": linalg.KeepBestPerTarget}

func ridgeCommand() *cobra.Command {
	var f ridgeFlags
	command := &cobra.Command{
		Use:   "ridge A B --lambda L[,L...] --out FILE",
		Short: "Solve ridge regressions, or least squares of minimum norm",
		Long: `Write the X that minimises |AX - B|² + L·|X|². A has a row for each sample, and no
intercept is added. L = 0 gives the least-squares solution of minimum norm.

Several penalties give the path: one X for each, along a new first axis, and a table
of leave-one-out and generalised cross-validation errors.` + inputHelp,
		Example: `  ridgeless ridge a.csv b.csv --lambda 0 --out x.csv
  ridgeless ridge data.npz:X data.npz:y --lambda 0,0.1,1,10 --keep best --out x.npy`,
		Args: inputCount("A", "B"),
		RunE: func(command *cobra.Command, sources []string) error {
			if _, ok := keepChoices[f.keep]; !ok {
				return fmt.Errorf("--keep %q is unknown; use all, best or best-per-target", f.keep)
			}
			if err := errors.Join(resident.Options{}.Validate(f.lambdas...), checkOutputs(sources, output{path: f.out}, output{path: f.loo}, output{path: f.gcv})); err != nil {
				return err
			}
			return f.solve(command, sources, func(solver linalg.Solver, inputs []input) error {
				return f.regress(command, sources, solver, inputs[0], inputs[1])
			})
		},
	}
	f.register(command, resultHelp)
	f.registerRoute(command)
	flags := command.Flags()
	flags.Float64SliceVar(&f.lambdas, "lambda", nil, "the `penalty`, or several separated by commas")
	flags.Lookup("lambda").DefValue = ""
	flags.BoolVar(&f.perTarget, "per-target", false, "--lambda gives one penalty for each column of B, not a path")
	flags.StringVar(&f.keep, "keep", "all", "which solutions of a path to write: all, best or best-per-target, by leave-one-out error")
	flags.StringVar(&f.loo, "loo", "", "also write the leave-one-out error of each penalty and target to this file")
	flags.StringVar(&f.gcv, "gcv", "", "also write the generalised cross-validation errors to this file")
	_ = command.MarkFlagRequired("lambda")
	for _, ofPath := range []string{"keep", "loo", "gcv"} {
		command.MarkFlagsMutuallyExclusive("per-target", ofPath)
	}
	return command
}

// alignTargets reads B's shape in the light of A's. It returns B as matrices, and
// the batch and target axes of the results, each of which may be absent.
func alignTargets(a, b input) (targets linalg.Batch, batchAxis, targetAxis []int, err error) {
	members, m, _ := a.Shape()
	switch dims := b.array.Shape; {
	case len(dims) == 1:
		return b.Batch, a.batchShape(), nil, nil
	case a.batchShape() != nil && slices.Equal(dims, []int{members, m}):
		if members == m && m > 1 {
			return targets, nil, nil, fmt.Errorf("a B of %d×%d may be a vector for each member of A or one matrix for all; "+
				"save it with the shape (%[1]d, %[1]d, 1) or (1, %[1]d, %[1]d)", m, m)
		}
		return batchOf(b.array, members, m, 1), a.batchShape(), nil, nil
	}
	batchAxis = a.batchShape()
	count, _, k := b.Shape()
	if b.batchShape() != nil && members == 1 {
		batchAxis = []int{count}
	}
	return b.Batch, batchAxis, []int{k}, nil
}

func (f *ridgeFlags) regress(command *cobra.Command, sources []string, solver linalg.Solver, a, b input) error {
	targets, batchAxis, targetAxis, err := alignTargets(a, b)
	if err != nil {
		return err
	}
	_, _, n := a.Shape()
	x := output{f.out, slices.Concat(batchAxis, []int{n}, targetAxis)}
	keep, ctx := keepChoices[f.keep], command.Context()
	several := len(f.lambdas) > 1 && !f.perTarget
	if several && keep == linalg.KeepAll {
		x.shape = slices.Insert(x.shape, 0, len(f.lambdas))
	}
	errorShape := slices.Concat(batchAxis, []int{len(f.lambdas)}, targetAxis)
	loo, gcv := output{f.loo, errorShape}, output{f.gcv, errorShape}
	if err := checkOutputs(sources, x, loo, gcv); err != nil {
		return err
	}

	if !several && f.loo == "" && f.gcv == "" {
		var solution linalg.Solution
		if f.perTarget {
			solution, err = solver.RidgePerTarget(ctx, a.Batch, targets, f.lambdas)
		} else {
			solution, err = solver.Ridge(ctx, a.Batch, targets, f.lambdas[0])
		}
		return conclude(command, solution.Reports, err, func() error { return x.write(command, solution.X) })
	}
	path, err := solver.RidgePath(ctx, a.Batch, targets, f.lambdas, keep)
	return conclude(command, path.Reports, err, func() error {
		return errors.Join(x.write(command, path.X...), loo.write(command, path.LeaveOneOut), gcv.write(command, path.GCV), f.printPath(command, path))
	})
}

// printPath prints the errors of each penalty, averaged over the targets.
func (f *ridgeFlags) printPath(command *cobra.Command, path linalg.Path) error {
	table := newTable(command.OutOrStdout(), "member\tlambda\tleave-one-out\tgcv\tbest for")
	for member, best := range path.Best {
		loo, gcv := path.LeaveOneOut.Matrix(member), path.GCV.Matrix(member)
		for l := 0; path.Reports[member].Err == nil && l < len(f.lambdas); l++ {
			var winners []int
			for target, index := range best {
				if index == l {
					winners = append(winners, target)
				}
			}
			verdict := "-"
			if len(winners) == len(best) {
				verdict = "all"
			} else if winners != nil {
				verdict = fmt.Sprint("targets ", winners)
			}
			fmt.Fprintf(table, "%d\t%g\t%.8g\t%.8g\t%s\n", member, f.lambdas[l], stat.Mean(loo.RawRowView(l), nil), stat.Mean(gcv.RawRowView(l), nil), verdict)
		}
	}
	fmt.Fprintln(table)
	return table.Flush()
}
