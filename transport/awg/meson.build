awg_lib = static_library(
  'awg',
  'client/client.c',
  'ring/cell.c',
  'ring/cell_queue.c',
  'ring/describe.c',
  'ring/line.c',
  'ring/membership.c',
  'ring/repair.c',
  'ring/replica.c',
  'ring/ring.c',
  'ring/sequencing.c',
  'ring/token.c',
  dependencies: common,
  gnu_symbol_visibility: 'hidden',
)
awg = declare_dependency(link_with: awg_lib, dependencies: common)
if plugin_only
  subdir_done()
endif

awg_public = declare_dependency(
  link_with: shared_library(
    'lambdabed-awg',
    'client/library.c',
    dependencies: awg,
    gnu_symbol_visibility: 'hidden',
    soversion: 0,
    install: true,
  ),
  include_directories: include_directories('client'),
)
install_headers('client/lambdabed/awg.h', subdir: 'lambdabed')
libraries += {'awg': 'The shared memory of the AWG ring'}

executable(
  'lambdabed-board',
  'board/backlog.c',
  'board/fibre.c',
  'board/main.c',
  'board/program_requests.c',
  'board/tuner.c',
  'board/watch.c',
  dependencies: [topologies, awg, server],
  install: true,
  install_dir: private_dir,
)

foreach name, helpers : {'replica': [], 'ring': 'tests/simulator.c'}
  test(
    'awg/' + name,
    executable('test_' + name, 'tests' / 'test_' + name + '.c', helpers, dependencies: [awg, cmocka]),
    timeout: 120,
  )
endforeach
