keeper_lib = static_library(
  'keeper',
  'keeper/background.c',
  'keeper/event_queue.c',
  'keeper/flow_cache.c',
  'keeper/held_sends.c',
  'keeper/keeper.c',
  'keeper/links.c',
  'keeper/nic.c',
  'keeper/packet.c',
  'keeper/recorder.c',
  'keeper/reno.c',
  'keeper/rotor.c',
  'keeper/rotor_calendar.c',
  'keeper/rotor_ports.c',
  'keeper/rotor_queues.c',
  'keeper/thread_scheduler.c',
  'keeper/speed_limit.c',
  'keeper/tcp.c',
  'keeper/tcp_header.c',
  'keeper/traffic_meter.c',
  dependencies: controller,
)
keeper = declare_dependency(link_with: keeper_lib, dependencies: controller)

keeper_io = static_library(
  'keeper_io',
  'keeper/capture.c',
  'keeper/hosts.c',
  'keeper/loop.c',
  'keeper/parts.c',
  'keeper/processes.c',
  'keeper/processors.c',
  'keeper/schedule_watch.c',
  'keeper/service.c',
  'keeper/spool_writer.c',
  'keeper/switches.c',
  'keeper/thread_report.c',
  'keeper/threads.c',
  'keeper/watchdog.c',
  'sync/channel.c',
  'sync/lead.c',
  'sync/log_relay.c',
  'sync/socket_relay.c',
  'sync/tunnel.c',
  'sync/workers.c',
  dependencies: [keeper, threads],
)

foreach name, main : {'timekeeper': 'keeper/main.c', 'worker-timekeeper': 'sync/worker_main.c'}
  executable(
    'lambdabed-' + name,
    main,
    link_with: keeper_io,
    dependencies: [keeper, threads],
    install: true,
    install_dir: private_dir,
  )
endforeach

# mpi-plugin/ adds the wrappers of MPI's calls, and makes the library.
clock_library_sources = files(
  'preload/call_times.c',
  'preload/clocks.c',
  'preload/descriptors.c',
  'preload/dispatch.c',
  'preload/early_sends.c',
  'preload/exec.c',
  'preload/futexes.c',
  'preload/libraries.c',
  'preload/limits.c',
  'preload/locks.c',
  'preload/meter.c',
  'preload/next.c',
  'preload/openmp.c',
  'preload/polls.c',
  'preload/ports.c',
  'preload/processes.c',
  'preload/psm2.c',
  'preload/self.c',
  'preload/fast_wrappers.c',
  'preload/signals.c',
  'preload/sockets.c',
  'preload/spins.c',
  'preload/spool.c',
  'preload/start.c',
  'preload/timers.c',
  'preload/transfers.c',
  'preload/turns.c',
  'preload/vdso.c',
  'preload/waits.c',
  'preload/x86_64.S',
)

network = static_library('network', 'tests/network.c', dependencies: [keeper, cmocka])
foreach name : ['event_queue', 'flow_cache', 'keeper', 'links', 'nic', 'packet', 'recorder', 'reno', 'rotor', 'scheduler', 'speed_limit', 'tcp']
  test(
    'clock/' + name,
    executable(
      'test_' + name,
      'tests' / 'test_' + name + '.c',
      link_with: network,
      dependencies: [keeper, cmocka],
    ),
  )
endforeach
