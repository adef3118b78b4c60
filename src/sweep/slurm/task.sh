#!/bin/sh
# One task of a gpusim sweep. Its arguments are gpusim, the number of tasks, and the sweep's own arguments.
gpusim=$1 tasks=$2
shift 2
exec "$gpusim" sweep --shard "$((SLURM_ARRAY_TASK_ID + 1))/$tasks" --threads "$SLURM_CPUS_ON_NODE" "$@"
