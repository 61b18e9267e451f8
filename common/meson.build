# These also serve the plugin alone, so they may use neither Jansson nor anything newer than glibc 2.28.
common_sources = [
  'abi/awg_model.c',
  'abi/virtual_time.c',
  'clock.c',
  'descriptors.c',
  'error.c',
  'kernel_routes.c',
  'log.c',
  'memory.c',
  'network_namespace.c',
  'printable.c',
  'suggest.c',
  'thread.c',
  'units.c',
]
server_sources = ['ipc/loop.c', 'ipc/stall_report.c']
if not plugin_only
  common_sources += [
    'abi/job_log.c',
    'abi/launch_log.c',
    'abi/leases.c',
    'abi/link_log.c',
    'abi/member_logs.c',
    'abi/routes.c',
    'abi/state_folder.c',
    'abi/state_root.c',
    'capabilities.c',
    'access_list.c',
    'child.c',
    'files.c',
    'ipc/channel.c',
    'ipc/fd_message.c',
    'membership.c',
    'process.c',
    'record.c',
    'signals.c',
    'strv.c',
    'text.c',
    'user.c',
    'variables.c',
  ]
  server_sources += 'ipc/server.c'
endif

common_lib = static_library(
  'common',
  common_sources,
  include_directories: root_include,
  dependencies: [jansson, libdl, libm, threads],
  gnu_symbol_visibility: 'hidden',
)
common = declare_dependency(
  link_with: common_lib,
  include_directories: root_include,
  dependencies: [jansson, libdl, libm, threads],
)

# For the daemons and the relay thread, which alone need libevent.
server = declare_dependency(
  link_with: static_library(
    'server',
    server_sources,
    dependencies: [common, libevent],
    gnu_symbol_visibility: 'hidden',
  ),
  dependencies: [common, libevent],
)
if plugin_only
  subdir_done()
endif

test('common/waits', executable('test_waits', 'tests/test_waits.c', dependencies: [server, cmocka]))

foreach name : [
  'awg_model',
  'channel',
  'fd_message',
  'job_log',
  'log',
  'record',
  'routes',
  'suggest',
  'units',
  'variables',
]
  test(
    'common/' + name,
    executable('test_' + name, 'tests' / 'test_' + name + '.c', dependencies: [common, cmocka]),
  )
endforeach
