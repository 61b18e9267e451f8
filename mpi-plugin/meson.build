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
  cc.find_library('open-pal', dirs: openmpi.get_variable('libdir')),
  cc.find_library('open-rte', dirs: openmpi.get_variable('libdir')),
]

plugins = {
  'btl': {
    'sources': [
      'btl_component.c',
      'btl_counters.c',
      'btl_module.c',
      'btl_parameters.c',
      'btl_peers.c',
      'btl_rdma.c',
      'callers.c',
      'idle.c',
      'ob1.c',
    ],
    'needs': transport,
  },
  'hook': {'sources': ['hook.c'], 'needs': common},
}
foreach framework, plugin : plugins
  shared_library(
    'mca_' + framework + '_lambda',
    plugin['sources'],
    'record.c',
    name_prefix: '',
    dependencies: [plugin['needs'], openmpi_internals],
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: private_dir / 'openmpi',
  )
endforeach
