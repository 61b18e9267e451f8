metis = cc.find_library('metis', has_headers: 'metis.h')
unistring = cc.find_library('unistring', has_headers: 'unicase.h')
libevent = dependency('libevent_core', version: '>=2.1')

controller_lib = static_library(
  'controller',
  'api.c',
  'api_awg.c',
  'circuits.c',
  'client.c',
  'explain.c',
  'fabric.c',
  'flows.c',
  'forwarding.c',
  'lasers.c',
  'layout.c',
  'loop.c',
  'network.c',
  'openflow_decode.c',
  'openflow_encode.c',
  'paths.c',
  'pilot.c',
  'plan/balanced.c',
  'plan/choose.c',
  'plan/demand.c',
  'plan/estimate.c',
  'plan/figures.c',
  'plan/loads.c',
  'plan/on_demand.c',
  'plan/online.c',
  'plan/path_loads.c',
  'plan/place.c',
  'plan/plan.c',
  'plan/plan_file.c',
  'plan/replanner.c',
  'plan/sheet.c',
  'plan/split.c',
  'plan/steering.c',
  'plan/traffic.c',
  'reconcile.c',
  'rings.c',
  'session.c',
  'state.c',
  'subscription.c',
  dependencies: [common, topologies, libevent, libm, metis, unistring],
)
controller = declare_dependency(
  link_with: controller_lib,
  dependencies: [common, topologies, libevent, libm, metis, unistring],
)

executable(
  'lambdabed-controller',
  'main.c',
  dependencies: controller,
  install: true,
  install_dir: private_dir,
)

fixtures = static_library('fixtures', 'tests/fixtures.c', dependencies: [controller, cmocka])
foreach name : ['api', 'circuits', 'flows', 'forwarding', 'openflow', 'planners', 'reconcile', 'rings', 'session']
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
