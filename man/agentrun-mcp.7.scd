agentrun-mcp(7)

# NAME

agentrun-mcp - the sandbox as tools for a Model Context Protocol client

# DESCRIPTION

*agentrun mcp* [_OPTIONS_] serves MCP on standard input and output. Each call runs in a fresh sandbox, and
is locked by the command line as *agentrun-policy*(5) describes. So an interpreter outside the base system,
such as a venv's, needs *--tool*. *-l*, *-c*, *--stdin*, *--result*, *--save*, *--inline-files* and *-f raw*
are refused. Files that a call leaves are discarded, unless the command line has *--out* or *--apply*.
*agentrun-examples*(7) has a client's configuration.

# TOOLS

*run_code* takes *language* and *code*, and *run_command* takes *argv*. Both also take *stdin*, *files*, a shorter
*timeout* and the other keys of a request to *agentrun-batch*(7). That page also has *--warm* and *--preload*.

The tools' descriptions state the limits, grants and installed languages that really apply.

The answer is the account of *--format text*, and then each new or changed PNG or JPEG as an image, up to
ten of 3M in all. *isError* is set unless the program exited with 0; a bad argument is such an answer too,
so that the model can mend it. The call's JSON-RPC id is the audit record's *request_id*, unless one was given.

# PROTOCOL

It speaks 2026-07-28, with *server/discover*, and through *initialize* 2025-11-25, 2025-06-18, 2025-03-26
and 2024-11-05, without JSON-RPC batches.

16 calls run at once, and the rest wait their turn; with 1024 running or waiting, a further one is refused. A
cancelled call's run is ended, and gets no answer. A message that is malformed, unknown or over 32 MiB gets the
protocol's error, and the server goes on.

At the end of its input it answers the calls that are under way, and exits. A signal, or a client that closes
the output, ends them instead.

# SEE ALSO

*agentrun*(1), *agentrun-batch*(7), *agentrun-policy*(5)
