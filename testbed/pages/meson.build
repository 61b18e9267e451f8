pages_sources = files(
  'charts.c',
  'comparison.c',
  'markup.c',
  'page.c',
  'run.c',
  'schedule.c',
)
subdir('topology')
