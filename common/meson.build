common_lib = static_library(
  'common',
  'awg.c',
  'channel.c',
  'clock.c',
  'descriptors.c',
  'error.c',
  'json.c',
  'launch_log.c',
  'ledger.c',
  'log.c',
  'memory.c',
  'routes.c',
  'suggest.c',
  'thread.c',
  'units.c',
  'virtual_time.c',
  include_directories: root_include,
  dependencies: [jansson, libm],
  gnu_symbol_visibility: 'hidden',
)
common = declare_dependency(
  link_with: common_lib,
  include_directories: root_include,
  dependencies: [jansson, libm],
)

foreach name : [
  'awg',
  'channel',
  'ledger',
  'routes',
  'suggest',
  'units',
]
  test(
    'common/' + name,
    executable('test_' + name, 'tests' / 'test_' + name + '.c', dependencies: [common, cmocka]),
  )
endforeach
