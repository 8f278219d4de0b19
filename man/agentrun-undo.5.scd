agentrun-undo(5)

# NAME

agentrun-undo - the records that agentrun undo takes applies back from

# DESCRIPTION

You need this page only to look into a record by hand. To use one:

```
agentrun undo --list
agentrun undo
```

Records lie in _$XDG_STATE_HOME/agentrun/undo_, by default under _~/.local/state_. The folder has mode
0700, and no sandbox sees it. Removing any record, or all, is safe. On the workspace's own file system a
record costs one rename; on any other its files are copied.

A record is a folder named _TIME_-_EXPIRY_-_BYTES_-_LIMIT_-_KEY_: when the apply began, in nanoseconds since 1970;
when the record expires, in seconds; what it counts toward *--undo-max*; that option as it was; and the first 16 digits of the
SHA-256 of the workspace's real path. So a workspace that is moved loses sight of its records. A name that
ends in _.part_ is being written or removed. Expired records go at the next apply. So do the oldest past
*--undo-max*, but another workspace's only past their own _LIMIT_ too.

In the folder are _journal_ and, for each step _N_ that replaced or deleted something, that file as _N.old_.

# THE JOURNAL

Its first line is *agentrun-undo 1*. Later releases read every earlier version. Fields follow, in this order.
Each is a letter, some text and a NUL.

[[ i
:[ the inode number and birth time of the staging folder
|  r, c
:  the run's id, and up to 500 bytes of its command or code
|  u
:  the name of the record that this apply takes back, or nothing
|  n
:  the time; --undo-keep in ms, or 0; --undo-max; the files added, modified and deleted
|  f
:  a folder that has a staging folder, once for each; the first is the top, and is empty
|  s, p
:  a step and its path, once for each; they count from 0
|  e
:  the end

A step has seven words for what was at the path, seven for what the apply put there, and the number of its
*f* field. The seven are _MODE SIZE HASH_ as in *agentrun-changes*(5), and then the mode, size, seconds and
nanoseconds that *lstat*(2) gave.

# DURING AN APPLY

The record begins as _.agentrun-staging_ at the top of the workspace, with each new file as _N.new_. Another
mount that is written to gets an _.agentrun-staging-HEX_. The journal is named _journal.draft_ until all is synced.

Step _N_ moves what is at its path to _N.old_, and _N.new_ to the path. The files therefore show how far a
killed apply had got. A journal whose *i* field does not fit its folder came from a copy, an archive or a
clone, and is never obeyed.

# SEE ALSO

*agentrun*(1), *agentrun-files*(7), *agentrun-changes*(5)
