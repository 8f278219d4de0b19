agentrun-examples(7)

# NAME

agentrun-examples - agentrun in a script, a program, an evaluation, an MCP client and a team

# DESCRIPTION

Most callers run one command and read the JSON result, as the first example does. Each example is a
complete shell script, and the comments at its end show what it prints. The test suite runs the
scripts exactly as they appear here.

# A PIPELINE

*agentrun* passes its standard input to the command, and *jq* picks the status and the output from
the result.

```
printf '3\\n1\\n2\\n' | agentrun -t 5s -- sort -n | jq -r '.status + ": " + (.stdout | tojson)'
# ok: "1\\n2\\n3\\n"
```

# FROM PYTHON

*agentrun* prints a result however the run ends, so read the result rather than the exit status.

```
python3 - <<'END'
import json, subprocess

def run(code, timeout="10s"):
    done = subprocess.run(["agentrun", "-l", "python", "-t", timeout],
                          input=code, capture_output=True, text=True)
    return json.loads(done.stdout)

print(run("print(6 * 7)")["stdout"], end="")
print(run("while True: pass", "200ms")["status"])
END
# 42
# timeout
```

# AN EVALUATION

Each generated function is joined to its test, as in HumanEval, and runs in a fresh sandbox. It
passes if the status is *ok*. *--preload* starts Python once for all of them. If the batch is
interrupted, the same command continues it.

```
cat >samples.jsonl <<'END'
{"task": "right", "completion": "def add(a, b): return a + b", "test": "assert add(1, 2) == 3"}
{"task": "wrong", "completion": "def add(a, b): return a - b", "test": "assert add(1, 2) == 3"}
{"task": "stuck", "completion": "def add(a, b): exec('while 1: 0')", "test": "add(1, 2)"}
END
jq -c '{request_id: .task, language: "python", code: (.completion + "\\n" + .test)}' \\
    samples.jsonl >requests.jsonl
agentrun batch --preload python:typing -t 2s --resume results.jsonl \\
    requests.jsonl >>results.jsonl 2>/dev/null
jq -r '.audit.request_id + ": " + .status' results.jsonl | sort
# right: ok
# stuck: timeout
# wrong: failed
```

A program that reads its input is compiled once and judged on each case.

```
mkdir tests
echo 1 2 >tests/small.in; echo 3 >tests/small.ans
echo 2000000000 2000000000 >tests/large.in; echo 4000000000 >tests/large.ans
echo '#include <stdio.h>
int main(void) { int a, b; scanf("%d%d", &a, &b); printf("%d", a + b); }' >sum.c
agentrun -t 2s sum.c --cases tests | jq -c '.cases[] | [.name, .matched]'
# ["large",false]
# ["small",true]
```

# AN MCP CLIENT

Most MCP clients read a configuration file like the one that the first command writes. The second
command starts the server without a client and lists its tools.

```
cat >.mcp.json <<'END'
{"mcpServers": {"sandbox": {"command": "agentrun", "args": ["mcp", "-t", "1m", "-m", "2G"]}}}
END
echo '{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}' |
    $(jq -r '.mcpServers.sandbox | [.command] + .args | join(" ")' .mcp.json) |
    jq -r '.result.tools[].name'
# run_code
# run_command
```

# A LOCKED TEAM POLICY

Configure the agent's harness to approve any command that starts with *agentrun -p
team.json --locked*. The agent can then choose what to run, but cannot give itself more access. If
the agent can change directories, use the policy's absolute path.

```
mkdir project
agentrun keygen audit.key >/dev/null
cat >team.json <<'END'
{
  "timeout": "2m",
  "workspace": "project",
  "apply": true,
  "audit_log": "audit.log",
  "audit_key": "audit.key"
}
END
agentrun -p team.json --locked -f text -- touch notes.txt | tail -n +2 | head -1
agentrun -p team.json --locked --ro /etc -- true 2>/dev/null | jq -r .error.code
agentrun verify audit.log --key audit.key.pub | jq -c '{ok, records}'
# added "notes.txt", 0 bytes
# locked
# {"ok":true,"records":2}
```

# SEE ALSO

*agentrun*(1), *agentrun-batch*(7), *agentrun-cases*(7), *agentrun-policy*(5), *agentrun-mcp*(7),
*agentrun-log*(5)
