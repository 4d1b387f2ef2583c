#!/bin/sh
# Slurm's Epilog: has the job's recording on this node digested into the shared folder, and then deletes it. That
# goes on in the background, so the next job does not wait. The status is always 0, since any other drains the node.

# A recording that cannot be delivered stays in ended.JOB.*, with the reason in its `log`. Later epilogs try again.
days_to_try=3
seconds_to_digest=600

# A requeued job needs the name again. A job that recorded nothing leaves nothing.
set_aside() {
  rm -f "$1.ready"
  [ ! -d "$1" ] || rmdir "$1" 2>/dev/null ||
    { ended=$(mktemp -d "ended.$1.XXXXXX") && chmod 755 "$ended" && mv -T "$1" "$ended/recording"; }
}

deliver() {
  job=${1#ended.} && job=${job%.*}
  # shellcheck disable=SC2154
  in_shared_folder "$(stat -c %u:%g "$1/recording")" "$job" "$seconds_to_digest" nice -n 19 ionice -t -c 3 \
    "$prefix/bin/collsight" digest "$PWD/$1/recording" -o "$shared/$job" >"$1/log" 2>&1 9>&-
}

deliver_all() {
  umask 077
  exec 9>lock
  flock --wait "$seconds_to_digest" 9 || return
  for ended in ended.*; do
    [ -d "$ended/recording" ] || continue
    if ! deliver "$ended"; then
      [ -n "$(find "$ended" -maxdepth 0 -mtime +$((days_to_try - 1)))" ] || continue
      logger -t collsight "deleting $PWD/$ended, which could not be delivered for $days_to_try days"
    fi
    rm -rf --one-file-system "$ended"
  done
}

(
  # shellcheck source=examples/slurm/every-job/as-root.sh
  . "${0%/*}/as-root.sh"
  is_number "$SLURM_JOB_ID" && enter_node_folder || exit

  if [ "$1" = --detached ]; then
    # A job that never used NCCL leaves its folder empty.
    if [ "$record_to" = shared ] && is_number "$SLURM_JOB_UID" && is_number "$SLURM_JOB_GID"; then
      in_shared_folder "$SLURM_JOB_UID:$SLURM_JOB_GID" "$SLURM_JOB_ID" 10 rmdir "$shared/$SLURM_JOB_ID"
    fi
    deliver_all
    exit
  fi

  set_aside "$SLURM_JOB_ID"
  # The jobs of a node that crashed had no epilog.
  for ready in *.ready; do
    read -r its_boot 2>/dev/null <"$ready" && [ "$its_boot" != "$boot" ] && set_aside "${ready%.ready}"
  done
  # Slurm kills the script's process group when it ends, so `setsid` must have left that by then.
  # shellcheck disable=SC2016
  setsid --wait sh -c '"$0" --detached &' "$0" </dev/null >/dev/null 2>&1
)
exit 0
