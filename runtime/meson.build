dilation_shared = files('dilation/cores.c', 'dilation/escape.c', 'dilation/page.c')
runtime = declare_dependency(
  link_with: static_library('runtime', dilation_shared, dependencies: common),
  dependencies: common,
)

# It is loaded into every program, so it needs no library but libc, and no sanitizer's runtime.
shared_module(
  'dilation',
  dilation_shared,
  'dilation/account.c',
  'dilation/clocks.c',
  'dilation/io.c',
  'dilation/polls.c',
  'dilation/process.c',
  'dilation/signals.c',
  'dilation/threads.c',
  'dilation/waking.c',
  '../common/clock.c',
  '../common/error.c',
  name_prefix: '',
  include_directories: root_include,
  c_args: ['-U_FORTIFY_SOURCE', '-U_FILE_OFFSET_BITS'],
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: private_dir,
)

executable(
  'lambdabed-board',
  'board/backlog.c',
  'board/fibre.c',
  'board/main.c',
  'board/ports.c',
  'board/tuner.c',
  dependencies: [runtime, topologies, awg],
  install: true,
  install_dir: private_dir,
)

test('runtime/cores', executable('test_cores', 'tests/test_cores.c', dependencies: [runtime, cmocka]))

subdir('gang')
subdir('debugger')
subdir('dsm')
