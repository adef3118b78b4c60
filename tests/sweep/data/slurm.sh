#!/bin/sh
# Stands in for sbatch, squeue and scontrol, whichever it is called as, and keeps its state in the working folder.
# A job's tasks run during the second look at its cluster's queue. A file NAME.fails holds one refusal of NAME's.
name=${0##*/}
echo "$name $*" >>calls
cluster=${SLURM_CLUSTERS:-local}
[ "$name" = sbatch ] && cluster=${SLURM_CLUSTERS:-${SBATCH_CLUSTERS:-local}}
for word; do case $word in --clusters=*) cluster=${word#*=} ;; esac; done

refuse_once() {
  [ -f "$name.fails" ] || return 0
  cat "$name.fails" >&2
  rm "$name.fails"
  exit 1
}

case $name in
scontrol)
  refuse_once
  if [ "$cluster" = local ]; then echo "MaxArraySize = 1001"; else echo "MaxArraySize = 2"; fi
  ;;
sbatch)
  grep -qs "timed out" sbatch.fails || refuse_once
  while [ "$1" != --parsable ]; do
    case $1 in --array=*) ranges=${1#*=} ;; esac
    shift
  done
  shift
  for range in $(echo "$ranges" | tr , ' '); do
    for task in $(seq "${range%-*}" "${range#*-}"); do
      echo "SLURM_ARRAY_TASK_ID=$task SLURM_CPUS_ON_NODE=1 sh $* 2>>tasks.log"
    done
  done >"$cluster.pending"
  refuse_once
  if [ "$cluster" = local ]; then echo 7; else echo "7;$cluster"; fi
  ;;
squeue)
  [ -f "$cluster.pending" ] && refuse_once
  [ "$cluster" = local ] || echo "CLUSTER: $cluster"
  if [ -f "$cluster.running" ]; then
    sh "$cluster.running"
    rm "$cluster.running"
  elif [ -f "$cluster.pending" ]; then
    mv "$cluster.pending" "$cluster.running"
    echo 7
  fi
  ;;
esac
