#!/usr/bin/env bash
# Checks the hosts of a torchrun job, and then records the job. Run it on each host, from a folder that all share:
#
#   torchrun.sh HOSTS THIS_HOSTS_NUMBER FIRST_HOST examples/ddp.py --late-rank 1
set -euo pipefail
hosts=$1 number=$2 first=$3
shift 3
launch=(torchrun --nnodes "$hosts" --node-rank "$number" --master-addr "$first" --nproc-per-node gpu)

# Only the first host's status tells of a finding, so the job goes on in any case, on all hosts alike.
"${launch[@]}" --master-port 29500 --no-python collsight check -o check || true
collsight record -o run -- "${launch[@]}" --master-port 29510 "$@"
if ((number == 0)); then collsight why run; fi
