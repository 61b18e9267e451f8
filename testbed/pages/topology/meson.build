pages_sources += files(
  'backbone.c',
  'drawing.c',
  'find_dragonfly.c',
  'find_grid.c',
  'layout_circle.c',
  'layout_grid.c',
  'layout_rows.c',
  'layout_stress.c',
  'topology_layout.c',
  'topology_picture.c',
)
