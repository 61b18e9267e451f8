dsm_protocol = declare_dependency(
  link_with: static_library(
    'dsm_protocol',
    'batching.c',
    'cache.c',
    'directory.c',
    'heartbeat.c',
    'locks_and_barriers.c',
    'space.c',
    'transaction_buffer.c',
    dependencies: transport,
    gnu_symbol_visibility: 'hidden',
  ),
  dependencies: transport,
)

dsm_public = declare_dependency(
  link_with: shared_library(
    'lambdabed-dsm',
    'accesses.c',
    'collectives.c',
    'counters.c',
    'node.c',
    'polling.c',
    'scheduler_hooks.c',
    'settings.c',
    dependencies: [dsm_protocol, gang_calls, dependency('ompi-c', include_type: 'system')],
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
foreach name : ['coherence', 'litmus', 'parts']
  test(
    'dsm/' + name,
    executable(
      'test_' + name,
      'tests' / 'test_' + name + '.c',
      link_with: explorer,
      dependencies: [dsm_protocol, xxhash, cmocka],
    ),
    timeout: 300,
  )
endforeach
