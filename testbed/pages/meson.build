pages_sources = files(
  'charts.c',
  'comparison.c',
  'markup.c',
  'page.c',
  'run.c',
  'schedule.c',
  'topology_layout.c',
  'topology_picture.c',
)
