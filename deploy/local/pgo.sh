#!/usr/bin/env bash
# Records which of wadmit's code is hot, for a profile-guided build. `make dist PGO=FILE` runs it.
#
#   pgo.sh FILE   builds an instrumented wadmit, puts it under load, and writes the profile there
set -euo pipefail

[[ $# == 1 ]] || { echo "usage: $0 FILE" >&2; exit 2; }
profile=$(realpath -m "$1")
cd "$(dirname "$0")/../.."
llvm=$(deploy/local/tools.sh llvm)
counts=$PWD/target/training/counts
deploy/local/modules.sh plugins guests policies-release languages

# The libraries must be built as `dist` builds them, or the profile would not fit. The last step
# only joins them, and would take most of the time if it were optimised.
for program in wadmit wadmit-bench; do
  CARGO_ENCODED_RUSTFLAGS=-Cprofile-generate=$counts \
    cargo rustc --locked -p "$program" --bin "$program" --profile dist --target-dir target/training -- -Copt-level=0
done

# Build scripts have left counts of their own.
rm -rf "$counts"
LLVM_PROFILE_FILE=/dev/null target/training/dist/wadmit-bench train
"$llvm/llvm-profdata" merge --output "$profile" "$counts"
