pages_sources = files(
  'charts.c',
  'comparison.c',
  'consistency.c',
  'load_history.c',
  'markup.c',
  'page.c',
  'run.c',
)
subdir('topology')

# D3 and its licence come from Debian's package node-d3.
page_parts = files(
  '/usr/share/doc/node-d3/copyright',
  '/usr/share/nodejs/d3/dist/d3.min.js',
  'web/charts.js',
  'web/comparison.js',
  'web/format.js',
  'web/jobs.js',
  'web/page.css',
  'web/page.js',
  'web/painters.js',
  'web/pane.js',
  'web/rows.js',
  'web/run.js',
  'web/timeline.js',
  'web/trace.js',
)
foreach page : ['comparison.html', 'run.html']
  custom_target(
    input: 'web' / page,
    output: page,
    command: [find_program('bundle'), '@INPUT@', '@OUTPUT@', page_parts],
    install: true,
    install_dir: data_dir / 'pages',
  )
endforeach

foreach name : ['consistency', 'load_history']
  test(
    'testbed/pages/' + name,
    executable(
      'test_' + name,
      'tests' / 'test_' + name + '.c',
      name + '.c',
      '../report/timeline.c',
      dependencies: [common, cmocka, libm],
    ),
  )
endforeach
