executable(
  'lambdabed-debugger',
  'breakpoints.c',
  'clock_code.c',
  'commands.c',
  'control.c',
  'inspect.c',
  'gdb.c',
  'lines.c',
  'main.c',
  'mi.c',
  'gdb_events.c',
  'session.c',
  'stack_tree.c',
  dependencies: gang,
  install: true,
  install_dir: private_dir,
)

test(
  'debugger/texts',
  executable('test_texts', 'tests/test_texts.c', 'mi.c', 'stack_tree.c', dependencies: [gang, cmocka]),
)
