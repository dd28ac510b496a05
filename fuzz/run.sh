#!/usr/bin/env bash
# Runs the named fuzz targets, or all, for FUZZ_SECONDS each (default 20).
# A finding is saved under targets/artifacts/, and useful inputs under targets/corpus/.
set -euo pipefail
cd "$(dirname "$0")/targets"

if ! command -v cargo-fuzz >/dev/null; then
  echo "error: cargo-fuzz is missing. Run \`cargo install cargo-fuzz\`." >&2
  exit 1
fi

# So that the versions under test are those that are shipped.
cp ../../Cargo.lock .

targets=("$@")
[[ $# -gt 0 ]] || read -ra targets <<<"$(cargo fuzz list --fuzz-dir . | xargs)"

# Sanitizers need nightly Rust, and the code under test has no `unsafe` for them to watch.
options=(--fuzz-dir . --sanitizer none --codegen-units 16)
failed=()
for target in "${targets[@]}"; do
  mkdir -p "corpus/$target"
  if [[ -f ../seeds/$target ]]; then
    # One seed a line, in which `\n` stands for a line break.
    count=0
    while IFS= read -r seed; do
      count=$((count + 1))
      printf %s "${seed//\\n/$'\n'}" >"corpus/$target/seed-$count"
    done <"../seeds/$target"
  fi
  if [[ $target == review || $target == json ]]; then
    cp ../../host/tests/data/reviews/* "corpus/$target/"
  fi
  cargo fuzz run "${options[@]}" "$target" -- \
    -max_total_time="${FUZZ_SECONDS:-20}" -timeout=30 -verbosity=0 -print_final_stats=1 ||
    failed+=("$target")
done

if [[ ${#failed[@]} -gt 0 ]]; then
  echo "error: findings in: ${failed[*]}" >&2
  exit 1
fi
