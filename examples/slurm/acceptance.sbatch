#!/bin/bash
# Checks the nodes of an allocation with a rank on each GPU. The job fails on a finding.
#
#   sbatch --nodes 4 --ntasks-per-node 8 --gpus-per-node 8 acceptance.sbatch [OPTION OF CHECK...]
#
# Submit it from a folder that all nodes share.
#SBATCH --job-name collsight-check
#SBATCH --time 10

srun collsight check -o "check-$SLURM_JOB_ID" "$@"
