#!/usr/bin/env bash
# Fills the current folder with what the docs' commands name. sample.log is an nccl-tests log that the test wrote.
set -euo pipefail

unpack() { mkdir -p "$2" && tar xf "$SOURCE/tests/fixtures/$1" -C "$2" --strip-components "${3:-1}"; }

stand_in() { printf '#!/usr/bin/env bash\n%s\n' "$2" >"$1" && chmod +x "$1"; }

ln -s "$BUILD" build
ln -s "$SOURCE/tests" tests

unpack ddp-late-steps.tar.gz run
unpack ddp-healthy.tar.gz my-recording
mkdir shared && cp -r run my-recording shared
tar xf "$SOURCE/tests/fixtures/summaries-v1.tar.xz" long-run
unpack trials.tar.xz trials
cp trials/table.jsonl .
for folder in accepted-run old new {baseline,new}-runs/{1,2}; do unpack check-mpirun-healthy.tar.gz "$folder"; done
unpack flight-gloo.tar.gz dumps
for rank in 0 1 2; do cp "dumps/hang/trace_$rank" "nccl_trace_rank_$rank"; done
for log in nccl_allreduce.log yesterday.log today.log; do cp sample.log "$log"; done
tar xOf "$SOURCE/tests/fixtures/failed-jobs.tar.xz" hosts-grid-exception-2-recorded/job.log >job.log
mkdir pairs
for pair in a:b a:c b:c; do
  sed -E "/Rank +[01] /s/node-a/${pair%:*}/; /Rank +[23] /s/node-a/${pair#*:}/" sample.log >"pairs/$pair.log"
done
gzip <sample.log >night.log.gz
tar cJf job-1234.tar.xz sample.log
collsight lab mpi-tcp --show >mine.toml

mkdir tables traces profile bin
cat >tables/hcom_allReduce_.csv <<'END'
message_bytes,num_devices,dtype,topology_tier,Duration(us),bandwidth_gbps
1048576,8,DT_BF16,1,100,10.49
4194304,8,DT_BF16,1,300,13.98
END
cat >traces/0.json <<'END'
{"traceEvents": [{"ph": "X", "cat": "kernel", "name": "ncclDevKernel_AllReduce_Sum_f32_RING_LL", "ts": 1, "dur": 9}]}
END
printf '%s\n' 'Name,Type,Duration(us)' hcom,hcom_allReduce_,{20,90} >profile/kernel_details.csv

# A job is the callbacks of real NCCL, played into whichever plugin the environment names.
replay="$BUILD/tests/nccl-replay 5 $SOURCE/tests/fixtures/callbacks/collectives.[01].txt"
stand_in bin/torchrun "exec $replay"
stand_in bin/python "exec $replay"
stand_in job "exit 0"
stand_in bin/ssh 'shift; exec "$@"'
stand_in bin/sbatch "exit 0"
