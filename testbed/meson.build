mnl = dependency('libmnl')
otf2 = dependency('otf2')

subdir('compare')
subdir('figure')
subdir('pages')

testbed_lib = static_library(
  'testbed',
  'cli/options.c',
  'cluster/cluster.c',
  'cluster/command.c',
  'cluster/datapath.c',
  'cluster/doctor.c',
  'cluster/down_links.c',
  'cluster/environment.c',
  'cluster/network_status.c',
  'cluster/progress.c',
  'cluster/start.c',
  'cluster/terminal.c',
  'cluster/wrappers.c',
  compare_sources,
  figure_sources,
  'init/daemon_specifications.c',
  'init/devices.c',
  'init/head_ranks.c',
  'init/init.c',
  'init/kernel_counters.c',
  'init/isolation.c',
  'init/link_settings.c',
  'init/protocol.c',
  'init/requests.c',
  'init/restart.c',
  'init/server.c',
  'init/shutdown.c',
  'init/spawn.c',
  'init/state_files.c',
  'init/supervisor.c',
  'init/timekeeper.c',
  'init/tracing.c',
  pages_sources,
  'report/evidence.c',
  'report/links.c',
  'report/model.c',
  'report/outcome.c',
  'report/profile.c',
  'report/provenance.c',
  'report/report.c',
  'report/output_file.c',
  'report/network_history.c',
  'report/timeline.c',
  'report/verdict.c',
  'submit/front_end.c',
  'submit/keyboard.c',
  'submit/scheduler_client.c',
  'trace/annotations.c',
  'trace/chrome.c',
  'trace/critical_path.c',
  'trace/link_load.c',
  'trace/messages.c',
  'trace/otf2.c',
  'trace/otf2_archive.c',
  'trace/path_parts.c',
  'trace/recording.c',
  'trace/report_timeline.c',
  'trace/spool_reader.c',
  'trace/trace.c',
  dependencies: [controller, gang, launch, libm, mnl, otf2, threads, xxhash],
)
testbed = declare_dependency(
  link_with: testbed_lib,
  dependencies: [controller, gang, launch, libm, mnl, otf2, threads, xxhash],
)

command = executable(
  'lambdabed',
  'check/awg.c',
  'check/delays.c',
  'check/groups.c',
  'check/jobs.c',
  'check/junit.c',
  'check/measurements.c',
  'check/optical.c',
  'check/packet.c',
  'check/pairs.c',
  'check/probe/protocol.c',
  'check/probes.c',
  'check/rates.c',
  'check/routes.c',
  'check/suite.c',
  'cli/rsh_agent.c',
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
  'cli/waits.c',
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
  'events': ['init/events_main.c'],
  'probe': [
    'check/probe/datagrams.c',
    'check/probe/main.c',
    'check/probe/protocol.c',
    'check/probe/transfers.c',
  ],
}
  executable(
    'lambdabed-' + name,
    sources,
    dependencies: [testbed, awg, server],
    install: true,
    install_dir: private_dir,
  )
endforeach

executable(
  'lambdabed-exec',
  'init/exec_main.c',
  dependencies: testbed,
  install: true,
  install_dir: private_dir,
)

install_subdir(
  'mininet',
  strip_directory: true,
  install_dir: private_dir / 'python',
  exclude_directories: ['__pycache__', 'driver/__pycache__', 'importer/__pycache__'],
)

foreach name : [
  'init_protocol',
  'links',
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
