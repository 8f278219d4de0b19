agentrun-changes(5)

# NAME

agentrun-changes - the format of a change set that agentrun --save keeps

# DESCRIPTION

The file is private to its owner. It holds every change. *agentrun apply* decides anew which are
held, except for those that no *--trust* lets through.

```
agentrun-changes 2
ENTRY...
end SHA256
```

The first line gives the version; later releases read every earlier one. The last has
the sparse hash of all the bytes before it, with no prefix. It shows damage, and proves
nothing about who wrote the file.

An entry is a line of fourteen words with single spaces between them, then the path, then
the new bytes, with nothing between or after:

```
MODE SIZE HASH RACED MODE SIZE HASH SECONDS NANOSECONDS FIRST LENGTH HELD OLD NEW
```

_MODE SIZE HASH_
	What the host had, and then what the run left. _MODE_ is *st_mode* in octal,
	with no set-id bit, or 0 for nothing. _SIZE_ and _HASH_ are of a
	file or a symlink's target, and otherwise 0 and *-*.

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

_HELD_
	1 for *special_file*, 2 for *masked*, 3 for *protected*, and otherwise 0.

_OLD NEW_
	Numbers for the file that was at the path and the one that is there now. A moved file keeps its
	number. 0 is none, and 2^64-1 a host's file whose old place is unknown.

Entries are sorted by path, with */* before every other byte. No path comes twice, and
nothing new lies beneath a file or a symlink. There are at most 2,000,000. A file that
breaks any of these rules is refused before anything is written.

# HASHES

Each is a SHA-256 in hexadecimal. Its prefix says what it covers:

none
	All the bytes.

*s:*
	The sparse hash. For each block of 4096 bytes that is not all zeroes: its offset in 8 bytes, big-endian,
	and then the block. Holes cost nothing to hash, and stay holes in the saved file.

*i:*
	A git index, less its cached times. For each entry: its mode, object id and flags as stored, and its
	path with a NUL. Then the body of the *REUC* extension and of each that git may not ignore.

# VERSION 1

Its entries end at _LENGTH_, and it leaves out what no *--trust* lets through. All its hashes, the last
line's too, cover all the bytes.

# SEE ALSO

*agentrun*(1), *agentrun-files*(7)
