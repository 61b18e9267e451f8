figure_sources = files(
  'bars.c',
  'canvas.c',
  'figure.c',
  'key_axis.c',
  'panels.c',
  'value_axis.c',
)
