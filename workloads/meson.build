workload_mpi = dependency('ompi-c', include_type: 'system')

# A fused multiply-add rounds differently, and results must match to the bit on every machine.
workload_args = ['-ffp-contract=off']

# What needs no MPI, and holds the loops that must vectorise.
workload_core = declare_dependency(
  link_with: static_library(
    'workload_core',
    'multigrid/operators.c',
    'pingpong/payload.c',
    'poisson/jacobi.c',
    'shared/block.c',
    'shared/options.c',
    'shared/result.c',
    'training/model.c',
    c_args: [workload_args, '-fopenmp-simd'],
    override_options: ['optimization=3'],
    include_directories: root_include,
    dependencies: [jansson, libm],
  ),
  compile_args: workload_args,
  include_directories: root_include,
  dependencies: [jansson, libm],
)

workload_job = static_library(
  'workload_job',
  'shared/halo.c',
  'shared/job.c',
  'shared/meter.c',
  override_options: ['optimization=3'],
  dependencies: [workload_core, workload_mpi],
)

foreach name, sources : {
  'collectives': ['collectives/calls.c', 'collectives/main.c'],
  'multigrid': ['multigrid/charges.c', 'multigrid/cycle.c', 'multigrid/main.c'],
  'pingpong': ['pingpong/main.c', 'pingpong/round_trips.c'],
  'poisson': ['poisson/checkpoint.c', 'poisson/main.c'],
  'training': ['training/main.c'],
}
  executable(
    'lambdabed-' + name,
    sources,
    link_with: workload_job,
    dependencies: [workload_core, workload_mpi],
    install: true,
  )
endforeach

foreach name : ['counter', 'jacobi', 'sort']
  executable(
    'lambdabed-dsm-' + name,
    'dsm' / name + '.c',
    'dsm/job.c',
    link_with: workload_job,
    dependencies: [workload_core, workload_mpi, dsm_public],
    install: true,
    install_rpath: '$ORIGIN/../lib',
  )
endforeach

executable('lambdabed-awg-example', 'awg/example.c', dependencies: awg_public, install: true, install_rpath: '$ORIGIN/../lib')
install_data('awg/example.c', rename: 'awg-example.c', install_dir: data_dir / 'examples')

install_man('lambdabed-workloads.1')
foreach name : ['awg-example', 'collectives', 'dsm-counter', 'dsm-jacobi', 'dsm-sort', 'multigrid', 'pingpong', 'poisson', 'training']
  install_symlink('lambdabed-' + name + '.1', pointing_to: 'lambdabed-workloads.1', install_dir: 'share' / 'man' / 'man1')
endforeach

foreach name : ['block', 'jacobi', 'options', 'payload']
  test(
    'workloads/' + name,
    executable(
      'test_' + name,
      'tests' / 'test_' + name + '.c',
      dependencies: [workload_core, cmocka],
    ),
  )
endforeach

# ci/tests/test_workloads.py compiles its own copy; this target shows the file to the linters.
shared_module('tamper', 'tests/tamper.c', dependencies: [workload_mpi, libm], build_by_default: false)
