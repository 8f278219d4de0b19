scdoc = find_program('scdoc', native: true, required: get_option('man'))
if not scdoc.found()
  subdir_done()
endif

foreach page : [
  'agentrun.1',
  'agentrun-changes.5',
  'agentrun-log.5',
  'agentrun-policy.5',
  'agentrun-result.5',
  'agentrun-undo.5',
  'agentrun-batch.7',
  'agentrun-cases.7',
  'agentrun-examples.7',
  'agentrun-files.7',
  'agentrun-hosts.7',
  'agentrun-images.7',
  'agentrun-isolation.7',
  'agentrun-mcp.7',
  'agentrun-network.7',
  'agentrun-performance.7',
  'agentrun-security.7',
  'agentrun-sessions.7',
]
  custom_target(
    input: page + '.scd',
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[1],
  )
endforeach
