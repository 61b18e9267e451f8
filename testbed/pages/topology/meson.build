pages_sources += files(
  'topology_layout.c',
  'topology_picture.c',
)
