# shellcheck shell=sh disable=SC2034
# What prolog.sh and epilog.sh share. Root works only in $node_folder, and opens nothing that a user can write.
PATH=/usr/sbin:/usr/bin:/sbin:/bin
umask 022
# shellcheck source=examples/slurm/every-job/settings.sh
. "${0%/*}/settings.sh"
read -r boot </proc/sys/kernel/random/boot_id

is_number() { case $1 in '' | *[!0-9]*) return 1 ;; esac; }

# Whether no user can replace this folder, or one above it. A link is refused.
is_out_of_reach() {
  [ -n "$(find "$1" -maxdepth 0 -type d -uid 0 \( ! -perm /022 -o -perm -1000 \))" ] &&
    { [ "$1" = / ] || is_out_of_reach "$(dirname "$1")"; }
}

enter_node_folder() {
  case $node_folder in /*) node_folder=${node_folder%/} ;; *) return 1 ;; esac
  is_out_of_reach "$(dirname "$node_folder")" && mkdir -p "$node_folder" && is_out_of_reach "$node_folder" &&
    cd "$node_folder" && [ -z "$(find . -maxdepth 0 -perm /022)" ]
}

# in_shared_folder UID:GID JOB SECONDS COMMAND...: makes the job's folder in $shared and runs the command, both as
# that user. It fails if another user has taken the name, or put a link there.
in_shared_folder() (
  owner=$1 folder=$shared/$2 seconds=$3
  shift 3
  umask "$shared_umask"
  # shellcheck disable=SC2016
  exec timeout --signal KILL "$seconds" setpriv --reuid "${owner%:*}" --regid "${owner#*:}" --clear-groups \
    --no-new-privs env -i PATH="$PATH" sh -c 'mkdir "$0" 2>/dev/null
      if [ -d "$0" ] && [ ! -L "$0" ] && [ -O "$0" ]; then exec "$@"; fi
      echo "$0: cannot be made, or belongs to another user" >&2 && exit 2' "$folder" "$@"
)
