"""Short ways to start agentrun on a Host and to read its results."""

import contextlib
import json
import subprocess
import time

from host import Run, write_file

TRUE = {"argv": ["true"]}


def write(folder, files, mode=0o644):
    """Writes each path's text or bytes, or a dictionary as JSON, and makes its folders."""
    for name, contents in files.items():
        if isinstance(contents, dict):
            contents = json.dumps(contents)
        write_file(folder / name, contents).chmod(mode)


def agentrun(host, *words):
    """Runs it with the options that the machine under test needs."""
    return host.command("agentrun", *words)


def in_shell(host, script, *options):
    return agentrun(host, "-l", "sh", "-c", script, *options)


def in_python(host, code, *options):
    return agentrun(host, "-l", "python", "-c", code, *options)


def in_workspace(host, script, *options):
    return in_shell(host, script, "-w", ".", "-t", "2m", "--workspace-mode", host.mode, *options)


def output(run):
    """The program's standard output, from a run that must have succeeded with no complaint."""
    assert (run.exit, run.status, run.stderr) == (0, "ok", ""), run
    return run.stdout


def outcome(run):
    return run.error_code or run.status


def json_lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


def read_json_lines(text):
    return [json.loads(line) for line in text.split("\n")[:-1]]


def results(text):
    """A Run for each line that a batch printed."""
    return [Run(0, line + "\n", "") for line in text.split("\n")[:-1]]


def batch(host, requests, *options):
    """The results of a batch, which must succeed and answer every request."""
    write(host.top, {"requests": json_lines(*requests)})
    run = agentrun(host, "batch", *options, host.top / "requests")
    assert run.exit == 0 and run.printed.count("\n") == len(requests), run
    return results(run.printed)


def tool_call(number, tool, **arguments):
    """A message for agentrun mcp."""
    params = {"name": tool, "arguments": arguments}
    return {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}


@contextlib.contextmanager
def background(host, *words, stdin=subprocess.PIPE):
    """Gives a started process, and kills it if it still runs when the block ends."""
    with host.start(*words, stdin=stdin) as process:
        try:
            yield process
        finally:
            process.kill()


def background_sh(host, command):
    """The same for one command in the shell's syntax. The process is the command's own."""
    return background(host, "bash", "-c", f"exec {command}")


def send(process, *requests):
    process.stdin.write(json_lines(*requests))
    process.stdin.flush()


def ask(process, request):
    """Sends a batch one request and waits for its result."""
    send(process, request)
    return Run(0, process.stdout.readline(), "")


def shell_status(run):
    """The exit status as a shell gives it: 128 more than the number of a fatal signal."""
    return run.exit if run.exit >= 0 else 128 - run.exit


def wait_for(condition, what, seconds=120):
    """Polls until the condition gives a true value, and returns that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.02)
    return value
