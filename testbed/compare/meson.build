compare_sources = files(
  'comparison.c',
  'dependencies.c',
  'experiment_spec.c',
  'mca.c',
  'measurement.c',
  'rank_setup.c',
  'references.c',
  'results.c',
  'runner.c',
  'summary.c',
  'table.c',
  'void_variants.c',
)
