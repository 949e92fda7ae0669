package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/google/renameio/v2/maybe"
	"github.com/spf13/cobra"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/experiments"
)

type submitFlags struct {
	backendFlags
	out, dataDir          string
	shards, throttle      int
	partition, gpus, time string
	sbatch                []string
	requeue, dryRun       bool
}

func submitCommands() []*cobra.Command {
	var f submitFlags
	command := &cobra.Command{
		Use:   "submit [SPEC] [key=value ...] --shards N",
		Short: "Run a sweep as a Slurm job array, with a merge job after it",
		Long: `Run a sweep as a Slurm job array, with a merge job after it.

Each task runs one shard of the trials into OUT/shards/I, and logs to OUT/slurm.
The merged result goes to OUT. Submitting the same command again resumes.
--threads is also the number of CPUs that each task asks for.`,
		Example: `  ridgeless submit denoise/fig1 trials=200 --shards 20 --partition gpu --gpus 1 --time 2:00:00 --requeue
  ridgeless submit sweep.yaml --shards 8 --threads 16 --sbatch=--account=lab --sbatch=--mem=32G --dry-run`,
		ValidArgsFunction: completePresets,
		RunE:              f.submit,
	}
	f.register(command)
	flags := command.Flags()
	flags.Lookup("threads").Usage = "CPUs for each task (default: Slurm's, usually 1)"
	flags.StringVar(&f.out, "out", "", "result folder, which the nodes must share (default: one under results/, named after the spec)")
	flags.StringVar(&f.dataDir, "data-dir", "", "folder of the datasets (default: $RIDGELESS_DATA, then the user's cache folder)")
	flags.IntVar(&f.shards, "shards", 0, "tasks in the array")
	flags.IntVar(&f.throttle, "throttle", 0, "most tasks to run at once (default: no limit)")
	flags.StringVar(&f.partition, "partition", "", "Slurm partition")
	flags.StringVar(&f.gpus, "gpus", "", "GPUs for each task, as N or TYPE:N")
	flags.StringVar(&f.time, "time", "", "time limit of each task, such as 90, 2:00:00 or 1-12")
	flags.BoolVar(&f.requeue, "requeue", false, "requeue a task that is pre-empted or nears its time limit")
	flags.StringArrayVar(&f.sbatch, "sbatch", nil, "a further option for both jobs, such as --sbatch=--account=lab; may be repeated")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the two scripts, and stop")
	return []*cobra.Command{command}
}

