# Setting Open MPI's search paths replaces its defaults, so they have to be named again.
ompi_info = find_program('ompi_info')
ompi_paths = {}
foreach name : ['pkglibdir', 'sysconfdir']
  answer = run_command(ompi_info, '--parsable', '--path', name, check: true).stdout()
  ompi_paths += {name: answer.split('\n')[0].split(':')[2]}
endforeach

openmpi_series = '.'.join(openmpi.version().split('.')[0], openmpi.version().split('.')[1])
launch_args = [
  '-DLB_OPENMPI_COMPONENTS="@0@"'.format(ompi_paths['pkglibdir']),
  '-DLB_OPENMPI_CONFIGURATION="@0@"'.format(ompi_paths['sysconfdir']),
  '-DLB_OPENMPI_SERIES="@0@"'.format(openmpi_series),
  '-DLB_MPI_NAME="Open MPI"',
  '-DLB_MPI_SERIES="@0@"'.format(openmpi_series),
]

# The component inside mpirun, and the table of openmpi/runtime.h.
ras_sources = files(
  'openmpi/ras/control_traffic.c',
  'openmpi/ras/foreign_ranks.c',
  'openmpi/ras/host_files.c',
  'openmpi/ras/host_lists.c',
  'openmpi/ras/launch.c',
)
if openmpi_major == 4
  runtime_table = 'openmpi/orte/runtime.c'
  launch_args += [
    '-DLB_OPENMPI_DAEMON="orted"',
    '-DLB_OPENMPI_MIB_A_RANK=6',
    '-DLB_OPENMPI_MEMORY_A_PEER=2048',
  ]
  shared_library(
    'mca_ras_lambda',
    ras_sources,
    'openmpi/orte/allocation.c',
    'openmpi/orte/component.c',
    'openmpi/orte/wireup.c',
    name_prefix: '',
    dependencies: [topologies, libevent, openmpi_internals],
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: private_dir / 'openmpi',
  )
  shared_library(
    'mca_rtc_lambda',
    'openmpi/orte/daemon.c',
    name_prefix: '',
    dependencies: [common, libevent, openmpi_internals],
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: private_dir / 'openmpi',
  )
else
  pmix = dependency('pmix', include_type: 'system')
  runtime_table = 'openmpi/prrte/runtime.c'
  launch_args += [
    '-DLB_OPENMPI_DAEMON="prted"',
    '-DLB_OPENMPI_MIB_A_RANK=7',
    '-DLB_OPENMPI_MEMORY_A_PEER=25600',
    '-DLB_PMIX_COMPONENTS="@0@"'.format(pmix.get_variable('libdir') / 'pmix'),
  ]
  prte_headers = openmpi.get_variable('includedir') / 'prte'
  shared_library(
    'prrte',
    ras_sources,
    'openmpi/prrte/allocation.c',
    'openmpi/prrte/component.c',
    'openmpi/prrte/connect.c',
    'openmpi/prrte/prompt_kill.c',
    'openmpi/prrte/wireup.c',
    name_prefix: '',
    c_args: launch_args,
    include_directories: include_directories(
      'openmpi/prrte/header_stubs',
      openmpi.get_variable('includedir'),
      prte_headers,
      prte_headers / 'src/include',
      is_system: true,
    ),
    dependencies: [topologies, libevent, pmix, cc.find_library('prrte', dirs: openmpi.get_variable('libdir'))],
    link_args: '-Wl,-z,nodelete', # PRRTE calls it after it has closed it.
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: private_dir,
  )
endif

launch = declare_dependency(
  link_with: static_library(
    'launch',
    'launcher.c',
    'mpich/command_line.c',
    'mpich/hydra.c',
    'mpich/placement.c',
    'mpich/programs.c',
    'openmpi/cluster_files.c',
    'openmpi/mca_parameters.c',
    'openmpi/mpirun_line.c',
    'openmpi/openmpi.c',
    'openmpi/ras/host_files.c',
    'openmpi/ras/host_lists.c',
    'openmpi/variables.c',
    runtime_table,
    c_args: launch_args,
    dependencies: controller,
  ),
  dependencies: controller,
)

# It is loaded into a program that has no sanitizer's runtime.
shared_module(
  'launcher',
  '../../common/abi/launch_log.c',
  'openmpi/mpirun_preload.c',
  dependencies: jansson.partial_dependency(compile_args: true),
  include_directories: root_include,
  name_prefix: '',
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: private_dir,
)

test(
  'mpi-plugin/host_lists',
  executable('test_host_lists', 'openmpi/ras/host_lists.c', '../tests/test_host_lists.c', dependencies: [topologies, cmocka]),
)

test(
  'mpi-plugin/mpirun_line',
  executable('test_mpirun_line', '../tests/test_mpirun_line.c', c_args: launch_args, dependencies: [launch, cmocka]),
)

test('mpi-plugin/mpich_line', executable('test_mpich_line', '../tests/test_mpich_line.c', dependencies: [launch, cmocka]))
