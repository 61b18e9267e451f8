openmpi = dependency('ompi-c')
if not openmpi.version().startswith('4.1.') and not openmpi.version().startswith('5.0.')
  error(
    'the plugins use the internal interfaces of Open MPI 4.1 or 5.0, but pkg-config finds',
    openmpi.version() + '.',
    'Point PKG_CONFIG_PATH at one of those, or use the container.',
  )
endif
openmpi_major = openmpi.version().split('.')[0].to_int()
subdir('compat')

# What a rank records under either MPI.
rank_sources = files('rank/phase_counter.c', 'rank/profile.c', 'rank/sent_bytes.c', 'rank/setup.c', 'rank/times.c')

plugins = {
  'btl': {
    'sources': [
      'btl/component.c',
      'btl/counters.c',
      'btl/leases.c',
      'btl/module.c',
      'btl/ob1.c',
      'btl/parameters.c',
      'btl/peers.c',
      'mca/enabled.c',
      plugin_only ? [] : 'mca/job_log.c',
      'mca/parameter_names.c',
      'progress/activity.c',
      'progress/blocking_calls.c',
      'progress/idle.c',
    ],
    'needs': transport,
  },
  'coll': {
    'sources': [
      'coll/component.c',
      'coll/cost_model.c',
      'coll/module.c',
      'coll/movement.c',
      'coll/reduction.c',
      'coll/schedule.c',
      'coll/scratch.c',
      'coll/steps.c',
      'mca/enabled.c',
      'mca/parameter_names.c',
    ],
    'needs': [common, libm, threads],
  },
  'hook': {
    'sources': [
      'hook/btl_parameter_check.c',
      'hook/component.c',
      'hook/fatal_errors.c',
      'hook/gang.c',
      'hook/message_trace.c',
      'hook/pml_observer.c',
      'hook/provenance.c',
      'hook/time_accounting.c',
      'hook/unexpected_queue.c',
      'hook/wait_tracker.c',
      rank_sources,
      'mca/job_log.c',
      'mca/parameter_names.c',
      'progress/activity.c',
      'progress/blocking_calls.c',
      'progress/idle.c',
    ],
    'needs': [common, gang_calls, threads],
  },
  'osc': {
    'sources': [
      'mca/enabled.c',
      'mca/parameter_names.c',
      'osc/buffers.c',
      'osc/component.c',
      'osc/epochs.c',
      'osc/origin.c',
      'osc/target.c',
      'osc/transfers.c',
    ],
    'needs': [common, threads],
  },
}
if plugin_only
  plugins = {'btl': plugins['btl'], 'osc': plugins['osc']}
endif
foreach framework, plugin : plugins
  shared_library(
    'mca_' + framework + '_lambda',
    plugin['sources'],
    name_prefix: '',
    dependencies: [plugin['needs'], openmpi_internals],
    link_with: compat,
    link_args: '-Wl,-z,nodelete',  # Open MPI 5 keeps pointers into them, and may start again.
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: private_dir / 'openmpi',
  )
endforeach
if plugin_only
  subdir_done()
endif

# It is loaded into every program, so it needs no library but libc, and no sanitizer's runtime.
# Other processors get the plugins, but run no clusters.
if host_machine.cpu_family() == 'x86_64'
  shared_module(
    'clock',
    clock_library_sources,
    '../common/abi/launch_log.c',
    'calls/hydra_ranks.c',
    'calls/work.c',
    'calls/wrappers.c',
    'calls/wtime.c',
    'compat/small_tables.c',
    name_prefix: '',
    include_directories: root_include,
    dependencies: [openmpi_headers, jansson.partial_dependency(compile_args: true)],
    c_args: ['-U_FORTIFY_SOURCE', '-U_FILE_OFFSET_BITS', '-fexceptions', '-fno-sanitize=all'],
    link_args: ['-Wl,-z,initfirst', '-Wl,-z,now'],
    gnu_symbol_visibility: 'hidden',
    override_options: ['b_sanitize=none'],
    install: true,
    install_dir: private_dir,
  )
endif

test(
  'mpi-plugin/collectives',
  executable('test_collectives', 'coll/cost_model.c', 'coll/schedule.c', 'tests/test_collectives.c', dependencies: [common, libm, cmocka]),
)

subdir('launch')
subdir('mpich')
