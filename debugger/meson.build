executable(
  'lambdabed-debugger',
  'attach.c',
  'breakpoints.c',
  'clock_code.c',
  'commands.c',
  'control.c',
  'gdb.c',
  'gdb_events.c',
  'inspect.c',
  'lines.c',
  'main.c',
  'mi.c',
  'scheduler_link.c',
  'session.c',
  'stack.c',
  'stack_tree.c',
  'waiting.c',
  dependencies: gang,
  install: true,
  install_dir: private_dir,
)

test(
  'debugger/texts',
  executable('test_texts', 'tests/test_texts.c', 'mi.c', 'stack_tree.c', dependencies: [gang, cmocka]),
)
