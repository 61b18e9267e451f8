openmpi = dependency('ompi-c')
if not openmpi.version().startswith('4.1.')
  error(
    'the plugins use the internal interfaces of Open MPI 4.1, but pkg-config finds',
    openmpi.version() + '.',
    'Point PKG_CONFIG_PATH at an Open MPI 4.1, or use the container.',
  )
endif
openmpi_internals = [
  openmpi.as_system(),
  declare_dependency(include_directories: include_directories('missing', is_system: true)),
  cc.find_library('open-pal', dirs: openmpi.get_variable('libdir')),
  cc.find_library('open-rte', dirs: openmpi.get_variable('libdir')),
]

plugins = {
  'btl': {
    'sources': [
      'btl/component.c',
      'btl/counters.c',
      'btl/module.c',
      'btl/ob1.c',
      'btl/parameters.c',
      'btl/peers.c',
      'activity.c',
      'callers.c',
      'idle.c',
      'record.c',
      'spelling.c',
      'wanted.c',
    ],
    'needs': transport,
  },
  'hook': {
    'sources': [
      'hook/awaited.c',
      'hook/charges.c',
      'hook/component.c',
      'hook/gang.c',
      'hook/profile.c',
      'hook/setup.c',
      'hook/tally.c',
      'hook/unselected.c',
      'activity.c',
      'callers.c',
      'idle.c',
      'record.c',
      'spelling.c',
    ],
    'needs': [common, gang_calls, threads],
  },
  'osc': {
    'sources': [
      'osc/buffers.c',
      'osc/component.c',
      'osc/epochs.c',
      'osc/origin.c',
      'osc/target.c',
      'osc/transfers.c',
      'spelling.c',
      'wanted.c',
    ],
    'needs': [common, threads],
  },
  'ras': {
    'sources': [
      'launch/allocation.c',
      'launch/component.c',
      'launch/control.c',
      'launch/foreign.c',
      'launch/hosts.c',
    ],
    'needs': [topologies, dependency('libevent_core')],
  },
}
foreach framework, plugin : plugins
  shared_library(
    'mca_' + framework + '_lambda',
    plugin['sources'],
    name_prefix: '',
    dependencies: [plugin['needs'], openmpi_internals],
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: private_dir / 'openmpi',
  )
endforeach

# It is loaded into every program, so it needs no library but libc, and no sanitizer's runtime.
# Other processors get the plugins, but run no clusters.
if host_machine.cpu_family() == 'x86_64'
  shared_module(
    'clock',
    clock_library_sources,
    'calls/work.c',
    'calls/wrappers.c',
    'calls/wtime.c',
    name_prefix: '',
    include_directories: root_include,
    dependencies: openmpi.as_system().partial_dependency(compile_args: true, includes: true),
    c_args: ['-U_FORTIFY_SOURCE', '-U_FILE_OFFSET_BITS', '-fexceptions', '-fno-sanitize=all'],
    link_args: ['-Wl,-z,initfirst', '-Wl,-z,now'],
    gnu_symbol_visibility: 'hidden',
    override_options: ['b_sanitize=none'],
    install: true,
    install_dir: private_dir,
  )
endif

test(
  'mpi-plugin/hosts',
  executable('test_hosts', 'launch/hosts.c', 'tests/test_hosts.c', dependencies: [topologies, cmocka]),
)
