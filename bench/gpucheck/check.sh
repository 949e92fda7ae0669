#!/usr/bin/env bash
# Checks and times ridgeless on a GPU in under 8 minutes, and writes one report.
# Usage: bash check.sh [REPORT.md]      $PYTHON names the Python that has PyTorch.
set -u

here=$(cd "$(dirname "$0")" && pwd) || exit
report=${1:-gpu-check-report.md}
python=${PYTHON:-python3}
ridgeless=$here/ridgeless
export PYTHONUNBUFFERED=1 PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin

work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT
printf '# GPU check\n\nCommit %s, run %s.\n' "$(cat "$here/COMMIT")" "$(date -u '+%F %R UTC')" | tee "$report" || exit
[ -x "$ridgeless" ] || chmod +x "$ridgeless" # some ways of copying lose the mode

say() { tee -a "$report"; }

verdicts=''
timings=''
status=0

# stage NAME SECONDS COMMAND... adds the command's output to the report, whatever becomes of it.
stage() {
	local name=$1 limit=$2 start=$SECONDS verdict
	local setting=${RIDGELESS_CUDA_STREAMS:+RIDGELESS_CUDA_STREAMS=$RIDGELESS_CUDA_STREAMS }
	shift 2
	printf '\n## %s\n\n```\n$ %s%s\n' "$name" "$setting" "$*" | say
	timeout --kill-after=1 "$limit" "$@" >"$work/log" 2>&1 </dev/null
	case $? in
	0) verdict=passed ;;
	124 | 137) verdict="FAILED: killed, with a limit of $limit s" status=1 ;;
	*) verdict="FAILED: exit status $?" status=1 ;;
	esac
	# A progress bar redraws its line; keep only what it ends as. The cases of a check take some 2,000 lines.
	sed 's/.*\r\(.\)/\1/' "$work/log" | awk 'NR <= 10000; NR == 10001 { print "..." }' | say
	printf '```\n' | say
	verdicts+="| $name | $verdict | $((SECONDS - start)) |"$'\n'
}

# sweep NAME SECONDS FOLDER PRESET KEY=VALUE... runs a preset, and notes its timings.
sweep() {
	local out=$work/$3 part seconds
	stage "$1" "$2" "$ridgeless" run "${@:4}" --backend cuda --out "$out"
	timings+="| $1 |"
	for part in load prepare trials; do
		seconds=$(sed -n "s/.*\"${part}_seconds\": *\([^,]*\).*/\1/p" "$out/run.json" 2>/dev/null)
		timings+=" ${seconds:--} |"
	done
	timings+=$'\n'
}

stage 'GPU and driver' 5 nvidia-smi --query-gpu=name,driver_version,memory.total,compute_cap --format=csv

# cuBLAS and cuSOLVER may exist only among PyTorch's packages.
libraries=$(timeout 3 "$python" -c \
	'import glob, sys; print(":".join(d for p in sys.path if p for d in glob.glob(p + "/nvidia/*/lib")))')
[ -z "$libraries" ] || export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$libraries

# One GPU is measured, so that a sweep's time means the same on any machine.
visible=${CUDA_VISIBLE_DEVICES-0}
export CUDA_VISIBLE_DEVICES=${visible%%,*}

synthetic=(train=synthetic:train test=synthetic:test)
figure=(denoise/fig1 method=direct "${synthetic[@]}")
# `devices` alone would pass with only the CPU checked.
conform='set -o pipefail; "$0" devices "$1" | tee "$2" && grep -q ^cuda:0 "$2"'
# The sanitizer reports false reads inside cuBLAS, so it watches our kernels alone.
sanitizer=(compute-sanitizer --tool memcheck --error-exitcode 1 --report-api-errors no)
for kernel in map_{entries,plainly} copy_members reduce_runs fill_normal list_members mark_failures tiny_ridge \
	small_{solve,cholesky,power,qr,svd,ridge,frame,norms}; do
	sanitizer+=(--kernel-name "kne=$kernel")
done

# One stream comes first. Some of cuSOLVER's kernels wait for the whole GPU, so several streams might hang.
export RIDGELESS_CUDA_STREAMS=1
stage 'Conformance on one stream' 45 bash -c "$conform" "$ridgeless" --residuals "$work/devices"
sweep 'Figure 1, 200 trials, one thing at a time' 45 serial "${figure[@]}" trials=200
sweep 'All 50,000 images, 3 trials' 25 full denoise/full trials=3 "${synthetic[@]}"
stage 'Memory errors' 25 "${sanitizer[@]}" \
	"$ridgeless" run denoise/quick n=300,3250 rank=10 n_test=100 trials=1 --backend cuda --out "$work/sanitized"
stage 'Races' 15 compute-sanitizer --tool racecheck --error-exitcode 1 --kernel-name kns=small_ "$ridgeless" devices

unset RIDGELESS_CUDA_STREAMS
stage 'Rival routines' 65 "$ridgeless" devices --routes 50s
stage 'Conformance on several streams' 30 bash -c "$conform" "$ridgeless" --check "$work/devices"
sweep 'Figure 1, 200 trials, 4 in flight' 35 fig1 "${figure[@]}" trials=200
stage 'The same risks either way' 2 awk -f "$here/same_rows.awk" "$work/serial/trials.csv" "$work/fig1/trials.csv"
export RIDGELESS_CUDA_STREAMS=2
sweep 'Figure 1, 48 trials, 2 in flight' 15 two "${figure[@]}" trials=48
export RIDGELESS_CUDA_STREAMS=8
sweep 'Figure 1, 48 trials, 8 in flight' 15 eight "${figure[@]}" trials=48
unset RIDGELESS_CUDA_STREAMS
sweep 'Generative Figure 2b' 15 fig2b generative/fig2b
stage 'Solvers' 55 "$ridgeless" bench --backend cuda --budget 40s --out "$work/bench"
stage 'PyTorch on Figure 1' 25 "$python" "$here/torch_baseline.py" --sweep "$work/fig1"
stage 'PyTorch on the solvers' 40 "$python" "$here/torch_baseline.py" --bench "$work/bench/bench.json" --budget 28

printf '\n## Sweeps\n\n| Sweep | Loading, s | Preparing, s | Trials, s |\n|---|---|---|---|\n%s' "$timings" | say
printf '\n## Outcome\n\n| Stage | Outcome | Seconds |\n|---|---|---|\n%s' "$verdicts" | say
echo "The report is $report"
exit $status
