metis = cc.find_library('metis', has_headers: 'metis.h')
unistring = cc.find_library('unistring', has_headers: 'unicase.h')

controller_lib = static_library(
  'controller',
  'api/api.c',
  'api/awg_requests.c',
  'api/circuit_requests.c',
  'api/client.c',
  'api/explain.c',
  'api/lease_requests.c',
  'api/route_requests.c',
  'api/status_requests.c',
  'api/user_route_requests.c',
  'awg/rings.c',
  'awg/tuning.c',
  'controller.c',
  'openflow/decode.c',
  'openflow/encode.c',
  'openflow/flows.c',
  'openflow/reconcile.c',
  'openflow/session.c',
  'openflow/switch_connections.c',
  'optical/circuits.c',
  'optical/draining.c',
  'optical/forwarding.c',
  'optical/lease_network.c',
  'optical/leases.c',
  'optical/live_planning.c',
  'optical/state_file.c',
  'optical/user_routes.c',
  'packet/failover.c',
  'packet/kernels.c',
  'planner/choose_circuits.c',
  'planner/circuit_rule.c',
  'planner/csv_reader.c',
  'planner/demand.c',
  'planner/estimate.c',
  'planner/host_routes.c',
  'planner/job_layout.c',
  'planner/job_plans.c',
  'planner/loads.c',
  'planner/matching.c',
  'planner/methods/balanced.c',
  'planner/methods/communication.c',
  'planner/methods/none.c',
  'planner/methods/on_demand.c',
  'planner/methods/online.c',
  'planner/methods/static.c',
  'planner/methods/switch.c',
  'planner/metrics.c',
  'planner/optimise_splits.c',
  'planner/path_loads.c',
  'planner/place_ranks.c',
  'planner/plan.c',
  'planner/plan_file.c',
  'planner/planners.c',
  'planner/prediction.c',
  'planner/shortest_paths.c',
  'planner/traffic.c',
  'planner/traffic_splits.c',
  dependencies: [common, topologies, server, libm, metis, unistring],
)
controller = declare_dependency(
  link_with: controller_lib,
  dependencies: [common, topologies, server, libm, metis, unistring],
)

executable(
  'lambdabed-controller',
  'main.c',
  dependencies: controller,
  install: true,
  install_dir: private_dir,
)

fixtures = static_library('fixtures', 'tests/fixtures.c', dependencies: [controller, cmocka])
foreach name : ['api', 'circuits', 'flows', 'forwarding', 'leases', 'matching', 'openflow', 'planners', 'reconcile', 'rings', 'session']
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
