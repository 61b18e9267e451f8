awg_lib = static_library(
  'awg',
  'cell.c',
  'client.c',
  'forming.c',
  'order.c',
  'replica.c',
  'ring.c',
  'token.c',
  dependencies: common,
  gnu_symbol_visibility: 'hidden',
)
awg = declare_dependency(link_with: awg_lib, dependencies: common)

awg_public = declare_dependency(
  link_with: shared_library(
    'lambdabed-awg',
    'library.c',
    dependencies: awg,
    gnu_symbol_visibility: 'hidden',
    soversion: 0,
    install: true,
  ),
  include_directories: include_directories('.'),
)
install_headers('lambdabed/awg.h', subdir: 'lambdabed')
libraries += {'awg': 'The shared memory of the AWG ring'}

foreach name, helpers : {'replica': [], 'ring': 'tests/lab.c'}
  test(
    'awg/' + name,
    executable('test_' + name, 'tests' / 'test_' + name + '.c', helpers, dependencies: [awg, cmocka]),
    timeout: 120,
  )
endforeach
