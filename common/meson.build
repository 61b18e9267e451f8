common_lib = static_library(
  'common',
  'abi/awg_model.c',
  'abi/job_log.c',
  'abi/launch_log.c',
  'abi/leases.c',
  'abi/link_log.c',
  'abi/member_logs.c',
  'abi/routes.c',
  'abi/state_folder.c',
  'abi/state_root.c',
  'abi/virtual_time.c',
  'capabilities.c',
  'access_list.c',
  'child.c',
  'clock.c',
  'descriptors.c',
  'error.c',
  'files.c',
  'ipc/channel.c',
  'ipc/fd_message.c',
  'kernel_routes.c',
  'log.c',
  'membership.c',
  'memory.c',
  'network_namespace.c',
  'printable.c',
  'process.c',
  'record.c',
  'signals.c',
  'strv.c',
  'suggest.c',
  'text.c',
  'thread.c',
  'units.c',
  'user.c',
  'variables.c',
  include_directories: root_include,
  dependencies: [jansson, libm],
  gnu_symbol_visibility: 'hidden',
)
common = declare_dependency(
  link_with: common_lib,
  include_directories: root_include,
  dependencies: [jansson, libm],
)

# For the daemons and the relay thread, which alone need libevent.
server = declare_dependency(
  link_with: static_library(
    'server',
    'ipc/loop.c',
    'ipc/server.c',
    'ipc/stall_report.c',
    dependencies: [common, libevent],
    gnu_symbol_visibility: 'hidden',
  ),
  dependencies: [common, libevent],
)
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