func (f *submitFlags) submit(command *cobra.Command, args []string) error {
	spec, err := loadSpec(args)
	if err != nil {
		return err
	}
	if err := f.checkFlags(); err != nil {
		return err
	}
	if f.out, err = filepath.Abs(cmp.Or(f.out, defaultOut(spec))); err != nil {
		return err
	}
	estimate, err := f.checkSweep(command, spec)
	if err != nil {
		return err
	}
	specFile := filepath.Join(f.slurmDir(), spec.FolderName()+".yaml")
	array, merge, err := f.jobs(specFile)
	if err != nil {
		return err
	}
	command.PrintErrf("%d cells, %d trials each, in %d shards; a task needs about %s of memory\n",
		estimate.Cells, estimate.Rows/estimate.Cells, f.shards, humanize.IBytes(uint64(estimate.Memory)))
	if f.dryRun {
		command.PrintErrln("the spec would be frozen as", specFile)
		_, err := fmt.Fprint(command.OutOrStdout(), array.script(), "\n", merge.after("ARRAY_JOB_ID").script())
		return err
	} else if estimate.Missing == 0 {
		command.PrintErrln("nothing to submit: every trial is already in", f.out)
		return nil
	}

	ctx := command.Context()
	if queued, err := slurmOutput(ctx, "", "squeue", "--noheader", "--me", "--format=%i", "--name="+f.jobName()); err != nil {
		return err
	} else if queued != "" {
		return fmt.Errorf("Slurm still has jobs for %s; wait for them, or end them with scancel --name=%s", f.out, f.jobName()) //nolint:staticcheck // a name
	}
	if err := freeze(spec, specFile); err != nil {
		return fmt.Errorf("cannot write to the result folder (%w); choose another with --out", err)
	}
	arrayID, err := array.submit(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintln(command.OutOrStdout(), "array job", arrayID)
	mergeID, err := merge.after(arrayID).submit(ctx)
	if err != nil {
		return fmt.Errorf("the array is submitted, but not its merge job (%w); when the array ends, run\n  %s", err, merge.command)
	}
	fmt.Fprintln(command.OutOrStdout(), "merge job", mergeID)
	command.PrintErrf("logs go to %s, and the merged result to %s\n", f.slurmDir(), f.out)
	return nil
}

var (
	backendPattern = regexp.MustCompile(`^(auto|cpu|cuda(:\d+)?)$`)
	gpusPattern    = regexp.MustCompile(`^([\w.-]+:)?[1-9]\d*$`)
	// Minutes, M:S, H:M:S, D-H, D-H:M or D-H:M:S.
	timePattern = regexp.MustCompile(`^(\d+-)?\d+(:\d+){0,2}$`)
)

func (f *submitFlags) checkFlags() error {
	if f.gpus != "" && f.name == "auto" {
		f.name = "cuda" // a task that holds a GPU must not fall back to the CPU
	}
	notOption := slices.IndexFunc(f.sbatch, func(option string) bool { return !strings.HasPrefix(option, "--") })
	switch {
	case f.shards < 1:
		return errors.New("give the number of tasks with --shards, such as --shards 10")
	case f.throttle < 0:
		return errors.New("--throttle cannot be negative; leave it out for no limit")
	case !backendPattern.MatchString(f.name):
		return fmt.Errorf("unknown backend %q: use auto, cpu, cuda or cuda:I", f.name)
	case f.gpus != "" && !gpusPattern.MatchString(f.gpus):
		return fmt.Errorf("--gpus %s is not N or TYPE:N, such as 2 or a100:1; leave it out for no GPU", f.gpus)
	case f.gpus != "" && f.name == "cpu":
		return errors.New("--backend cpu would leave the GPUs idle; drop it or --gpus")
	case f.time != "" && !timePattern.MatchString(f.time):
		return fmt.Errorf("--time %s is not one of Slurm's forms; write minutes (90), H:M:S (2:00:00) or D-H (1-12)", f.time)
	case notOption >= 0:
		return fmt.Errorf("--sbatch %s is not a long option of sbatch; write it as --sbatch=--account=lab", f.sbatch[notOption])
	case strings.HasPrefix(f.name, "cuda") && !builtWithCUDA() && !f.dryRun:
		return errors.New("this program was built without CUDA, so no task could use a GPU; submit with the Linux release, or build with `make cuda`")
	}
	return nil
}

func builtWithCUDA() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-tags" && slices.Contains(strings.Split(s.Value, ","), "cuda")
	})
}

// checkSweep refuses what the tasks or the merge would, as far as a login node can tell.
func (f *submitFlags) checkSweep(command *cobra.Command, spec *experiments.Spec) (estimate experiments.Estimate, err error) {
	options, err := f.options(command)
	if err != nil {
		return estimate, err
	}
	options.Memory = cmp.Or(options.Memory, math.MaxInt) // this machine's says nothing about the nodes'
	b, err := backend.Open("cpu", options)
	if err != nil {
		return estimate, err
	}
	defer b.Close()
	sweep := experiments.Options{Out: f.out, DataDir: f.dataDir}
	if estimate, err = experiments.DryRun(command.Context(), b, spec, sweep); err != nil {
		return estimate, err
	}
	if trials := estimate.Rows / estimate.Cells; f.shards > trials {
		return estimate, fmt.Errorf("%d shards are more than the %d trials; use at most --shards %d, or raise trials", f.shards, trials, trials)
	}
	// The shards of an earlier submission have one spec, so the first that started speaks for all.
	for shard := range f.shards {
		sweep.Out, sweep.Shard, sweep.Shards = filepath.Join(f.shardsDir(), strconv.Itoa(shard)), shard, f.shards
		if _, err := os.Stat(filepath.Join(sweep.Out, "run.json")); err == nil {
			_, err = experiments.DryRun(command.Context(), b, spec, sweep)
			return estimate, err
		}
	}
	return estimate, nil
}

// freeze writes the resolved spec, so that editing the user's file cannot split the shards.
func freeze(spec *experiments.Spec, path string) error {
	text, err := spec.YAML()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return maybe.WriteFile(path, text, 0o666)
}
