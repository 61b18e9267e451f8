# Of UCX it takes only the headers. Without them, mpirun refuses MPICH's programs and says why.
ucx = dependency('ucx', required: false, include_type: 'system')
if ucx.found() and host_machine.cpu_family() == 'x86_64'
  shared_library(
    'mpich',
    'calls.c',
    'endpoints.c',
    'hydra_preload.c',
    'job.c',
    'lifetime.c',
    'message_trace.c',
    'messages.c',
    'progress.c',
    'work.c',
    rank_sources,
    name_prefix: '',
    c_args: '-fexceptions',
    dependencies: [common, threads, ucx.partial_dependency(compile_args: true, includes: true)],
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: private_dir,
  )
endif
