if get_option('fuzzers')
  foreach name, fuzzer : {
    'cells': {'folder': 'transport/awg', 'needs': awg},
    'codecs': {'folder': 'transport', 'needs': transport},
    'frames': {'folder': 'transport', 'needs': transport},
    'openflow': {'folder': 'controller', 'needs': controller},
  }
    program = executable(
      'fuzz_' + name,
      '..' / fuzzer['folder'] / 'fuzz' / 'fuzz_' + name + '.c',
      dependencies: fuzzer['needs'],
      link_args: '-fsanitize=fuzzer',
    )
    # libFuzzer's own status for a finding is 77, which Meson would take for a skipped test.
    test(name, program, args: ['-seed=1', '-runs=100000', '-error_exitcode=1'], suite: 'fuzz', timeout: 300)
  endforeach
endif
