executable(
  'lambdabed-board',
  'board/backlog.c',
  'board/fibre.c',
  'board/main.c',
  'board/ports.c',
  'board/tuner.c',
  dependencies: [topologies, awg],
  install: true,
  install_dir: private_dir,
)

subdir('gang')
subdir('debugger')
subdir('dsm')
