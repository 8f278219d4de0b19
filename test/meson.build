executable(
  'filter-check',
  files('unit/filter_check.c', 'unit/filter_check_main.c'),
  dependencies: core,
  link_whole: builtin,
)
executable(
  'measure',
  files(
    'bench/bare.c',
    'bench/bench.c',
    'bench/evaluation.c',
    'bench/measure.c',
    'bench/peers.c',
    'bench/sessions.c',
  ),
  c_args: '-DWORKLOADS="@0@"'.format(meson.current_source_dir() / 'workloads'),
  dependencies: core,
  link_whole: builtin,
)

# Without libFuzzer they are only compiled, so that the linter sees them.
fuzzers = []
foreach name : [
  'frames', 'fuse', 'http', 'index', 'log', 'options', 'packets', 'path', 'policy', 'request', 'scrub',
  'sniff',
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
      'unit/test_collect.c',
      'unit/test_compare.c',
      'unit/test_filter.c',
      'unit/test_fuse.c',
      'unit/test_gateway.c',
      'unit/test_guest.c',
      'unit/test_host.c',
      'unit/test_init.c',
      'unit/test_log.c',
      'unit/test_network.c',
      'unit/test_policy.c',
      'unit/test_renewal.c',
      'unit/test_request.c',
      'unit/test_sandbox.c',
      'unit/test_scheduler.c',
      'unit/test_stream.c',
      'unit/test_text.c',
      'unit/test_units.c',
    ),
    dependencies: [core, criterion],
    link_whole: builtin,
  ),
)

# Programs that the end-to-end tests run.
executable('sabotage', 'e2e/sabotage.c')
executable('wasi', 'e2e/wasi.c', build_by_default: false) # for the linter; kinds.sh builds it
executable('probe', 'e2e/probe.c')
executable('hog', 'e2e/hog.c', dependencies: dependency('threads'))
executable('pretend', 'e2e/pretend.c', dependencies: dependency('libseccomp'))
