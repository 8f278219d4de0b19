agentrun-undo(5)

# NAME

agentrun-undo - the records that agentrun undo uses to revert an apply

# DESCRIPTION

Each apply keeps a record of the files that it replaced or deleted. To list the records of the
current directory, and revert the latest apply:

```
agentrun undo --list
agentrun undo
```

You need the rest of this page only to inspect a record by hand.

Records are stored in _$XDG_STATE_HOME/agentrun/undo_, by default under _~/.local/state_. That
directory has mode 0700, and no sandbox can see it. It is safe to remove any or all of the records.
If the store is on the workspace's file system, keeping a record costs one rename. Otherwise the
record's files are copied.

A record is a directory named _TIME_-_EXPIRY_-_BYTES_-_LIMIT_-_KEY_:

[[ _TIME_
:< when the apply began, in nanoseconds since 1970
|  _EXPIRY_
:  when the record expires, in seconds since 1970
|  _BYTES_
:  the size that the record counts toward *--undo-max*
|  _LIMIT_
:  the value of *--undo-max* for that apply
|  _KEY_
:  the first 16 digits of the SHA-256 of the workspace's real path

Because _KEY_ depends on the path, *agentrun undo* no longer finds a workspace's records after you
move the workspace. A name that ends in _.part_ is a record that is being written or removed.

Each apply removes the expired records. It also removes the oldest records while the total exceeds
*--undo-max*, but it removes another workspace's record only if the total also exceeds that record's
own _LIMIT_.

A record contains the file _journal_. For each step _N_ that replaced or deleted a file, it also
contains that file as _N.old_.

# THE JOURNAL

The first line is *agentrun-undo 1*. Later releases read every earlier version. The fields follow in
the order below. Each field is one letter, then text, then a NUL.

[[ i
:< the inode number and birth time of the staging directory
|  r, c
:  the run's id (r), and up to 500 bytes of its command or code (c)
|  u
:  the name of the record that this apply reverts, or empty
|  n
:  the time; --undo-keep in ms, or 0; --undo-max; and the numbers of files added, modified and
   deleted
|  f
:  a directory that contains a staging directory, one field for each; the first is the workspace's
   top level, and its text is empty
|  s, p
:  a step (s) and its path (p), one pair for each step; steps are numbered from 0
|  e
:  the end of the journal

A step has seven values that describe what was at the path, seven that describe what the apply put
there, and the number of its *f* field. The seven values are _MODE SIZE HASH_ as in
*agentrun-changes*(5), followed by the mode, size, seconds and nanoseconds that *lstat*(2) returned.

# DURING AN APPLY

The record starts as the staging directory _.agentrun-staging_ at the top of the workspace, which
holds each new file as _N.new_. If the apply writes to another mount, that mount gets its own
_.agentrun-staging-HEX_. The journal is named _journal.draft_ until everything is synced to disk.

Step _N_ moves the existing file at its path to _N.old_, and then moves _N.new_ to the path. If an
apply is killed, these files show how far it got. If a journal's *i* field does not match the
directory that it is in, the journal came from a copy, an archive or a clone, and *agentrun* never
acts on it.

# SEE ALSO

*agentrun*(1), *agentrun-files*(7), *agentrun-changes*(5)
