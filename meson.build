project(
  'lambdabed',
  'c',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'libdir=lib'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DLB_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow',
  '-Wformat=2',
  '-Wmissing-prototypes',
  '-Wstrict-prototypes',
  '-Wvla',
  language: 'c',
)

# GCC 8, as on many real clusters, crashes when it tracks the variables of a function's clones, and
# warns of initialisers that are right.
if cc.get_id() == 'gcc' and cc.version().version_compare('<12')
  add_project_arguments('-fno-var-tracking-assignments', '-Wno-missing-field-initializers', language: 'c')
endif

if get_option('fuzzers')
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize-recover=all', language: 'c')
endif

# Headers are included by their path from here, so that every use of another folder shows.
root_include = include_directories('.')

# The command finds these relative to itself, so an installed tree can be moved.
private_dir = 'lib' / 'lambdabed'
data_dir = 'share' / 'lambdabed'
add_project_arguments(
  '-DLB_PRIVATE_DIR="@0@"'.format(private_dir),
  '-DLB_DATA_DIR="@0@"'.format(data_dir),
  language: 'c',
)

plugin_only = get_option('plugin_only')
cmocka = plugin_only ? disabler() : dependency('cmocka', required: get_option('tests'), disabler: true)
jansson = plugin_only ? [] : dependency('jansson')
libevent = dependency('libevent_core', version: '>=2.1')
libdl = dependency('dl')
libm = cc.find_library('m')
threads = dependency('threads')

# The BTL and the one-sided component, for a real cluster. They need no testbed, and only glibc 2.28.
if plugin_only
  add_project_arguments('-DLB_PLUGIN_ONLY', language: 'c')
  subdir('common')
  subdir('transport')
  gang_calls = disabler()
  subdir('mpi-plugin')
  subdir_done()
endif

# Always runs, and fails the build when a folder includes from one that it may not use.
custom_target(
  'layers',
  output: 'layers.checked',
  command: [find_program('ci/check-layers'), meson.project_source_root()],
  capture: true,
  build_by_default: true,
  build_always_stale: true,
)

# The public ones, by name, with their descriptions.
libraries = {}

subdir('common')
subdir('topologies')
subdir('controller')
subdir('clock')
subdir('transport')
subdir('scheduler')
subdir('debugger')
subdir('dsm')
subdir('mpi-plugin')
subdir('testbed')
subdir('workloads')
subdir('experiments')
subdir('python')
subdir('ci')

# Their paths are relative to themselves, so that the installed tree can be moved.
foreach name, description : libraries
  configure_file(
    input: 'common/library.pc.in',
    output: 'lambdabed-' + name + '.pc',
    configuration: {'name': name, 'description': description, 'version': meson.project_version()},
    install_dir: 'lib' / 'pkgconfig',
  )
endforeach

install_subdir('docs', strip_directory: true, install_dir: 'share' / 'doc' / 'lambdabed')
