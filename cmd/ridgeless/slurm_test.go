//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

func slurmCall(t *testing.T, input, program string, args ...string) string {
	t.Helper()
	output, err := slurmOutput(t.Context(), input, program, args...)
	durableCheck(t, err)
	return output
}

// slurmAwait gives up, showing the queue and the logs, if Slurm has stalled.
func slurmAwait(t *testing.T, what string, pause time.Duration, reached func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !reached(); time.Sleep(pause) {
		if time.Now().After(deadline) {
			logs, _ := exec.Command("sh", "-c", `squeue; tail -n 20 "$0"/slurm/*.log`, submitOddName).CombinedOutput()
			t.Fatalf("gave up waiting for %s:\n%s", what, logs)
		}
	}
}

func TestArrayOnRealSlurm(t *testing.T) {
	// Never on a cluster that the machine happens to belong to.
	if os.Getenv("RIDGELESS_TEST_SLURM") == "" {
		t.Skip("needs the one-node Slurm that .ci/slurm starts")
	}
	t.Chdir(t.TempDir())
	t.Setenv(durableAsProgram, "1")
	t.Setenv("SBATCH_PARTITION", "elsewhere")
	line := submitLine("trials=6000", "--shards=3", "--throttle=2", "--partition=main", "--time=30", "--threads=1", "--requeue")

	// sbatch must read a printed script's quoting as it was meant. This one logs that its spec is not there.
	odder := submitOddName + `\n`
	durableCheck(t, os.MkdirAll(filepath.Join(odder, "slurm"), 0o777))
	scripts := strings.Split(durableExecute(t, 0, append(line, "--out="+odder, "--shards=1", "--dry-run")...), "#!/bin/sh")
	slurmCall(t, "#!/bin/sh"+scripts[1], "sbatch", "--partition=main")

	array := regexp.MustCompile(`array job (\d+)`).FindStringSubmatch(durableExecute(t, 0, line...))[1]
	durableRequire(t, durableExecute(t, 1, line...), "still has jobs")
	// Task 1 is pre-empted, and task 2 is warned of its time limit.
	for _, stop := range [][]string{{"1", "scontrol", "requeue"}, {"2", "scancel", "--batch", "--signal=USR1"}} {
		task := array + "_" + stop[0]
		slurmAwait(t, "trials from "+task, 5*time.Millisecond, func() bool {
			return durableSize(filepath.Join(submitOddName, "shards", stop[0], "trials.csv")) > 2000
		})
		slurmCall(t, "", stop[1], append(stop[2:], task)...)
	}
	whole := t.TempDir()
	durableExecute(t, 0, durableSweep(whole, 6000, "--backend=cpu", "--threads=1")...)
	slurmAwait(t, "the jobs to end", 500*time.Millisecond, func() bool {
		queue := slurmCall(t, "", "squeue", "--noheader", "--array", "--format=%i %T %r")
		for job := range strings.Lines(queue) {
			if id, waiting := strings.CutSuffix(strings.TrimSpace(job), " PENDING BeginTime"); waiting {
				slurmCall(t, "", "scontrol", "update", "JobId="+id, "StartTime=now") // skips the two minutes after a requeue
			}
		}
		return queue == ""
	})

	for _, log := range []string{"task-1.log", "task-2.log"} {
		durableRequire(t, durableText(submitOddName, "slurm", log), "stopped; the finished trials", "resuming: ", "results are in")
	}
	durableRequire(t, durableText(submitOddName, "slurm", "merge.log"), "results are in")
	durableRequireSame(t, submitOddName, whole)
	durableRequire(t, durableText(odder, "slurm", "task-all.log"), "neither a preset nor a file")
}
