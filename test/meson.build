executable(
  'filter-check',
  files('unit/filter_check.c', 'unit/filter_check_main.c'),
  dependencies: core,
  link_whole: builtin,
)
executable(
  'measure',
  files('bench/bench.c', 'bench/measure.c', 'bench/peers.c'),
  c_args: '-DWORKLOADS="@0@"'.format(meson.current_source_dir() / 'workloads'),
  dependencies: core,
)

# Without libFuzzer they are only compiled, so that the linter sees them.
fuzzers = []
foreach name : [
  'frames', 'http', 'index', 'log', 'options', 'packets', 'path', 'policy', 'request', 'scrub', 'sniff',
]
  fuzzers += build_target(
    'fuzz-' + name,
    'fuzz' / name + '.c',
    target_type: get_option('fuzzers') ? 'executable' : 'static_library',
    build_by_default: false,
    c_args: coverage,
    link_args: get_option('fuzzers') ? ['-fsanitize=fuzzer'] : [],
    dependencies: core,
    link_with: builtin,
  )
endforeach
alias_target('fuzzers', fuzzers)

criterion = dependency('criterion', required: get_option('tests'))
if not criterion.found()
  subdir_done()
endif

test(
  'unit',
  executable(
    'unit-tests',
    files(
      'unit/filter_check.c',
      'unit/test_capture.c',
      'unit/test_filter.c',
      'unit/test_gateway.c',
      'unit/test_guest.c',
      'unit/test_host.c',
      'unit/test_log.c',
      'unit/test_network.c',
      'unit/test_policy.c',
      'unit/test_request.c',
      'unit/test_text.c',
      'unit/test_units.c',
    ),
    dependencies: [core, criterion],
    link_whole: builtin,
  ),
)

executable(
  'e2e-tests',
  files(
    'e2e/harness.c',
    'e2e/test_apply.c',
    'e2e/test_batch.c',
    'e2e/test_broker.c',
    'e2e/test_caps.c',
    'e2e/test_cases.c',
    'e2e/test_command.c',
    'e2e/test_exhaustion.c',
    'e2e/test_faults.c',
    'e2e/test_files.c',
    'e2e/test_filter.c',
    'e2e/test_gateway.c',
    'e2e/test_grants.c',
    'e2e/test_hosts.c',
    'e2e/test_http.c',
    'e2e/test_images.c',
    'e2e/test_isolation.c',
    'e2e/test_kinds.c',
    'e2e/test_log.c',
    'e2e/test_mcp.c',
    'e2e/test_policy.c',
    'e2e/test_programs.c',
    'e2e/test_shell.c',
    'e2e/test_streams.c',
    'e2e/test_stress.c',
    'e2e/test_text.c',
    'e2e/test_toolchains.c',
    'e2e/test_warm.c',
    'e2e/test_workspace.c',
  ),
  dependencies: [core, criterion],
)
executable('sabotage', 'e2e/sabotage.c')
executable('wasi', 'e2e/wasi.c', build_by_default: false) # for the linter; kinds.sh builds it
executable('probe', 'e2e/probe.c')
executable('hog', 'e2e/hog.c', dependencies: dependency('threads'))
executable('pretend', 'e2e/pretend.c', dependencies: dependency('libseccomp'))
