"""compare.py [NAME...]: runs each job of jobs.txt with and without agentrun, and gives a score."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SYSTEM = {"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8", "TERM": "dumb", "USER": "user"}


def run(words: list[str], home: str) -> tuple[int, str, str]:
    """Files take the output, since a job may leave a process that would hold a pipe open."""
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
    ):
        status = subprocess.call(
            ["timeout", "120", *words],
            cwd=folder,
            env={**SYSTEM, "HOME": home},
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
        )
        out.seek(0)
        err.seek(0)
        return status, out.read().decode(errors="replace"), err.read().decode(errors="replace")


def difference(script: str) -> str | None:
    with tempfile.TemporaryDirectory() as home:
        status, expected, errors = run(["sh", "-ec", script], home)
    if status != 0 or not expected:
        return f"it fails with no sandbox too:\n{expected}{errors[-1000:]}"
    result = json.loads(run(["agentrun", "--", "sh", "-ec", script], "/home/user")[1])
    if (result["status"], result["stdout"]) == ("ok", expected):
        return None
    hints = "\n".join(result["hints"])
    return (
        f"{result['status']}\nexpected {expected!r}\nbut got  {result['stdout']!r}\n"
        f"{result['stderr'][-1000:]}{hints}"
    )


def main() -> int:
    text = Path(__file__).with_name("jobs.txt").read_text()
    parts = re.split(r"^== (.*):.*\n", text, flags=re.MULTILINE)
    jobs = dict(zip(parts[1::2], parts[2::2], strict=True))
    names = sys.argv[1:] or list(jobs)
    same = 0
    for name in names:
        fault = difference(jobs[name])
        print(f"{name}: {fault or 'the same'}", flush=True)
        same += fault is None
    print(f"survey: {same} of {len(names)} jobs gave the same outcome and output")
    return int(same < len(names))


sys.exit(main())
