mnl = dependency('libmnl')

# Setting Open MPI's search paths replaces its defaults, so they have to be named again.
ompi_info = find_program('ompi_info')
ompi_paths = {}
foreach name : ['pkglibdir', 'sysconfdir']
  answer = run_command(ompi_info, '--parsable', '--path', name, check: true).stdout()
  ompi_paths += {name: answer.split('\n')[0].split(':')[2]}
endforeach
ompi_version = run_command(ompi_info, '--version', check: true).stdout().split(' v')[1].split('.')

testbed_args = [
  '-DLB_PRIVATE_DIR="@0@"'.format(private_dir),
  '-DLB_DATA_DIR="@0@"'.format(data_dir),
  '-DLB_OPENMPI_COMPONENTS="@0@"'.format(ompi_paths['pkglibdir']),
  '-DLB_OPENMPI_CONFIGURATION="@0@"'.format(ompi_paths['sysconfdir']),
  '-DLB_OPENMPI_SERIES="@0@.@1@"'.format(ompi_version[0], ompi_version[1]),
]

testbed_lib = static_library(
  'testbed',
  'check/suite.c',
  'checks.c',
  'child.c',
  'cli/options.c',
  'cluster.c',
  'command.c',
  'compare/comparison.c',
  'compare/dependencies.c',
  'compare/effect.c',
  'compare/mentions.c',
  'compare/results.c',
  'compare/setup.c',
  'compare/summary.c',
  'compare/table.c',
  'datapath.c',
  'down_links.c',
  'evidence.c',
  'files.c',
  'front_end.c',
  'init/daemons.c',
  'init/devices.c',
  'init/ending.c',
  'init/head.c',
  'init/init.c',
  'init/interfaces.c',
  'init/isolation.c',
  'init/programs.c',
  'init/restart.c',
  'init/server.c',
  'init/spawn.c',
  'init/timekeeper.c',
  'init/wires.c',
  'launcher.c',
  'layout.c',
  'links.c',
  'markup.c',
  'message.c',
  'mpirun_line.c',
  'openmpi.c',
  'outcome.c',
  'parameters.c',
  'picture.c',
  'process.c',
  'profile.c',
  'progress.c',
  'provenance.c',
  'report.c',
  'report_file.c',
  'scheduling.c',
  'signals.c',
  'start.c',
  'state.c',
  'terminal.c',
  'user.c',
  'verdict.c',
  'view/charts.c',
  'view/comparison.c',
  'view/page.c',
  'view/run.c',
  'view/schedule.c',
  'words.c',
  c_args: testbed_args,
  dependencies: [controller, gang, libm, mnl, threads, xxhash],
)
testbed = declare_dependency(
  link_with: testbed_lib,
  compile_args: testbed_args,
  dependencies: [controller, gang, libm, mnl, threads, xxhash],
)

command = executable(
  'lambdabed',
  'check/courses.c',
  'check/delays.c',
  'check/jobs.c',
  'check/optical.c',
  'check/pairs.c',
  'check/probes.c',
  'check/rates.c',
  'check/reach.c',
  'check/rings.c',
  'check/trials.c',
  'cli/agent.c',
  'cli/awg.c',
  'cli/cancel.c',
  'cli/capture.c',
  'cli/check.c',
  'cli/circuit.c',
  'cli/compare.c',
  'cli/counters.c',
  'cli/dashboard.c',
  'cli/debug.c',
  'cli/doctor.c',
  'cli/down.c',
  'cli/exec.c',
  'cli/explain.c',
  'cli/graph.c',
  'cli/import.c',
  'cli/jobs.c',
  'cli/launching.c',
  'cli/link.c',
  'cli/main.c',
  'cli/mpirun.c',
  'cli/plan.c',
  'cli/planning.c',
  'cli/report.c',
  'cli/run.c',
  'cli/scheduler.c',
  'cli/shell.c',
  'cli/spec.c',
  'cli/status.c',
  'cli/submit.c',
  'cli/submitting.c',
  'cli/up.c',
  'cli/validate.c',
  dependencies: [testbed, dependency('libevent_extra')],
  install: true,
)

custom_target(
  output: 'lambdabed.1',
  command: [command, '--man'],
  capture: true,
  env: {'ASAN_OPTIONS': 'detect_leaks=0'},
  install: true,
  install_dir: 'share' / 'man' / 'man1',
)
install_data('cli/completion.bash', rename: 'lambdabed', install_dir: 'share' / 'bash-completion' / 'completions')

foreach name, sources : {
  'events': ['events/main.c'],
  'probe': ['probe/datagrams.c', 'probe/flows.c', 'probe/main.c'],
}
  executable(
    'lambdabed-' + name,
    sources,
    dependencies: [testbed, awg],
    install: true,
    install_dir: private_dir,
  )
endforeach

executable(
  'lambdabed-exec',
  'exec/main.c',
  dependencies: testbed,
  install: true,
  install_dir: private_dir,
)

# It is loaded into a program that has no sanitizer's runtime.
shared_module(
  'launcher',
  'preload/launcher.c',
  '../common/launch_log.c',
  dependencies: jansson.partial_dependency(compile_args: true),
  include_directories: root_include,
  name_prefix: '',
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: private_dir,
)

install_subdir(
  'python',
  install_dir: private_dir,
  exclude_directories: ['__pycache__', 'driver/__pycache__', 'importer/__pycache__'],
)

foreach name : [
  'links',
  'message',
  'mpirun_line',
  'options',
  'outcome',
  'restart',
  'results',
  'verdict',
]
  test(
    'testbed/' + name,
    executable('test_' + name, 'tests' / 'test_' + name + '.c', dependencies: [testbed, cmocka]),
  )
endforeach
