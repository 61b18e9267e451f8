slurm_sources = files(
  'allocation.c',
  'batch.c',
  'options.c',
  'step.c',
  'tools.c',
)
