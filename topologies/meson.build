yaml = dependency('yaml-0.1')

topologies_lib = static_library(
  'topologies',
  'model/attachment.c',
  'model/counters.c',
  'model/cpu.c',
  'model/events.c',
  'model/expectations.c',
  'model/experiment_file.c',
  'model/find.c',
  'model/host_names.c',
  'model/json.c',
  'model/link_parameters.c',
  'model/machines.c',
  'model/networks/awg.c',
  'model/networks/build.c',
  'model/networks/graph.c',
  'model/networks/optical.c',
  'model/networks/optical_schedule.c',
  'model/networks/shape.c',
  'model/networks/shape_wiring.c',
  'model/networks/table.c',
  'model/networks/tree.c',
  'model/parse.c',
  'model/ports.c',
  'model/routing.c',
  'model/schedule.c',
  'model/schedule_notice.c',
  'model/settings.c',
  'model/topology.c',
  'model/yaml/document.c',
  'model/yaml/keys.c',
  dependencies: [common, yaml],
)
topologies = declare_dependency(link_with: topologies_lib, dependencies: [common, yaml])

install_data(
  'awg-16.yaml',
  'awg-4.yaml',
  'dragonfly-40.yaml',
  'fat-tree-16.yaml',
  'hfast-16.yaml',
  'hybrid-1024.yaml',
  'hybrid-16.yaml',
  'hybrid-64.yaml',
  'leaf-spine-16.yaml',
  'leaves-16.yaml',
  'ring-8.yaml',
  'rotor-16.yaml',
  'staff-ring-16.yaml',
  'staff-ring-4.yaml',
  'star-2.yaml',
  'star-4.yaml',
  'torus-16.yaml',
  'tree-16.yaml',
  install_dir: data_dir / 'topologies',
)

install_data('topology.schema.json', install_dir: data_dir)

foreach name : ['errors', 'model', 'routing', 'shapes', 'expect_and_events']
  test(
    'topologies/' + name,
    executable(
      'test_' + name,
      'tests' / 'test_' + name + '.c',
      c_args: '-DSHIPPED_FOLDER="@0@"'.format(meson.current_source_dir()),
      dependencies: [topologies, cmocka],
    ),
  )
endforeach
