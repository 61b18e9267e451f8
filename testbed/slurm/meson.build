slurm_sources = files(
  'allocation.c',
  'batch.c',
  'tools.c',
)
