# shellcheck shell=bash
# Sourced by the tests of examples/slurm/every-job, as root. It installs those scripts in the current folder, as
# an administrator would, with collsight and a job beside them where any user can run them.
chmod 755 .
mkdir -p site/bin site/lib local
mkdir -m 1777 shared work
cp "$SOURCE"/examples/slurm/every-job/* site
cp "$BUILD/bin/collsight" "$BUILD/tests/hosts_job" site/bin
cp "$BUILD/lib/libnccl-profiler-collsight.so" site/lib
chmod -R u=rwX,go=rX site local
echo "prefix=$PWD/site shared=$PWD/shared node_folder=$PWD/local/collsight fullest_disk=100" >>site/settings.sh
cat >slurm.conf <<END
Prolog=$PWD/site/prolog.sh
TaskProlog=$PWD/site/task-prolog.sh
Epilog=$PWD/site/epilog.sh
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
END

as_user() { setpriv --reuid 65534 --regid 65534 --clear-groups env --chdir work HOME="$PWD/work" "$@"; }
await() {
  for _ in {1..1200}; do "$@" && return; sleep 0.05; done
  echo "never: $*" >&2 && exit 9
}
# slurm_calls SCRIPT JOB [USER]: what slurmd does. It prints the status unless that is 0.
slurm_calls() { env -i SLURM_JOB_ID="$2" SLURM_JOB_UID="${3:-65534}" SLURM_JOB_GID=65534 "$PWD/site/$1.sh" || echo "status $?"; }
export -f as_user await
