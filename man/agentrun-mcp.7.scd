agentrun-mcp(7)

# NAME

agentrun-mcp - the sandbox as tools for a Model Context Protocol client

# DESCRIPTION

*agentrun mcp* [_OPTIONS_] is an MCP server on standard input and output. It runs each tool call in
a fresh sandbox, or with *--session* in one that lasts. To give a client a sandbox with a timeout of
one minute, put this in the client's configuration:

```
{"mcpServers": {"sandbox":
    {"command": "agentrun", "args": ["mcp", "-t", "1m"]}}}
```

*agentrun-examples*(7) shows how to try the server without a client.

The server's options are the most that a call can get: each call is treated as if it followed
*--locked*, which *agentrun-policy*(5) describes. A call therefore cannot bring in an interpreter
from outside the base system, such as a venv's; give the server *--tool* for that. The server
refuses the options *-l*, *-c*, *--stdin*, *--result*, *--save*, *--inline-files* and *-f raw*.
Without a session, files that a call writes are discarded, unless the server has *--out* or
*--apply*.

# TOOLS

*run_code* takes *language* and *code*, and *run_command* takes *argv*. Both also take *stdin*,
*files*, *cwd*, a *timeout* shorter than the server's, and the other keys of a request in
*agentrun-batch*(7) except *tenant* and *request_id*. That page also describes *--warm* and
*--preload*. *files* may also be a list of objects with a *path* and a *content*, as the schema has
it for OpenAI's strict mode. An empty argument counts as absent. An unknown one is ignored, and a
hint says so; only *write_file* refuses it.

The tool descriptions that the client receives state this server's actual limits, grants and
installed languages.

A call returns the report that *--format text* prints, followed by each new or changed PNG or JPEG
file as an image. It returns at most ten images, of 3M in total. One that is damaged, or over 8000
pixels a side, is only named, with the reason. *isError* is set unless the program
exited with 0. An invalid argument also gives a tool result with *isError*, so that the model can
correct it. The audit record's *request_id* is the call's JSON-RPC id, unless the server was given
one.

# SESSIONS

With *--session* [_NAME_], or *-s*, every call is a command in one session, as
*agentrun-sessions*(7) describes. Files, background processes and variables last from call to call.
This gives a coding agent a project, and writes its changes to the host after each call:

```
{"mcpServers": {"sandbox": {"command": "agentrun",
    "args": ["mcp", "--session", "-w", "/home/me/project", "--apply"]}}}
```

The other options are those of *agentrun session start*, with its default caps, *--idle* and
*--from*. *--warm*, *--preload* and *--out* are refused.

With a _NAME_, the server starts that session, or joins it if it has the same options. With no other
option, it joins the session whatever options that has. The session outlasts the server. If it is
ended meanwhile, every later call fails, even if a new session takes the name.

With no _NAME_, the session is private. It is removed with its unapplied changes when the server
exits or is killed. Until then, *agentrun session list* shows it as *mcp-*_ID_. A power cut, or a
kill of the server's whole cgroup, leaves it for *agentrun session end*.

*run_code* runs Python and Node as *--repl* does, unless *repl* is *false*, and returns Python's
figures as images. No tool takes *files*. There are three more tools, which also take *cwd*:

*read_file* _path_ [_offset_] [_limit_]
	Returns up to _limit_ lines, 2000 by default, from line _offset_, and at most *--max-output*
	bytes. The report says where to go on. The text is a separate item and is exact, so that it can
	be edited and written back: unlike a command's output, it keeps control characters and strings
	that are shaped like credentials. A PNG or JPEG file of up to 3M comes back as an image, and
	other bytes that are not UTF-8 text as base64.

*write_file* _path_ _content_
	Writes text, or *{"base64": ...}*, and makes the folders above the file. An existing file keeps
	its mode.

*list_files* [_path_] [_depth_]
	Lists a folder, one level deep by default. It does not follow links or enter *.git*.

Each of these is a shell command in the sandbox, so masks, held files, *--apply* and the audit log
treat it like any other. An image given with *--rootfs* needs *sh*, *find* and coreutils or BusyBox.

# PROTOCOL

The server supports protocol version 2026-07-28, with *server/discover*. Through *initialize* it
also supports 2025-11-25, 2025-06-18, 2025-03-26 and 2024-11-05. A JSON-RPC batch may have 64
messages.

Up to 16 calls run at once, and further calls wait. When 1024 calls are running or waiting, the
server refuses new ones. If the client cancels a call, the server ends that run and sends no
response. A message that is malformed, unknown or larger than 32 MiB gets a protocol error, and the
server continues.

A call with a *progressToken* gets *notifications/progress* every 2 seconds until it is answered or
cancelled. *progress* is the number of seconds since the call arrived.

At the end of its input, the server answers the calls in progress and exits. If it gets a signal, or
the client closes the server's output, it ends those runs instead.

# SEE ALSO

*agentrun*(1), *agentrun-batch*(7), *agentrun-sessions*(7), *agentrun-policy*(5)
