#!/usr/bin/env bash
# Runs the named fuzz targets, or all, for FUZZ_SECONDS each (default 20).
# A finding is saved under runner/artifacts/, and useful inputs under runner/corpus/.
set -euo pipefail
cd "$(dirname "$0")/runner"

# So that the versions under test are those that are shipped.
cp ../../Cargo.lock .
RUSTC_WRAPPER=$PWD/instrument.sh cargo build --target-dir target
mkdir -p artifacts

[[ $# -gt 0 ]] || set -- ../seeds/*
failed=()
for target in "${@##*/}"; do
  FUZZ_TARGET=$target target/debug/runner "corpus/$target" -artifact_prefix="artifacts/$target-" \
    -max_total_time="${FUZZ_SECONDS:-20}" -len_control=100 -timeout=30 -verbosity=0 -print_final_stats=1 ||
    failed+=("$target")
done

if [[ ${#failed[@]} -gt 0 ]]; then
  echo "error: findings in: ${failed[*]}" >&2
  exit 1
fi
