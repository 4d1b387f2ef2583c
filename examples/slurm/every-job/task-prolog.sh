#!/bin/sh
# Slurm's TaskProlog: runs as the user before each task, and prints the variables that make NCCL load the recorder.
# A job that has a profiler plugin of its own, or NCCL_PROFILER_PLUGIN=none, is left alone. The status is always 0,
# since any other ends the task.

# With no variable, NCCL takes a plugin from its files of settings, or by this name from the library path.
finds_own_plugin() {
  IFS=:
  for folder in $LD_LIBRARY_PATH; do [ ! -e "$folder/libnccl-profiler.so" ] || return 0; done
  PATH=/usr/bin:/bin timeout 1 grep -qs '^NCCL_PROFILER_PLUGIN=' "${NCCL_CONF_FILE:-$HOME/.nccl.conf}" /etc/nccl.conf
}

(
  set -f
  # shellcheck source=examples/slurm/every-job/settings.sh
  . "${0%/*}/settings.sh"
  plugin=$prefix/lib/libnccl-profiler-collsight.so
  [ "$record_to" = shared ] && parent=$shared || parent=$node_folder

  # A task inherits what this printed for its batch script, or for the job that submitted it.
  # Any other values are the user's own.
  case $NCCL_PROFILER_PLUGIN:$COLLSIGHT_DIR in : | "$plugin:$parent"/[0-9]*) ;; *) exit ;; esac
  if [ -e "$node_folder/$SLURM_JOB_ID.ready" ] && [ -r "$plugin" ] && ! finds_own_plugin; then
    printf 'export %s\n' "NCCL_PROFILER_PLUGIN=$plugin" "COLLSIGHT_DIR=$parent/$SLURM_JOB_ID" \
      "NCCL_SET_THREAD_NAME=${NCCL_SET_THREAD_NAME:-1}"
  elif [ -n "$COLLSIGHT_DIR" ]; then
    printf 'unset %s\n' NCCL_PROFILER_PLUGIN COLLSIGHT_DIR
  fi
) 2>/dev/null
exit 0
