#!/usr/bin/env bash
# Builds the libFuzzer targets with clang, and runs each in turn under a memory cap.
#
#   run.sh [SECONDS [TARGET...]]    Default: 600 seconds each of arguments, planners, importers and readers.
#
# Corpora, logs and any input that fails are kept in build/fuzz/runs.
set -euo pipefail

cd "$(dirname "$0")/../.."
seconds=${1:-600}
targets=("${@:2}")
[[ ${#targets[@]} != 0 ]] || targets=(arguments planners importers readers)

cmake --preset fuzz >/dev/null
cmake --build build/fuzz --target "${targets[@]/#/fuzz_}"
status=0
for target in "${targets[@]}"; do
  runs=build/fuzz/runs/$target
  mkdir -p "$runs/corpus"
  if ! "build/fuzz/bin/fuzz_$target" "$runs/corpus" -artifact_prefix="$runs/" -max_total_time="$seconds" -timeout=60 \
    -rss_limit_mb=2048 -malloc_limit_mb=1024 -max_len=1024 >"$runs/log" 2>&1; then
    status=1
    tail -n 40 "$runs/log"
  fi
  echo "$target: $(tail -n 1 "$runs/log")"
done
exit "$status"
