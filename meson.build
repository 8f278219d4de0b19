project(
  'agentrun',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu17', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'],
)

cc = meson.get_compiler('c')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DAGENTRUN_VERSION="@0@"'.format(meson.project_version()),
  language: 'c',
)

hardening = cc.get_supported_arguments(
  '-fstack-protector-strong',
  '-fstack-clash-protection',
  '-fcf-protection=full',
  '-mbranch-protection=standard',
)
if get_option('optimization') != '0' and get_option('b_sanitize') == 'none'
  hardening += ['-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=3']
endif
add_project_link_arguments('-Wl,-z,relro,-z,now,-z,noexecstack', language: 'c')

source_args = hardening
coverage = get_option('fuzzers') ? ['-fsanitize=fuzzer-no-link'] : []
source_args += coverage
if get_option('strict_warnings')
  source_args += cc.get_supported_arguments(
    '-Wconversion',
    '-Wsign-conversion',
    '-Wshadow',
    '-Wformat=2',
    '-Wcast-qual',
    '-Wwrite-strings',
    '-Wstrict-prototypes',
    '-Wmissing-prototypes',
    '-Wundef',
    '-Wvla',
  )
endif

# Debian 12 has llhttp only as source, in node-llhttp.
static = get_option('static_libraries')
llhttp = dependency('libllhttp', static: static, required: false)
if not llhttp.found()
  source = get_option('llhttp_source')
  if not import('fs').exists(source / 'llhttp/llhttp.c')
    error('llhttp is missing: install libllhttp-dev, or on Debian 12 node-llhttp')
  endif
  llhttp_args = ['-isystem', source / 'include/llhttp']
  llhttp = declare_dependency(
    compile_args: llhttp_args,
    link_with: static_library(
      'llhttp',
      [source / 'llhttp/api.c', source / 'llhttp/http.c', source / 'llhttp/llhttp.c'],
      c_args: hardening + coverage + llhttp_args + ['-w', '-DLLHTTP_STRICT_MODE=1'],
    ),
  )
endif

# Loading a library costs every start, so these are linked in, and OpenSSL and libarchive are
# loaded when needed. Meson uses the shared one where it finds no other.
libraries = [
  dependency('libcjson', include_type: 'system'),
  dependency('libseccomp', version: '>= 2.5', static: static),
  dependency('libcap-ng', static: static),
  dependency('libnl-3.0', include_type: 'system', static: static),
  dependency('libsodium', static: static),
  dependency('libevent', version: '>= 2.1', static: static),
  dependency('libssl', version: '>= 3.0').partial_dependency(compile_args: true, includes: true),
  dependency('libarchive').partial_dependency(compile_args: true, includes: true),
  dependency('zlib').partial_dependency(compile_args: true, includes: true),
  llhttp,
]

subdir('lib')
subdir('policies')
subdir('rootfs')

embed = executable('embed', 'cmd/embed.c', c_args: source_args, dependencies: core)
builtin = static_library(
  'builtin',
  custom_target(
    output: 'builtin.c',
    command: [embed, policies, '--', skeleton],
    capture: true,
  ),
  dependencies: core,
)

agentrun = executable(
  'agentrun',
  files(
    'cmd/apply.c',
    'cmd/audit.c',
    'cmd/batch.c',
    'cmd/completion.c',
    'cmd/doctor.c',
    'cmd/help.c',
    'cmd/image.c',
    'cmd/janitor.c',
    'cmd/main.c',
    'cmd/mcp.c',
    'cmd/mcp_batch.c',
    'cmd/mcp_content.c',
    'cmd/mcp_describe.c',
    'cmd/mcp_files.c',
    'cmd/mcp_files_output.c',
    'cmd/mcp_protocol.c',
    'cmd/mcp_schema.c',
    'cmd/mcp_session.c',
    'cmd/mcp_session_worker.c',
    'cmd/mcp_tools.c',
    'cmd/patch.c',
    'cmd/policy.c',
    'cmd/preview.c',
    'cmd/print.c',
    'cmd/progress.c',
    'cmd/run.c',
    'cmd/server.c',
    'cmd/session.c',
    'cmd/session_review.c',
    'cmd/undo.c',
  ),
  c_args: source_args,
  dependencies: core,
  link_whole: builtin,
  install: true,
)

# The binary writes these from its option table. Each row is a file, its folder, and the words.
if meson.can_run_host_binaries()
  foreach row : [
    ['policy.schema.json', 'agentrun', ['policy', '--schema']],
    ['agentrun.bash', 'bash-completion/completions', ['completion', 'bash']],
    ['_agentrun', 'zsh/site-functions', ['completion', 'zsh']],
    ['agentrun.fish', 'fish/vendor_completions.d', ['completion', 'fish']],
  ]
    custom_target(
      output: row[0],
      command: [agentrun, row[2]],
      capture: true,
      install: true,
      install_dir: get_option('datadir') / row[1],
    )
  endforeach
endif
# The copy in the build folder finds the agentrun beside it.
configure_file(
  input: 'cmd/agentrun-shell',
  output: 'agentrun-shell',
  copy: true,
  install_dir: get_option('bindir'),
)
install_data(
  'man/array.sbatch',
  'man/result.schema.json',
  'rootfs/busybox.sh',
  'rootfs/datascience.sh',
  'rootfs/recipe.sh',
  install_dir: get_option('datadir') / 'agentrun',
)

subdir('man')
subdir('test')
