executable(
  'lambdabed-debugger',
  'attach.c',
  'breakpoints.c',
  'code_range.c',
  'commands.c',
  'control.c',
  'gdb.c',
  'gdb_events.c',
  'inspect.c',
  'line_editor.c',
  'lines.c',
  'main.c',
  'mi.c',
  'mpi_errors.c',
  'python_frames.c',
  'python_stack.c',
  'rank_memory.c',
  'scheduler_link.c',
  'session.c',
  'stack.c',
  'stack_tree.c',
  'waiting.c',
  dependencies: [gang, dependency('libedit'), unistring],
  install: true,
  install_dir: private_dir,
)

test(
  'debugger/texts',
  executable('test_texts', 'tests/test_texts.c', 'mi.c', 'stack_tree.c', dependencies: [gang, cmocka]),
)

test(
  'debugger/python_frames',
  executable(
    'test_python_frames',
    'python_frames.c',
    'rank_memory.c',
    'tests/test_python_frames.c',
    dependencies: [common, unistring, cmocka],
  ),
)
