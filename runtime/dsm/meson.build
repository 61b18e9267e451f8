dsm_protocol = declare_dependency(
  link_with: static_library(
    'dsm_protocol',
    'buffer.c',
    'cache.c',
    'home.c',
    'meeting.c',
    'space.c',
    dependencies: common,
    gnu_symbol_visibility: 'hidden',
  ),
  dependencies: common,
)

dsm_public = declare_dependency(
  link_with: shared_library(
    'lambdabed-dsm',
    'accesses.c',
    'collectives.c',
    'counters.c',
    'node.c',
    'post.c',
    'settings.c',
    dependencies: [dsm_protocol, transport, dependency('ompi-c', include_type: 'system')],
    gnu_symbol_visibility: 'hidden',
    soversion: 0,
    install: true,
  ),
  include_directories: include_directories('.'),
)
install_headers('lambdabed/dsm.h', subdir: 'lambdabed')
install_man('lambdabed-dsm.3')
libraries += {'dsm': 'Distributed shared memory with Partial Store Ordering'}

explorer = static_library('explorer', 'tests/world.c', 'tests/explore.c', dependencies: [dsm_protocol, xxhash])
accesses = get_option('b_sanitize') == 'none' ? '4' : '3'
foreach name, arguments : {'coherence': accesses, 'litmus': [], 'parts': []}
  test(
    'dsm/' + name,
    executable(
      'test_' + name,
      'tests' / 'test_' + name + '.c',
      link_with: explorer,
      dependencies: [dsm_protocol, xxhash, cmocka],
    ),
    args: arguments,
    timeout: 300,
  )
endforeach
