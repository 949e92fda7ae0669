package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ridgeless/ridgeless/linalg"
)

func solverCommands() []*cobra.Command {
	return []*cobra.Command{svdCommand(), pinvCommand(), ridgeCommand()}
}

const inputHelp = `

Inputs are npy, npz (FILE.npz:NAME picks an array) or CSV files. An array of shape
(batch, rows, cols) is a batch: members that cannot be solved are written as NaN and
named, and the exit status is then 1.`

func svdCommand() *cobra.Command {
	var (
		f      solveFlags
		rank   int
		format string
	)
	command := &cobra.Command{
		Use:     "svd A --out DIR",
		Short:   "Factor a matrix, or a batch, by the singular value decomposition",
		Long:    "Write the thin A = U·diag(s)·Vt as u.npy, s.npy and vt.npy." + inputHelp,
		Example: "  ridgeless svd a.npy --out factors --rank 50",
		Args:    inputCount("A"),
		RunE: func(command *cobra.Command, sources []string) error {
			if format != "npy" && format != "csv" {
				return fmt.Errorf("--format %q is unknown; use npy or csv", format)
			}
			if slices.Contains([]string{".npy", ".npz", ".csv", ".tsv"}, strings.ToLower(filepath.Ext(f.out))) {
				return fmt.Errorf("--out %s looks like a file, but svd writes three; name a folder, and pick their type with --format", f.out)
			}
			truncated := command.Flags().Changed("rank")
			return f.solve(command, sources, func(solver linalg.Solver, inputs []input) error {
				a := inputs[0]
				_, m, n := a.Shape()
				k := min(m, n)
				if truncated {
					if k = rank; rank < 1 || rank > min(m, n) {
						return fmt.Errorf("--rank is %d but A is %d×%d; use 1 to %d", rank, m, n, min(m, n))
					}
				}
				file := func(name string, shape ...int) output {
					return output{filepath.Join(f.out, name+"."+format), slices.Concat(a.batchShape(), shape)}
				}
				u, s, vt := file("u", m, k), file("s", k), file("vt", k, n)
				if err := os.Mkdir(f.out, 0o777); err == nil {
					defer os.Remove(f.out) // which succeeds only if nothing was written
				} else if info, _ := os.Stat(f.out); info == nil || !info.IsDir() {
					return fmt.Errorf("cannot make the folder %s (%w); name a new or existing folder inside one that exists", f.out, errors.Unwrap(err))
				}
				if err := checkOutputs(sources, u, s, vt); err != nil {
					return err
				}
				factors, err := solver.TruncatedSVD(command.Context(), a.Batch, k)
				return conclude(command, factors.Reports, err, func() error {
					return errors.Join(u.write(command, factors.U), s.write(command, factors.S), vt.write(command, factors.Vt))
				})
			})
		},
	}
	f.register(command, "folder for the three factors")
	command.Flags().IntVar(&rank, "rank", 0, "keep only this many leading triplets (default: all)")
	command.Flags().StringVar(&format, "format", "npy", "npy or csv")
	return command
}

func pinvCommand() *cobra.Command {
	var f solveFlags
	command := &cobra.Command{
		Use:     "pinv A --out FILE",
		Short:   "Take the pseudoinverse of a matrix, or of a batch",
		Long:    "Write the Moore–Penrose pseudoinverse of A." + inputHelp,
		Example: "  ridgeless pinv a.csv --out inverse.csv",
		Args:    inputCount("A"),
		RunE: func(command *cobra.Command, sources []string) error {
			if err := checkOutputs(sources, output{path: f.out}); err != nil {
				return err
			}
			return f.solve(command, sources, func(solver linalg.Solver, inputs []input) error {
				a := inputs[0]
				_, m, n := a.Shape()
				x := output{f.out, append(a.batchShape(), n, m)}
				if err := checkOutputs(sources, x); err != nil {
					return err
				}
				solution, err := solver.Pinv(command.Context(), a.Batch)
				return conclude(command, solution.Reports, err, func() error { return x.write(command, solution.X) })
			})
		},
	}
	f.register(command, resultHelp)
	f.registerRoute(command)
	return command
}

func inputCount(names ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) != len(names) {
			return fmt.Errorf("%s takes %s but was given %d file(s); usage: %s", command.Name(), strings.Join(names, " and "), len(args), command.UseLine())
		}
		return nil
	}
}

// conclude writes the results unless no member was solved, and prints each member's report.
func conclude(command *cobra.Command, reports []linalg.Report, solving error, write func() error) error {
	var partial *linalg.BatchError
	if solving != nil && (!errors.As(solving, &partial) || len(partial.Failed) == len(reports)) {
		return solving
	}
	if err := write(); err != nil {
		return err
	}
	table := newTable(command.OutOrStdout(), "member\troute\trank\tcondition")
	for member, report := range reports {
		if report.Err != nil {
			fmt.Fprintf(table, "%d\tfailed\t-\t%v\n", member, report.Err)
		} else {
			fmt.Fprintf(table, "%d\t%v\t%d\t%.3g\n", member, report.Route, report.Rank, report.Condition)
		}
	}
	if solving != nil {
		solving = fmt.Errorf("%w; failed members were written as NaN, and the others are sound", solving)
	}
	return errors.Join(table.Flush(), solving)
}

func newTable(w io.Writer, heading string) *tabwriter.Writer {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, heading)
	return table
}
