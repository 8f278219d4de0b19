agentrun-changes(5)

# NAME

agentrun-changes - the format of a change set that agentrun --save keeps

# DESCRIPTION

The file is private to its owner. It holds every change that *--trust* could let
through, and does not say which are held: *agentrun apply* decides that anew.

```
agentrun-changes 1
ENTRY...
end SHA256
```

The first line gives the version; later releases read every earlier one. The last has
the SHA-256 of all the bytes before it, in hexadecimal. It shows damage, and proves
nothing about who wrote the file.

An entry is a line of eleven words with single spaces between them, then the path, then
the new bytes, with nothing between or after:

```
MODE SIZE SHA256 RACED MODE SIZE SHA256 SECONDS NANOSECONDS FIRST LENGTH
```

_MODE SIZE SHA256_
	What the host had, and then what the run left. _MODE_ is *st_mode* in octal,
	with no set-id bit, or 0 for nothing. _SIZE_ and _SHA256_ are of a
	file's bytes or a symlink's target, and otherwise 0 and *-*.

_RACED_
	1 if the host's file changed during the run or could not be read. The entry is
	then a conflict unless it is already in place.

_SECONDS NANOSECONDS_
	The new modification time.

_FIRST_
	For a hard link, the number of the earlier entry that has the bytes, counted
	from 1; no bytes follow. Otherwise 0.

_LENGTH_
	Of the path: under 4096 bytes, relative, with no empty piece, *.* or *..*.

Entries are sorted by path, with */* before every other byte. No path comes twice, and
nothing new lies beneath a file or a symlink. There are at most 2,000,000. A file that
breaks any of these rules is refused before anything is written.

# SEE ALSO

*agentrun*(1), *agentrun-files*(7)
