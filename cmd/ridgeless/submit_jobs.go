package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A slurmJob is a batch script.
type slurmJob struct {
	options        []string // of sbatch
	setup, command string   // shell
}

func (f *submitFlags) slurmDir() string  { return filepath.Join(f.out, "slurm") }
func (f *submitFlags) shardsDir() string { return filepath.Join(f.out, "shards") }

// jobName is shared by the jobs of one result folder, so that squeue and scancel find them.
func (f *submitFlags) jobName() string {
	hash := sha256.Sum256([]byte(f.out))
	return fmt.Sprintf("ridgeless-%x", hash[:4])
}

// warningSeconds is how long before its time limit a task is asked to stop. Slurm may ask up to a minute earlier.
const warningSeconds = 60

// requeueingTask runs the command %s. The USR1 that warns of the time limit reaches only the
// shell, which passes it on; the TERM of a pre-emption reaches every process, and Slurm requeues.
const requeueingTask = `stored() { tail -n +2 "$shard/trials.csv" 2>/dev/null | wc -l; }
before=$(stored) warned=
%s &
task=$!
trap 'warned=yes; kill -USR1 "$task"' USR1
trap : TERM
wait "$task"; status=$?
while kill -0 "$task" 2>/dev/null; do wait "$task"; status=$?; done # a signal cuts wait short
if [ "$status" -ne 0 ] && [ -n "$warned" ]; then
	[ "$(stored)" -gt "$before" ] && exec scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
	echo "ridgeless: no trial finished within the time limit, so the task is not requeued; submit again with a longer --time" >&2
fi
exit "$status"`

// jobs returns the array of shards and the job that merges them.
func (f *submitFlags) jobs(specFile string) (array, merge slurmJob, err error) {
	program, errProgram := os.Executable()
	here, errHere := os.Getwd()
	shared := slices.Concat([]string{"--job-name=" + f.jobName(), "--open-mode=append", "--nodes=1", "--ntasks=1"},
		optionIf("--partition=", f.partition), optionIf("--time=", f.time))
	tasks := fmt.Sprintf("--array=0-%d", f.shards-1)
	if f.throttle > 0 {
		tasks += fmt.Sprint("%", f.throttle)
	}
	array.options = slices.Concat(shared, []string{tasks, f.logOption("task-%a.log")}, optionIf("--gres=gpu:", f.gpus), optionIf("--cpus-per-task=", f.threads))
	// Paths in the spec are relative to where it was submitted.
	array.setup = fmt.Sprintf("cd %s || exit\nshard=%s/$SLURM_ARRAY_TASK_ID\n", shellWords(here), shellWords(f.shardsDir()))
	run := shellWords(slices.Concat([]string{program, "run", specFile, "--backend=" + f.name},
		optionIf("--threads=", f.threads), optionIf("--memory=", f.memory), optionIf("--data-dir=", f.dataDir))...) +
		fmt.Sprintf(` --shard="$SLURM_ARRAY_TASK_ID/%d" --out="$shard"`, f.shards)
	array.command = "exec " + run
	if f.requeue {
		array.options = append(array.options, "--requeue", fmt.Sprint("--signal=B:USR1@", warningSeconds))
		array.command = fmt.Sprintf(requeueingTask, run)
	}
	array.options = append(array.options, f.sbatch...)
	merge.options = slices.Concat(shared, []string{f.logOption("merge.log")}, f.sbatch)
	merge.command = shellWords(program, "merge", "--out="+f.out, f.shardsDir()) + "/*"
	if i := slices.IndexFunc(array.options, func(option string) bool { return strings.ContainsAny(option, "\r\n") }); i >= 0 {
		return array, merge, fmt.Errorf("a batch script cannot hold the line break in %q; use a name without one", array.options[i])
	}
	return array, merge, errors.Join(errProgram, errHere)
}

// logOption escapes the folder for --output, which is a pattern. Any backslash turns
// the whole pattern off, so the tasks must then share one log.
func (f *submitFlags) logOption(pattern string) string {
	if strings.Contains(f.out, `\`) {
		return "--output=" + strings.ReplaceAll(f.slurmDir(), `\`, `\\`) + "/" + strings.ReplaceAll(pattern, "%a", "all")
	}
	return "--output=" + strings.ReplaceAll(f.slurmDir(), "%", "%%") + "/" + pattern
}

// optionIf returns the option with its value, or nothing for the zero value.
func optionIf[T comparable](prefix string, value T) []string {
	var unset T
	if value == unset {
		return nil
	}
	return []string{fmt.Sprint(prefix, value)}
}

// after makes the job wait for another to end, in any way: after one failed task, an
// afterok job would be pending for ever.
func (j slurmJob) after(id string) slurmJob {
	j.options = slices.Concat(j.options, []string{"--dependency=afterany:" + id})
	return j
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func shellWords(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

func (j slurmJob) script() string {
	text := "#!/bin/sh\n"
	for _, option := range j.options {
		// sbatch reads these lines itself: it expands nothing, and a backslash escapes even inside quotes.
		if name, value, ok := strings.Cut(option, "="); ok && !plainWord.MatchString(option) {
			option = name + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
		}
		text += "#SBATCH " + option + "\n"
	}
	return text + j.setup + j.command + "\n"
}

// submit returns the job's id. The options are also given as arguments, since
// variables such as SBATCH_PARTITION override a script's own.
func (j slurmJob) submit(ctx context.Context) (string, error) {
	output, err := slurmOutput(ctx, j.script(), "sbatch", append([]string{"--parsable"}, j.options...)...)
	id, _, _ := strings.Cut(output, ";") // a cluster's name may follow
	return id, err
}

func slurmOutput(ctx context.Context, input, program string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, program, args...)
	var complaint bytes.Buffer
	command.Stdin, command.Stderr = strings.NewReader(input), &complaint
	output, err := command.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("%s is not on the PATH; submit from a Slurm login node, or see the scripts with --dry-run", program)
	} else if err != nil {
		return "", fmt.Errorf("%s failed (%w): %s", program, err, bytes.TrimSpace(complaint.Bytes()))
	}
	return strings.TrimSpace(string(output)), nil
}
