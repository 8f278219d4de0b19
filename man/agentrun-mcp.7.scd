agentrun-mcp(7)

# NAME

agentrun-mcp - the sandbox as tools for a Model Context Protocol client

# DESCRIPTION

*agentrun mcp* [_OPTIONS_] is an MCP server on standard input and output. It runs each tool call in
a fresh sandbox. To give a client a sandbox with a timeout of one minute, put this in the client's
configuration:

```
{"mcpServers": {"sandbox":
    {"command": "agentrun", "args": ["mcp", "-t", "1m"]}}}
```

*agentrun-examples*(7) shows how to try the server without a client.

The server's options are the most that a call can get: each call is treated as if it followed
*--locked*, which *agentrun-policy*(5) describes. A call therefore cannot bring in an interpreter
from outside the base system, such as a venv's; give the server *--tool* for that. The server
refuses the options *-l*, *-c*, *--stdin*, *--result*, *--save*, *--inline-files* and *-f raw*.
Files that a call writes are discarded, unless the server was started with *--out* or *--apply*.

# TOOLS

*run_code* takes *language* and *code*, and *run_command* takes *argv*. Both also take *stdin*,
*files*, a *timeout* shorter than the server's, and the other keys of a request in
*agentrun-batch*(7). That page also describes *--warm* and *--preload*.

The tool descriptions that the client receives state this server's actual limits, grants and
installed languages.

A call returns the report that *--format text* prints, followed by each new or changed PNG or JPEG
file as an image. It returns at most ten images, of 3M in total. *isError* is set unless the program
exited with 0. An invalid argument also gives a tool result with *isError*, so that the model can
correct it. The audit record's *request_id* is the call's JSON-RPC id, unless a request id was
given.

# PROTOCOL

The server supports protocol version 2026-07-28, with *server/discover*. Through *initialize* it
also supports 2025-11-25, 2025-06-18, 2025-03-26 and 2024-11-05. It does not support JSON-RPC
batches.

Up to 16 calls run at once, and further calls wait. When 1024 calls are running or waiting, the
server refuses new ones. If the client cancels a call, the server ends that run and sends no
response. A message that is malformed, unknown or larger than 32 MiB gets a protocol error, and the
server continues.

At the end of its input, the server answers the calls in progress and exits. If it gets a signal, or
the client closes the server's output, it ends those runs instead.

# SEE ALSO

*agentrun*(1), *agentrun-batch*(7), *agentrun-policy*(5)
