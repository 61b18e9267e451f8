openmpi_headers = [
  openmpi.as_system().partial_dependency(compile_args: true, includes: true),
  declare_dependency(include_directories: include_directories('stubs', is_system: true)),
]
if not cc.has_header('opal_config.h', dependencies: openmpi_headers)
  error('this Open MPI was installed without its internal headers; configure it with --with-devel-headers')
endif
openmpi_internals = [
  openmpi.as_system(),
  openmpi_headers,
  cc.find_library('open-pal', dirs: openmpi.get_variable('libdir')),
]
if openmpi_major == 4
  openmpi_internals += cc.find_library('open-rte', dirs: openmpi.get_variable('libdir'))
else
  openmpi_internals += dependency('pmix').as_system()
endif

compat = static_library(
  'compat',
  'compat.c',
  'large_job.c',
  'modex.c',
  'sessions.c',
  include_directories: root_include,
  dependencies: openmpi_internals,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
