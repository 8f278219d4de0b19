skeleton = files(
  'skeleton/etc/agentrun/lines.h',
  'skeleton/etc/agentrun/lines.rb',
  'skeleton/etc/agentrun/python/agentrun_plots.py',
  'skeleton/etc/agentrun/warm/sitecustomize.py',
  'skeleton/etc/gitconfig',
  'skeleton/etc/group',
  'skeleton/etc/hostname',
  'skeleton/etc/hosts',
  'skeleton/etc/nsswitch.conf',
  'skeleton/etc/passwd',
  'skeleton/etc/resolv.conf',
)
