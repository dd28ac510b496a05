#!/usr/bin/env bash
# Wraps rustc, and adds libFuzzer's coverage counters to wadmit's crates and the parsers beneath them.
# Counters in every dependency would slow both the build and each run.
case ${CARGO_PKG_NAME:-}/${CARGO_CRATE_NAME:-} in
  */build_script_build) ;;
  wadmit* | cel/* | granit-parser/* | regex-lite/* | serde-saphyr/* | serde_json/* | wasmparser/*)
    set -- "$@" -Cpasses=sancov-module \
      -Cllvm-args=-sanitizer-coverage-{level=4,inline-8bit-counters,pc-table,trace-compares}
    ;;
esac
exec "$@"
