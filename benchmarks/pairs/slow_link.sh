#!/usr/bin/env bash
# How often check's pairwise pass names a slow link among 8 Open MPI ranks, each a host of its own in a network
# namespace. The kernel's traffic control makes the fault, and collsight is told nothing of it.
#
# Usage: benchmarks/pairs/slow_link.sh [link|host|none] [RUNS] [RATE]
# It needs iproute2 and user namespaces. All that it makes is private to it, and goes when it ends.
set -euo pipefail

fault=${1:-link} runs=${2:-10} rate=${3:-1gbit}
collsight=$(realpath "$(dirname "$0")/../../build/bin/collsight")
ranks=8

if [[ -z ${IN_OWN_NAMESPACES:-} ]]; then
  IN_OWN_NAMESPACES=1 exec unshare --user --map-root-user --net --mount "$0" "$fault" "$runs" "$rate"
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mount -t tmpfs none /run

ip link set lo up
ip link add name switch type bridge
ip address add 10.77.0.100/24 dev switch
ip link set switch up
for ((rank = 0; rank < ranks; ++rank)); do
  ip netns add "node$rank"
  ip link add name "port$rank" type veth peer name eth0 netns "node$rank"
  ip link set "port$rank" master switch up
  ip -n "node$rank" address add "10.77.0.$((rank + 1))/24" dev eth0
  ip -n "node$rank" link set eth0 up
  ip -n "node$rank" link set lo up
done

# Limits what rank $1 sends to the addresses $2.
limit() {
  tc -n "node$1" qdisc add dev eth0 root handle 1: htb
  tc -n "node$1" class add dev eth0 parent 1: classid 1:1 htb rate "$rate" burst 64k cburst 64k quantum 60000
  tc -n "node$1" filter add dev eth0 parent 1: protocol ip u32 match ip dst "$2" flowid 1:1
}

# The sweep is too small to feel the limit, so only the pass can find it.
check() {
  # shellcheck disable=SC2016
  PMIX_MCA_ptl_tcp_remote_connections=1 PMIX_MCA_ptl_tcp_if_include=switch TMPDIR=$work \
    mpirun --allow-run-as-root --oversubscribe --bind-to none -n "$ranks" --mca plm_rsh_agent false \
    --mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include eth0 --mca mpi_yield_when_idle 1 \
    sh -c 'node=node$OMPI_COMM_WORLD_RANK; exec ip netns exec "$node" unshare --uts sh -c "hostname $node; exec \"\$@\"" - "$@"' - \
    "$collsight" check --backend mpi -o "$work/run$1" -e 64 --collectives all_reduce 2>"$work/errors"
}

right=0 wanted=1
for ((run = 0; run < runs; ++run)); do
  from=$(((3 * run + 1) % ranks))
  to=$(((from + 1 + run % (ranks - 1)) % ranks))
  case $fault in
    link) limit "$from" "10.77.0.$((to + 1))/32"; expected="The link from rank $from (node$from) to rank $to (node$to) is slow" ;;
    host) limit "$from" 10.77.0.0/24; expected="Host node$from is slow to send between hosts" ;;
    none) expected="" wanted=0 ;;
    *) echo "unknown fault $fault; expected link, host or none" >&2; exit 2 ;;
  esac
  began=$SECONDS
  verdict=$(check "$run") || [[ -n $verdict ]] || { cat "$work/errors" >&2; exit 2; }
  findings=$(grep -o '"cause"' "$work/run$run/verdict.json" | wc -l) || true
  if [[ $verdict == "$expected"* ]] && ((findings == wanted)); then
    right=$((right + 1))
    echo "right, $((SECONDS - began)) s: ${verdict%%$'\n'*}"
  else
    printf 'WRONG; expected "%s":\n%s\n' "$expected" "$verdict"
  fi
  [[ $fault == none ]] || tc -n "node$from" qdisc del dev eth0 root
done
echo "$fault: $right of $runs right"
