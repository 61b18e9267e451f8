nettle = dependency('nettle')

spread_sources = files(
  'arrivals.c',
  'core_speed.c',
  'cut.c',
  'launch.c',
  'lead_part.c',
  'message.c',
  'orders.c',
  'peer.c',
  'remote_command.c',
  'sharing.c',
  'spools.c',
  'stream_relay.c',
  'task.c',
  'worker_calls.c',
  'worker_part.c',
  'worker_service.c',
)
