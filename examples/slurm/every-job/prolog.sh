#!/bin/sh
# Slurm's Prolog: makes the folder that the job records into, and the file JOB.ready, which task-prolog.sh looks
# for. If anything fails, the job runs unrecorded. The status is always 0, since any other drains the node.
(
  # shellcheck source=examples/slurm/every-job/as-root.sh
  . "${0%/*}/as-root.sh"
  job=$SLURM_JOB_ID
  is_number "$job" && is_number "$SLURM_JOB_UID" && is_number "$SLURM_JOB_GID" && enter_node_folder || exit
  owner=$SLURM_JOB_UID:$SLURM_JOB_GID
  rm -f "$job.ready"

  if [ "$record_to" = shared ]; then
    # A shared file system may hang beyond the reach of any signal, so the job waits for it for a second at most.
    { in_shared_folder "$owner" "$job" 1 true && echo "$boot" >"$job.ready"; } </dev/null >/dev/null 2>&1 &
    timeout 1 tail --pid $! --sleep-interval 0.01 --follow /dev/null
  else
    # Slurm's own files may be on this disk.
    [ "$(df --output=pcent . | tr -cd 0-9)" -le "$fullest_disk" ] || exit
    # A job that comes back after the node's crash finds its folder there.
    { [ -d "$job" ] || mkdir -m 700 "$job"; } && chown "$owner" "$job" && echo "$boot" >"$job.ready"
  fi
)
exit 0
