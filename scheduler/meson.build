gang = declare_dependency(
  link_with: static_library(
    'gang',
    'history.c',
    'permit.c',
    'protocol.c',
    'ranges.c',
    'settings.c',
    dependencies: common,
  ),
  dependencies: common,
)

gang_calls = declare_dependency(
  link_with: static_library(
    'gang_calls',
    'rank/call.c',
    'rank/signals.c',
    include_directories: root_include,
    gnu_symbol_visibility: 'hidden',
    override_options: ['b_sanitize=none'],
  ),
  include_directories: root_include,
)

scheduler = declare_dependency(
  link_with: static_library(
    'scheduler',
    'head/deadlock_detection.c',
    'head/events.c',
    'head/jobs.c',
    'head/requests.c',
    'head/scheduler.c',
    'head/state.c',
    'head/switching.c',
    'head/time_slices.c',
    dependencies: [gang, topologies],
  ),
  dependencies: [gang, topologies],
)

foreach name, program : {
  'scheduler': {'sources': 'head/main.c', 'needs': [scheduler, server]},
  'gang': {
    'sources': [
      'host/calls.c',
      'host/commands.c',
      'host/connections.c',
      'host/drain.c',
      'host/main.c',
      'host/probe.c',
      'host/process.c',
      'host/rank_input.c',
      'host/ranks.c',
      'host/state.c',
    ],
    'needs': [gang, server, dependency('libmnl')],
  },
  'rank': {'sources': 'rank/main.c', 'needs': [common, gang_calls]},
}
  executable(
    'lambdabed-' + name,
    program['sources'],
    dependencies: program['needs'],
    install: true,
    install_dir: private_dir,
  )
endforeach

shared_module(
  'hold',
  'rank/hold.c',
  name_prefix: '',
  dependencies: gang_calls,
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: private_dir,
)

shared_library(
  'lambdabed-gang',
  'rank/library.c',
  dependencies: gang_calls,
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none'],
  soversion: 0,
  install: true,
)
install_headers('rank/lambdabed/gang.h', subdir: 'lambdabed')
libraries += {'gang': 'Services of the gang scheduler'}

foreach name, more : {
  'calls': 'host/calls.c',
  'history': [],
  'protocol': [],
  'scheduler': [],
  'time_slices': [],
}
  test(
    'scheduler/' + name,
    executable('test_' + name, 'tests' / 'test_' + name + '.c', more, dependencies: [scheduler, cmocka]),
  )
endforeach
