transport_needs = [
  common,
  threads,
  dependency('libevent_core'),
  dependency('libxxhash'),
  dependency('zlib'),
]
transport_lib = static_library(
  'transport',
  'card.c',
  'codec.c',
  'courier.c',
  'dial.c',
  'failure.c',
  'frame.c',
  'handshake.c',
  'lanes.c',
  'listener.c',
  'mailbox.c',
  'packer.c',
  'peers.c',
  'reader.c',
  'receiver.c',
  'relay.c',
  'sender.c',
  'sockets.c',
  'subscription.c',
  'transport.c',
  'unpacker.c',
  dependencies: transport_needs,
  gnu_symbol_visibility: 'hidden',
)
transport = declare_dependency(link_with: transport_lib, dependencies: transport_needs)

foreach name, helpers : {
  'card': [],
  'relay': [],
  'transport': 'tests/job.c',
}
  test(
    'transport/' + name,
    executable(
      'test_' + name,
      'tests' / 'test_' + name + '.c',
      helpers,
      dependencies: [transport, cmocka],
    ),
    timeout: 180,
  )
endforeach
