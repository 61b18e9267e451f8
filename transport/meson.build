xxhash = dependency('libxxhash')
transport_sources = []
transport_arguments = []
if host_machine.cpu_family() == 'x86_64'
  transport_sources += 'filter_avx2.c'
  if cc.has_header('xxh_x86dispatch.h') and cc.has_function('XXH3_64bits_dispatch', dependencies: xxhash)
    transport_arguments += '-DLB_HAVE_XXH_DISPATCH'
  endif
endif

subdir('awg')

transport_needs = [
  awg,
  common,
  threads,
  dependency('libevent_core'),
  dependency('liblz4'),
  dependency('libzstd'),
  xxhash,
  dependency('zlib'),
]
transport_lib = static_library(
  'transport',
  'block.c',
  'card.c',
  'chooser.c',
  'circle.c',
  'codec.c',
  'courier.c',
  'dial.c',
  'failure.c',
  'filter.c',
  'frame.c',
  'handshake.c',
  'lanes.c',
  'letters.c',
  'listener.c',
  'mailbox.c',
  'menu.c',
  'pace.c',
  'packer.c',
  'peers.c',
  'probe.c',
  'queues.c',
  'reader.c',
  'receiver.c',
  'relay.c',
  'sender.c',
  'sockets.c',
  'stream.c',
  'subscription.c',
  'transport.c',
  'unpacker.c',
  transport_sources,
  c_args: transport_arguments,
  dependencies: transport_needs,
  gnu_symbol_visibility: 'hidden',
)
transport = declare_dependency(link_with: transport_lib, dependencies: transport_needs)

foreach name, helpers : {
  'block': [],
  'card': [],
  'circle': [],
  'faults': 'tests/job.c',
  'menu': [],
  'packing': [],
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
