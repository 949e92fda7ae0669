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
status=0

# stage NAME SECONDS COMMAND... adds the command's output to the report, whatever becomes of it.
stage() {
	local name=$1 limit=$2 start=$SECONDS verdict
	shift 2
	printf '\n## %s\n\n```\n$ %s\n' "$name" "$*" | say
	timeout --kill-after=2 "$limit" "$@" >"$work/log" 2>&1 </dev/null
	case $? in
	0) verdict=passed ;;
	124 | 137) verdict="FAILED: killed, with a limit of $limit s" status=1 ;;
	*) verdict="FAILED: exit status $?" status=1 ;;
	esac
	# A progress bar redraws its line; keep only what it ends as.
	sed 's/.*\r\(.\)/\1/' "$work/log" | awk 'NR <= 400; NR == 401 { print "..." }' | say
	printf '```\n' | say
	verdicts+="| $name | $verdict | $((SECONDS - start)) |"$'\n'
}

# sweep NAME SECONDS PRESET KEY=VALUE... runs a preset, and reports its timings.
sweep() {
	local out=$work/${3#*/}
	stage "$1" "$2" "$ridgeless" run "${@:3}" --backend cuda --out "$out"
	grep -s '_seconds"' "$out/run.json" | sed 's/^ */- /; s/[",]//g' | say
}

stage 'GPU and driver' 5 nvidia-smi --query-gpu=name,driver_version,memory.total,compute_cap --format=csv

# cuBLAS and cuSOLVER may exist only among PyTorch's packages.
libraries=$(timeout 3 "$python" -c \
	'import glob, sys; print(":".join(d for p in sys.path if p for d in glob.glob(p + "/nvidia/*/lib")))')
[ -z "$libraries" ] || export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$libraries

# `devices --check` alone would pass with only the CPU checked.
stage 'Conformance' 45 bash -c '"$0" devices --check && "$0" devices | grep -q ^cuda:0' "$ridgeless"
synthetic=(train=synthetic:train test=synthetic:test)
sweep 'Figure 1' 85 denoise/fig1 trials=200 "${synthetic[@]}"
stage 'Solvers' 100 "$ridgeless" bench --backend cuda --budget 70s --out "$work/bench"
sweep 'All 50,000 images' 40 denoise/full trials=3 "${synthetic[@]}"
sweep 'Generative Figure 2b' 25 generative/fig2b
stage 'Memory errors' 45 compute-sanitizer --tool memcheck --error-exitcode 1 \
	"$ridgeless" run denoise/quick n=300,3250 rank=10 n_test=100 trials=1 --backend cuda --out "$work/sanitized"
stage 'PyTorch on Figure 1' 45 "$python" "$here/torch_baseline.py" --sweep "$work/fig1"
stage 'PyTorch on the solvers' 65 "$python" "$here/torch_baseline.py" --bench "$work/bench/bench.json" --budget 50

printf '\n## Outcome\n\n| Stage | Outcome | Seconds |\n|---|---|---|\n%s' "$verdicts" | say
echo "The report is $report"
exit $status
