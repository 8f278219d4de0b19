agentrun-examples(7)

# NAME

agentrun-examples - agentrun in a script, a program, an MCP client and a team

# DESCRIPTION

Each example is a shell script, with what it prints in a comment. The tests run them as they stand.

# A PIPELINE

```
printf '3\\n1\\n2\\n' | agentrun -t 5s -- sort -n | jq -r '.status + ": " + (.stdout | tojson)'
# ok: "1\\n2\\n3\\n"
```

# FROM PYTHON

The result is printed for every ending, so read it and not the exit status.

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

# AN MCP CLIENT

Most clients read a file of this form. The second command tries the server with no client.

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

Have the harness approve commands that start with *agentrun -p team.json --locked*, with the policy's
absolute path if the agent can change folders.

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

*agentrun*(1), *agentrun-policy*(5), *agentrun-mcp*(7), *agentrun-log*(5)
