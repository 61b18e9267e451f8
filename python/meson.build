install_subdir(
  'lambdabed',
  install_dir: 'lib' / 'python3' / 'dist-packages',
  exclude_directories: ['__pycache__', 'planning/__pycache__'],
)

# Python reads that folder only under /usr. These lead it there under /usr/local and ~/.local.
python_series = run_command(
  find_program('/usr/bin/python3', 'python3', native: true),
  '-c', 'import sysconfig; print(sysconfig.get_python_version())',
  check: true,
).stdout().strip()
foreach folder : ['dist-packages', 'site-packages']
  install_data('lambdabed.pth', install_dir: 'lib' / ('python' + python_series) / folder)
endforeach

install_subdir('examples', install_dir: data_dir, exclude_directories: ['__pycache__'])
