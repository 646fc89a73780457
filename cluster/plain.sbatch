#!/bin/bash
# Any command as one MPI job, without `hfm submit`:
#   sbatch cluster/plain.sbatch hfm extract images --model model.hfm -o features
#SBATCH --job-name=hfm
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=2
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# Where the job is sent from inside another, srun would take these for its options.
unset "${!SLURM_CPU_BIND@}" "${!SLURM_MEM_PER_@}" "${!PMI_@}" SLURM_TRES_PER_TASK
export SLURM_EXPORT_ENV=ALL OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" "$@"
status=$?
# 75 means that it stopped with its work saved, as it does when warned of the time limit.
if [ "$status" = 75 ] && [ "$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%T)" = RUNNING ]; then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
