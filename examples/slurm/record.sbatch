#!/bin/bash
# Records a job with a task for each rank. Afterwards it says who lost the time, and which hosts to avoid.
#
#   sbatch --nodes 4 --ntasks-per-node 8 --gpus-per-node 8 record.sbatch python train.py
#
# Submit it from a folder that all nodes share.
#SBATCH --job-name collsight-record

run=run-$SLURM_JOB_ID
srun --kill-on-bad-exit collsight record -o "$run" --report-hangs -- "$@"
status=$?

collsight why "$run"
suspects=$(collsight why "$run" --suspect-hosts)
[[ -z $suspects ]] || echo "To avoid them next time: sbatch --exclude=$suspects"
exit "$status"
