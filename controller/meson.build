libevent = dependency('libevent_core', version: '>=2.1')

controller_lib = static_library(
  'controller',
  'api.c',
  'circuits.c',
  'client.c',
  'counters.c',
  'fabric.c',
  'flows.c',
  'forwarding.c',
  'loop.c',
  'network.c',
  'openflow_decode.c',
  'openflow_encode.c',
  'paths.c',
  'reconcile.c',
  'session.c',
  'state.c',
  'subscription.c',
  dependencies: [common, topologies, libevent],
)
controller = declare_dependency(
  link_with: controller_lib,
  dependencies: [common, topologies, libevent],
)

executable(
  'lambdabed-controller',
  'main.c',
  dependencies: controller,
  install: true,
  install_dir: private_dir,
)

fixtures = static_library('fixtures', 'tests/fixtures.c', dependencies: [controller, cmocka])
foreach name : ['api', 'circuits', 'flows', 'forwarding', 'openflow', 'reconcile', 'session']
  test(
    'controller/' + name,
    executable(
      'test_' + name,
      'tests' / 'test_' + name + '.c',
      link_with: fixtures,
      dependencies: [controller, cmocka],
    ),
  )
endforeach
