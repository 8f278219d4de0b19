"""The `registry` fixture: a server on loopback with one package each for pip, npm and cargo.

A test file imports it and lists it in `__all__`, which tells the linter that it is used.
"""

import functools
import http.server
import threading

import pytest
from host import sha256
from runs import write


class Handler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        self.server.requests.append(self.path)


class Registry(http.server.ThreadingHTTPServer):
    def __init__(self, host):
        self.host, self.requests = host, []
        self.www, self.sources = host.top / "www", host.top / "sources"
        super().__init__(("127.0.0.1", 0), functools.partial(Handler, directory=self.www))
        self.url = f"http://localhost:{self.server_port}"
        self.options = ["--host-port", self.server_port]

    def pack(self, files, script):
        write(self.sources, files)
        self.host.sh(f"www={self.www}; mkdir -p $www; {script}", cwd=self.sources)

    def publish_wheel(self):
        """`checker`, whose command `check` runs the tests in the current folder."""
        info = "checker-1.dist-info"
        self.pack({
            "checker.py": "import unittest\ndef main(): unittest.main(module=None)\n",
            f"{info}/METADATA": "Metadata-Version: 2.1\nName: checker\nVersion: 1\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
            f"{info}/entry_points.txt": "[console_scripts]\ncheck = checker:main\n",
            f"{info}/RECORD": "",
        }, f"""
            mkdir -p $www/simple/checker
            python3 -m zipfile -c $www/simple/checker/checker-1-py3-none-any.whl checker.py {info}
        """)

    def publish_npm(self, name, program):
        """A package whose command has its name."""
        package = {"name": name, "version": "1.0.0", "bin": {name: "cli.js"}}
        release = {**package, "dist": {"tarball": f"{self.url}/{name}.tgz"}}
        versions = {"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}}
        write(self.www, {name: {"name": name, **versions}})
        self.pack(
            {"package/package.json": package, "package/cli.js": f"#!/usr/bin/env node\n{program}"},
            f"tar czf $www/{name}.tgz package",
        )

    def publish_crate(self):
        """`demo`, in a sparse index at /index/."""
        self.pack({
            "demo-1.0.0/Cargo.toml": '[package]\nname = "demo"\nversion = "1.0.0"\n',
            "demo-1.0.0/src/lib.rs": "pub const ANSWER: i32 = 42;\n",
        }, "tar czf $www/demo.crate demo-1.0.0")
        checksum = sha256((self.www / "demo.crate").read_bytes())
        entry = {"name": "demo", "vers": "1.0.0", "deps": [], "features": {}, "cksum": checksum}
        config = {"dl": self.url + "/{crate}.crate"}
        write(self.www, {"index/config.json": config, "index/de/mo/demo": entry})


@pytest.fixture
def registry(host):
    with Registry(host) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()
