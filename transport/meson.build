xxhash = dependency('libxxhash', version: '>=0.8')
transport_sources = [plugin_only ? 'relay/no_controller.c' : 'relay/route_subscription.c']
transport_arguments = []
if host_machine.cpu_family() == 'x86_64'
  if cc.has_header('xxh_x86dispatch.h') and cc.has_function('XXH3_64bits_dispatch', dependencies: xxhash)
    transport_arguments += '-DLB_HAVE_XXH_DISPATCH'
  endif
endif

subdir('awg')

transport_needs = [
  awg,
  common,
  server,
  threads,
  dependency('liblz4'),
  dependency('libzstd', version: '>=1.4'),
  xxhash,
  dependency('zlib'),
]
transport_lib = static_library(
  'transport',
  'awg/path/descriptor.c',
  'awg/path/path.c',
  'awg/path/queue_allocator.c',
  'awg/path/ring_buffer.c',
  'bypass.c',
  'compress/bit_packing.c',
  'compress/block.c',
  'compress/classifier.c',
  'compress/codec.c',
  'compress/cost_model.c',
  'compress/filter.c',
  'compress/filter_vectors.c',
  'compress/packer.c',
  'compress/selector.c',
  'compress/stream.c',
  'compress/unpacker.c',
  'demand_report.c',
  'failure_report.c',
  'leases.c',
  'paths/direct.c',
  'paths/routed.c',
  'peer_table.c',
  'receive_merge.c',
  'relay/mailbox.c',
  'relay/neighbour_connections.c',
  'relay/relay.c',
  'relay/relay_thread.c',
  'send_queue.c',
  'tcp/connect.c',
  'tcp/egress.c',
  'tcp/interface_speed.c',
  'tcp/listener.c',
  'tcp/rate_estimator.c',
  'tcp/sockets.c',
  'transport.c',
  'wire/endpoint_address.c',
  'wire/frame.c',
  'wire/frame_buffer.c',
  'wire/frame_reader.c',
  'wire/handshake.c',
  transport_sources,
  c_args: transport_arguments,
  dependencies: transport_needs,
  gnu_symbol_visibility: 'hidden',
)
transport = declare_dependency(link_with: transport_lib, dependencies: transport_needs)
if plugin_only
  subdir_done()
endif

foreach name, helpers : {
  'block': [],
  'bypass': [],
  'cost_model': [],
  'demand_report': [],
  'egress': [],
  'endpoint_address': [],
  'faults': 'tests/job.c',
  'packing': [],
  'rate_estimator': [],
  'relay': [],
  'ring_buffer': [],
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
