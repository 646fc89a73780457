#!/usr/bin/env bash
# Fuzzes the readers with libFuzzer, under AddressSanitizer and UBSan, all at the same time.
#
#   scripts/fuzz.sh [SECONDS [TARGET...]]     # 600 seconds; npy idx image archive table model job
#
# It needs clang with its runtime (libclang-rt-dev), Python with numpy and Pillow, and a finished build. Only the
# readers are compiled again; the rest comes from that build.
# Inputs that were found, logs and any that failed stay in build/fuzz/TARGET.
set -euo pipefail
cd "$(dirname "$0")/.."
source tests/fuzz/targets.sh

seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]})) || targets=("${all_targets[@]}")
build=${HFM_BUILD:-build}
work=$build/fuzz
export CLANG=${CLANG:-clang++}
export SANITIZE="-fsanitize=address,undefined -fno-sanitize-recover=all"
OPENCV=$(sed -n 's/^OPENCV_INCLUDE_DIR:PATH=//p' "$build/CMakeCache.txt")
DEFINES=$(grep -oE -- '-D(ARMA|FMT|TOML)_[A-Z_0-9=]*' "$build/compile_commands.json" | sort -u)
export OPENCV DEFINES WORK=$work

# shellcheck disable=SC2317  # xargs calls it.
compile() {
  local object=$WORK/objects/${1%.cpp}.o
  mkdir -p "$(dirname "$object")"
  # shellcheck disable=SC2086  # The compiler may come with a launcher, and the flags are several words.
  $CLANG -std=c++20 -O1 -gline-tables-only $SANITIZE -fsanitize=fuzzer-no-link -D_GLIBCXX_ASSERTIONS $DEFINES \
    -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION -Isrc -I"$WORK/../src/generated" -isystem "$OPENCV" -c "$1" -o "$object"
}
export -f compile

# shellcheck disable=SC2016  # The inner shell expands it.
for target in "${targets[@]}"; do sources_of "$target"; done | tr ' ' '\n' | sort -u |
  xargs -P "${JOBS:-$(nproc)}" -n 1 bash -c 'compile "$0"'

mapfile -t libraries < <(ldd "$build/bin/hfm" | awk '$2 == "=>" && $1 !~ /^lib(c|m|stdc\+\+|gcc_s)\.so/ { print $3 }')
for target in "${targets[@]}"; do
  objects=()
  for source in $(sources_of "$target"); do objects+=("$work/objects/${source%.cpp}.o"); done
  mkdir -p "$work/$target/corpus"
  # A unity build holds the readers again. The instrumented ones come first, and win.
  # shellcheck disable=SC2086
  $CLANG $SANITIZE -fsanitize=fuzzer "${objects[@]}" "$build"/src/libhfm_{tasks,files,core}.a -Wl,--as-needed,-zmuldefs "${libraries[@]}" \
    -o "$work/$target/fuzzer"
  "${PYTHON:-python3}" tests/fuzz/seeds.py "$target" "$work/$target/corpus" "$build/bin/hfm"
done

declare -A running
for target in "${targets[@]}"; do
  "$work/$target/fuzzer" "$work/$target/corpus" -max_total_time="$seconds" -max_len=16384 -timeout=120 \
    -rss_limit_mb=3000 -artifact_prefix="$work/$target/" -print_final_stats=1 >"$work/$target/log" 2>&1 &
  running[$target]=$!
done
status=0
for target in "${targets[@]}"; do
  outcome=clean
  wait "${running[$target]}" || { outcome="FAILED, see $work/$target/log" status=1; }
  echo "$target: $(sed -n 's/^stat::number_of_executed_units: *//p' "$work/$target/log") executions, $outcome"
done
exit $status
