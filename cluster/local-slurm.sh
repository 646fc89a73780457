#!/bin/bash
# A real Slurm with two nodes on this machine, for trying things out. It needs root, and Debian's packages slurmctld,
# slurmd, slurm-client, munge and iproute2. The controller and each node have a network namespace of their own, with no
# route out, so it neither meets nor disturbs another Slurm.
#
#   local-slurm.sh up DIR [LINE...]     start it, with its state in DIR and these extra lines in slurm.conf
#   local-slurm.sh run DIR COMMAND...   run a command, such as `hfm submit` or `squeue`, as on its login node
#   local-slurm.sh down DIR             cancel its jobs and stop it
#
# It has the settings of real sites that jobs trip over: task affinity, PMI-2 as the default for MPI, a default for
# memory, and a partition `urgent` that pre-empts others after a grace time. With the line AccountingStorageEnforce=limits
# it also keeps accounts, so that `sacctmgr` can limit jobs and `--clusters` works. That needs the packages slurmdbd,
# mariadb-server-core and mariadb-client-core.
set -euo pipefail

die() {
  echo "local-slurm.sh: $*" >&2
  exit 2
}

[ $# -ge 2 ] || die "usage: local-slurm.sh up|run|down DIR [...]"
[ "$(id -u)" = 0 ] || die "it needs root"
action=$1
state=$(realpath -m -- "$2")
shift 2
[[ $state =~ ^[[:alnum:]/._-]{1,80}$ ]] || die "Slurm needs a short, plain path for its state, not '$state'"
prefix=hfm-$(cksum <<<"$state" | cut -d' ' -f1)
nodes=(node1 node2)
network=10.213.7
export SLURM_CONF=$state/slurm.conf

# Unlike `ip netns exec`, this keeps /sys, where slurmd looks for control groups.
inside() {
  nsenter --net="/run/netns/$prefix-$1" -- "${@:2}"
}

# Runs a daemon under its own host name, with a private /etc/hosts that lists the three machines.
start_on() {
  # shellcheck disable=SC2016
  inside "$1" unshare --mount --uts -- sh -c 'mount --bind "$0" /etc/hosts && hostname "$1" && shift && exec "$@"' \
    "$state/hosts" "$@"
}

# Tries a command for up to 30 seconds.
await() {
  for _ in {1..300}; do
    if "$@"; then return; fi
    sleep 0.1
  done
  return 1
}

nodes_are_idle() { [ "$(inside head sinfo --noheader --partition=local --states=idle --format=%D)" = "${#nodes[@]}" ]; }
queue_is_empty() { [ -z "$(inside head squeue --noheader)" ]; }
namespace_is_empty() { [ -z "$(ip netns pids "$prefix-$1")" ]; }

make_network() {
  ip netns add "$prefix-head"
  inside head ip -batch - <<-END
	link set lo up
	link add switch up type bridge
	address add $network.100/24 dev switch
	END
  printf '127.0.0.1 localhost\n%s head\n' "$network.100" >"$state/hosts"
  for node in "${nodes[@]}"; do
    ip netns add "$prefix-$node"
    inside head ip link add "$node" master switch up type veth peer name uplink netns "$prefix-$node"
    inside "$node" ip -batch - <<-END
	link set lo up
	link set uplink up
	address add $network.${node#node}/24 dev uplink
	END
    echo "$network.${node#node} $node" >>"$state/hosts"
  done
}

write_configuration() {
  cat <<-END
	ClusterName=hfm
	SlurmctldHost=head($network.100)
	AuthInfo=socket=$state/munge/socket
	StateSaveLocation=$state/head
	SlurmctldLogFile=$state/head/log
	SlurmctldPidFile=$state/head/pid
	JobCompType=jobcomp/filetxt
	JobCompLoc=$state/finished-jobs.txt
	SlurmdLogFile=$state/%n/log
	SlurmdPidFile=$state/%n/pid
	SlurmdSpoolDir=$state/%n
	TmpFS=$state/%n
	MailProg=/bin/true
	ProctrackType=proctrack/linuxproc
	SelectType=select/cons_tres
	SelectTypeParameters=CR_CPU_Memory
	DefMemPerCPU=1000
	TaskPlugin=task/affinity
	# Tasks are bound on request only, since this machine may have fewer cores than a node claims.
	TaskPluginParam=None
	MpiDefault=pmi2
	PreemptType=preempt/partition_prio
	PreemptMode=REQUEUE
	SchedulerParameters=sched_interval=1,batch_sched_delay=0,bf_interval=1
	SlurmdParameters=config_overrides
	ReturnToService=2
	KillWait=10
	NodeName=DEFAULT CPUs=4 RealMemory=8192
	NodeName=node1 NodeAddr=$network.1
	NodeName=node2 NodeAddr=$network.2
	PartitionName=local Nodes=ALL Default=YES GraceTime=30
	PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF
	END
  printf '%s\n' "$@"
}

start_accounting() {
  local database=(--no-defaults --user=root --datadir="$state/database" --innodb-log-file-size=8M
    --innodb-flush-log-at-trx-commit=0)
  [ -d "$state/database" ] || mariadb-install-db "${database[@]}" --skip-test-db --force >"$state/head/database.log" 2>&1
  start_on head mariadbd "${database[@]}" --skip-grant-tables --bind-address=127.0.0.1 --socket="$state/database/socket" \
    </dev/null >"$state/head/database.log" 2>&1 &
  await test -S "$state/database/socket" || die "the database did not come up; see $state/head/database.log"
  install --mode=600 /dev/stdin "$state/slurmdbd.conf" <<-END
	AuthInfo=socket=$state/munge/socket
	DbdHost=head
	LogFile=$state/head/accounting.log
	PidFile=$state/head/accounting.pid
	StorageType=accounting_storage/mysql
	StorageHost=127.0.0.1
	StorageUser=root
	END
  cat >>"$SLURM_CONF" <<-END
	AccountingStorageType=accounting_storage/slurmdbd
	AccountingStorageHost=$network.100
	AccountingStoragePass=$state/munge/socket
	END
  start_on head slurmdbd
  await inside head sacctmgr list cluster >/dev/null 2>&1 || die "slurmdbd did not come up; see $state/head"
}

stop() {
  [ -e "/run/netns/$prefix-head" ] || return 0
  if [ -e "$state/head/pid" ] && inside head scancel --user=root; then await queue_is_empty || true; fi
  for machine in "${nodes[@]}" head; do
    [ -e "/run/netns/$prefix-$machine" ] || continue
    # Only what this script started, and the jobs, live in these namespaces.
    ip netns pids "$prefix-$machine" | xargs -r kill || true
    await namespace_is_empty "$machine" || ip netns pids "$prefix-$machine" | xargs -r kill -KILL
    ip netns delete "$prefix-$machine"
  done
}

start() {
  for program in slurmctld slurmd sinfo munged mungekey ip nsenter; do
    command -v "$program" >/dev/null || die "$program is not installed"
  done
  [ ! -e "/run/netns/$prefix-head" ] || die "it is up already; 'down' stops it"
  trap stop EXIT
  mkdir -p -- "$state"/{head,munge} "${nodes[@]/#/$state/}"
  make_network
  write_configuration "$@" >"$SLURM_CONF"
  mungekey --create --force --keyfile="$state/munge/key"
  start_on head munged --force --key-file="$state/munge/key" --socket="$state/munge/socket" \
    --pid-file="$state/munge/pid" --log-file="$state/munge/log" --seed-file="$state/munge/seed"
  if grep -q ^AccountingStorageEnforce "$SLURM_CONF"; then start_accounting; fi
  start_on head slurmctld -c
  for node in "${nodes[@]}"; do start_on "$node" slurmd -c; done
  await nodes_are_idle || die "the nodes did not come up; see $state/*/log"
  trap - EXIT
}

case $action in
  up) start "$@" ;;
  run) inside head "$@" ;;
  down) stop ;;
  *) die "'$action' is not up, run or down" ;;
esac
