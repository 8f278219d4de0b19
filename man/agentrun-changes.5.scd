agentrun-changes(5)

# NAME

agentrun-changes - the format of a change set that agentrun --save writes

# DESCRIPTION

*--save* writes a run's file changes to a change set, so that you can review them and apply them
later:

```
agentrun -w . --save ../fix -- touch notes.txt
agentrun apply --dry-run ../fix .
agentrun apply ../fix .
```

Only its owner can access the file. It contains every change, including held ones (see
*agentrun-files*(7)). *agentrun apply* decides again which changes are held, except that those which
*--trust* can never release stay held.

You need the rest of this page only to read or write the file yourself.

# FORMAT

```
agentrun-changes 2
ENTRY...
end SHA256
```

The first line gives the format's version. Later releases read every earlier version. The last line
has the sparse hash (see *HASHES*) of all the bytes before it, without the *s:* prefix. That hash
detects damage, but proves nothing about who wrote the file.

An entry starts with a line of fourteen fields, separated by single spaces. The path follows, and
then the new contents, with no separator between them and no terminator after them. The fields are:

```
MODE SIZE HASH RACED MODE SIZE HASH SECONDS NANOSECONDS FIRST LENGTH HELD OLD NEW
```

_MODE SIZE HASH_
	The first three describe the host's file before the run, and the second three describe what
	the run left. _MODE_ is *st_mode* in octal without the set-id bits, or 0 if nothing is at
	the path. _SIZE_ and _HASH_ describe a regular file's contents or a symlink's target. For
	any other type they are 0 and *-*.

_RACED_
	1 if the host's file changed during the run or could not be read. Applying the entry is then
	a conflict, unless the path already matches what the run left.

_SECONDS NANOSECONDS_
	The new modification time.

_FIRST_
	For a hard link, the number of the earlier entry that has the contents, counted from 1. No
	contents follow such an entry. For any other entry it is 0.

_LENGTH_
	The length of the path, which is under 4096 bytes. The path is relative, and no component is
	empty, *.* or *..*.

_HELD_
	1 for *special_file*, 2 for *masked*, 3 for *protected*, and otherwise 0.

_OLD NEW_
	Ids of the file that was at the path and of the file that is there now. A moved file keeps
	its id. 0 means no id, and 2^64-1 means a host file whose previous path is unknown.

Entries are sorted by path, and */* sorts before every other byte. No path appears twice, and no new
path lies beneath a regular file or a symlink. There are at most 2,000,000 entries. *agentrun apply*
refuses a file that breaks any of these rules before it writes anything.

# HASHES

Each hash is a SHA-256 in hexadecimal. Its prefix says what was hashed:

no prefix
	All the bytes.

*s:*
	The sparse hash. For each block of 4096 bytes that is not all zeroes, it covers the block's
	offset, as 8 big-endian bytes, and then the block. Holes therefore cost nothing to hash, and
	they remain holes in the saved file.

*i:*
	A git index, without its cached timestamps. For each index entry, it covers the mode, object
	id and flags as they are stored, and the path followed by a NUL. It then covers the bodies
	of the *REUC* extension and of every extension that git is not allowed to ignore.

# VERSION 1

In version 1, an entry's line ends at _LENGTH_, and changes that *--trust* can never release are
left out of the file. Every hash covers all the bytes, including the hash on the last line.

# SEE ALSO

*agentrun*(1), *agentrun-files*(7)
