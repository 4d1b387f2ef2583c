#!/usr/bin/env bash
# cluster.sh slurm.sh COMMAND...: runs a command with a real Slurm on the cluster's hosts, which ends with them.
# Its configuration, keys and logs are in ./slurm, and it takes more settings from ./slurm.conf.
# It needs root, and Debian's slurm-wlm and munge.
set -euo pipefail
[[ -d .cluster && $HOSTNAME == node-a ]] || { echo "run this inside cluster.sh" >&2 && exit 2; }

here=$PWD/slurm
rm -rf "$here"
mkdir -p "$here"/{state,spool}
export SLURM_CONF=$here/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=node-a
SlurmUser=root
AuthInfo=socket=$here/munge.socket
StateSaveLocation=$here/state
SlurmdSpoolDir=$here/spool/%n
SlurmctldPidFile=$here/controller.pid
SlurmctldLogFile=$here/controller.log
SlurmdPidFile=$here/%n.pid
SlurmdLogFile=$here/%n.log
TmpFS=$TMPDIR
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
MailProg=/bin/true
SlurmdParameters=config_overrides
NodeName=node-a,node-b,node-c CPUs=8
PartitionName=all Nodes=ALL Default=YES State=UP
END
[[ ! -e slurm.conf ]] || cat slurm.conf >>"$SLURM_CONF"

mungekey --create --keyfile "$here/munge.key"
munged --force --key-file "$here/munge.key" --socket "$here/munge.socket" --pid-file "$here/munge.pid" \
  --log-file "$here/munge.log" --seed-file "$here/munge.seed" 2>/dev/null
slurmctld
for host in node-{a,b,c}; do on "$host" slurmd; done
for _ in {1..300}; do
  [[ $(sinfo --noheader --format %T) != idle ]] || exec "$@"
  sleep 0.1
done
tail "$here"/*.log >&2
exit 2
