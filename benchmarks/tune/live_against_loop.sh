#!/bin/bash
# `collsight tune --live` against the usual way: a loop that restarts a benchmark for each candidate, and takes
# the fastest rows. Both sets of rules are then put to the same proof. It needs a GPU.
#   benchmarks/tune/live_against_loop.sh [RANKS [MIN-BYTES [MAX-BYTES [CHANNEL-COUNTS]]]]
# The loop runs `collsight bench` with nccl-tests' default iterations, because nccl-tests cannot put several
# ranks on one GPU.
set -euo pipefail

collsight=$(dirname "$(realpath "$0")")/../../build/bin/collsight
common=(--ranks "${1:-4}" -b "${2:-1K}" -e "${3:-16M}")
read -ra counts <<<"${4:-1 2 4 8 16 32}"
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

now_ms() { date +%s%3N; }

began=$(now_ms)
"$collsight" tune --live --collectives all_reduce "${common[@]}" -o "$folder/live.conf" --resume "$folder/search"
live_ms=$(($(now_ms) - began))

began=$(now_ms)
for algorithm in Tree Ring; do
  for protocol in LL LL128 Simple; do
    for channels in "${counts[@]}"; do
      NCCL_ALGO=$algorithm NCCL_PROTO=$protocol \
        NCCL_MIN_NCHANNELS=$channels NCCL_MAX_NCHANNELS=$channels \
        "$collsight" bench all_reduce "${common[@]}" -f 2 -n 20 -w 1 \
        --output "$folder/$algorithm-$protocol-$channels.jsonl" >/dev/null 2>&1 ||
        echo "$algorithm $protocol with $channels channels did not run"
    done
  done
done
"$collsight" tune "$folder"/*.jsonl --strategy best -o "$folder/loop.conf" >/dev/null
loop_ms=$(($(now_ms) - began))

for way in live loop; do
  printf '\nThe rules of the %s way:\n' "$way"
  "$collsight" tune --verify "$folder/$way.conf" "${common[@]}" --resume "$folder/verify-$way" || true
done
printf '\nThe live search took %d ms with its proof, and the loop %d ms: %d.%d times as long.\n' \
  "$live_ms" "$loop_ms" $((loop_ms / live_ms)) $((10 * loop_ms / live_ms % 10))
