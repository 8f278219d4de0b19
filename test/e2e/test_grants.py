"""Who can be reached, and what is recorded. Every address here is one of world.py's."""

import re

import pytest
from host import setting
from network import allow, egress, world
from runs import agentrun, background, in_shell, output, wait_for, write

__all__ = ["world"]
slow = pytest.mark.slow


def test_with_no_grant_attempts_fail_at_once_and_are_recorded(world):
    run = world.client("""
        attempt('A.test.', 80); attempt('a.test', 80)
        own = socket.create_server(('', 7))
        attempt('203.0.113.10', 7)
        socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('203.0.113.10', 7))
        socket.getfqdn('127.0.0.9')
    """, "-t", "2m")
    assert output(run) == "no name\nno name\nrefused\n"
    assert egress(run) == [
        "-a.test not_granted", "-203.0.113.10:7 not_granted", "-203.0.113.10:7 udp"]
    assert run.denied[0] == {"kind": "network", "what": "a.test", "count": 2}
    assert "add --allow-net a.test " in run.hints[0]
    assert "add --allow-net 203.0.113.10:7." in run.hints[1]
    assert run.audit["enforced"]["network"] == "namespace"
    assert world.log() == ""


def test_a_grant_opens_that_name_and_port_and_nothing_else(world):
    run = world.client("""
        attempt('A.TEST.', 7); attempt('a.test', 25); attempt('b.test', 7)
        attempt('203.0.113.10', 7); attempt('2001:db8::10', 7); attempt('2001:db8::10', 9)
        attempt('six.test', 7); attempt('localhost', 8080, get('/').encode())
        socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('a.test', 7))
    """, *allow("a.Test.:7", "six.test:7"), "--host-port", "8080", "-t", "2m")
    assert output(run).splitlines() == [
        "ping", "refused", "no name", "refused", "refused", "refused", "ping", "HTTP/1.1 200 OK"]
    assert egress(run)[:3] == ["+a.test:7", "+six.test:7", "+localhost:8080"]
    assert set(egress(run)[3:]) == {
        "-a.test:25 not_granted",
        "-b.test not_granted",
        "-203.0.113.10:7 not_granted",
        "-2001:db8::10:7 not_granted",
        "-2001:db8::10:9 not_granted",
        "-a.test:7 udp",
    }
    assert len(run.denied) == 6 and "[2001:db8::10]:9" in [each["what"] for each in run.denied]
    first = run.audit["egress"][0]
    assert (first["count"], first["bytes_sent"], first["bytes_received"]) == (1, 4, 4)
    assert run.omitted == {} and run.audit["enforced"]["network"] == "gateway"
    assert not re.search(r"b\.test|udp| 25\n| 9\n|corp", world.log())


@pytest.mark.parametrize("server", ["a.test", "2001:db8::10"])
def test_a_call_as_the_very_first_act_succeeds(world, server):
    script = f'read -r line </dev/tcp/{server}/25 && echo "$line" && grep ^TcpExt /proc/net/netstat'
    grants = allow("a.test:25", "[2001:db8::/64]:25")
    for _ in range(4 if setting("EMULATED") else 50):
        run = agentrun(world, "-n", *grants, "--", "bash", "-c", script)
        greeting, names, counts = output(run).splitlines()
        assert greeting == "220 hello"
        # Emulation can be slow enough for a SYN to be sent again.
        resent = counts.split()[names.split().index("TCPSynRetrans")]
        assert resent == "0" or setting("EMULATED")


@slow
def test_a_wildcard_covers_what_is_beneath_its_name(world):
    code = "for name in 'x.a.test', 'y.x.a.test', 'xa.test', 'a.test': attempt(name, 7)"
    assert output(world.client(code, *allow("*.a.test:7"))) == "ping\nping\nno name\nno name\n"


@slow
def test_no_port_means_80_and_443(world):
    script = "curl -sS a.test https://a.test; curl -s a.test:8080; echo $?"
    run = in_shell(world, script, *allow("a.test"), "--ca-file", world.ca_file)
    assert output(run) == "hello\nhello\n7\n"
    assert egress(run) == ["+a.test:80", "+a.test:443", "-a.test:8080 not_granted"]


@slow
def test_a_look_up_carries_nothing_out(world):
    run = world.client(r"""
        socket.gethostbyname('only-looked-up.w.test'); attempt('stolen.b.test', 7)
        query = bytes([0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0]) + b"\x06st\x1b'en\x04test\0\0\x10\0\1"
        udp = socket.socket(type=socket.SOCK_DGRAM)
        for server in '203.0.113.10', '198.18.0.1': udp.sendto(query, (server, 53))
        print(udp.recv(99)[3] & 15); attempt('missing.test', 7)
    """, *allow("*.w.test", "missing.test:7"))
    assert output(run) == "no name\n3\nrefused\n"
    assert {r"-st\027'en.test not_granted", "+missing.test:7 unresolved"} <= set(egress(run))
    assert "'en" not in run.all_hints
    assert {line.split()[-1] for line in world.log().splitlines()} == {"missing.test"}


@slow
def test_private_answers_need_a_pin_or_a_grant_by_address(world):
    names = "private.test", "loop.test", "link.test", "mapped.test"
    code = f"for name in {names}: attempt(name, 7)"
    refused = world.client(code, *allow("*.test:7"))
    assert output(refused) == "refused\n" * 4
    assert egress(refused) == [f"-{name}:7 private_address" for name in names]
    assert "(10.1.1.1)" in refused.hints[0] and "tcp" not in world.log()
    pin = "--resolve", "loop.test=127.0.0.1"
    vouched = world.client(code, *allow("*.test:7", "10.0.0.0/8:7"), *pin)
    assert output(vouched) == "ping\nping\nrefused\nrefused\n"


@slow
def test_a_pin_is_no_grant(world):
    pin = "--resolve", "b.test=203.0.113.10"
    assert output(world.client("attempt('b.test', 7)", *allow("a.test:7"), *pin)) == "no name\n"


@slow
def test_the_address_that_was_checked_is_the_one_dialled(world):
    code = "for name in 'rebind', 'rebind', 'mixed': attempt(name + '.test', 7)"
    assert output(world.client(code, *allow("*.test:7"))) == "ping\n" * 3
    assert world.log().count("dns A rebind") == 1
    assert {line for line in world.log().splitlines() if "tcp" in line} == {"tcp 203.0.113.10 7"}


@slow
def test_the_tls_name_must_be_the_granted_one(world):
    run = world.client("""
        print(ask(dial('a.test', 443, 'A.test'), get('/')))
        try: dial('a.test', 443, 'b.test')
        except OSError: print('refused')
        try: ssl._create_unverified_context().wrap_socket(dial('a.test', 443))
        except OSError: print('refused')
    """, *allow("a.test"), "--ca-file", world.ca_file)
    assert output(run) == "(200, 'hello\\n')\nrefused\nrefused\n"
    assert egress(run) == ["+a.test:443", "-b.test:443 wrong_name", "-a.test:443 bad_request"]


@slow
def test_the_host_field_must_be_the_granted_name_in_every_request(world):
    run = world.client(r"""
        import time
        kept = dial('a.test', 80)
        print(ask(kept, get('/', 'A.test.:80'))[0], ask(kept, get('/', 'b.test'))[0])
        for host in 'a.test', 'b.test':
            slow, request = dial('a.test', 8080), get('/slow', host)
            for byte in request[:-1]: slow.send(byte.encode()); time.sleep(.002)
            print(ask(slow, request[-1])[0])
        print(ask(dial('a.test', 80), get('http://b.test/'))[0])
        kept = dial('a.test', 80)
        ask(kept, get('/', more='Upgrade: websocket\r\nConnection: upgrade\r\n'))
        print(ask(kept, get('/', 'b.test'))[0])
    """, *allow("a.test", "a.test:8080"))
    assert output(run) == "200 403\n200\n403\n400\n403\n"
    assert "b.test" not in world.log()


@slow
def test_a_redirect_to_another_host_fails_and_names_it(world):
    run = in_shell(world, "curl -sL 'a.test/away?http://b.test/'", *allow("a.test"))
    assert run.exit_code == 6 and run.denied[0]["what"] == "b.test"


@slow
def test_a_host_port_is_reached_only_when_granted(world):
    script = "curl -s localhost:8080 127.0.0.1:8080"
    assert in_shell(world, script, "--host-port", "80").exit_code == 7
    assert world.log() == ""
    granted = in_shell(world, script, "--host-port", "8080")
    assert output(granted) == "hello\nhello\n" and egress(granted) == ["+localhost:8080"]


@slow
def test_the_program_keeps_its_own_ports_and_nothing_comes_in(world):
    code = """import socket
server = socket.create_server(('', 4000))
socket.create_connection(('localhost', 4000)); server.accept(); server.setblocking(False)
socket.create_connection(('a.test', 9)).close(); print(input())
try: server.accept()
except BlockingIOError: print('nobody')
"""
    words = "agentrun", *allow("a.test:9", "a.test:4000"), "-l", "python", "-c", code
    with background(world, *words) as process:
        wait_for(lambda: "tally" in world.log(), "the program to listen")
        assert world.command("curl", "-s", "127.0.0.1:4000").exit == 7
        assert world.command("curl", "-s", "203.0.113.10:4000").exit == 7
        process.stdin.write("tried\n")
        assert output(world.finish(process)) == "tried\nnobody\n"


@slow
def test_the_callers_proxy_is_used_but_for_its_exceptions(world):
    world.env["HTTPS_PROXY"] = "http://me:p%40ss@loop.test:3128/"
    world.env["NO_PROXY"] = "example.test, .w.test"
    grants = *allow("missing.test:25", "*.test:7"), "--allow-http", "GET a.test/*"
    run = world.client("""
        print(dial('missing.test', 25).recv(99)); attempt('b.test', 7); attempt('x.w.test', 7)
        print(ask(dial('a.test', 443, 'a.test'), get('/'))[0])
    """, *grants, "--ca-file", world.ca_file)
    assert output(run) == "b'220 hello\\n'\nrefused\nping\n200\n"
    assert egress(run) == ["+missing.test:25", "+b.test:7 proxy", "+x.w.test:7", "+a.test:443"]
    assert "407" in run.hints[0] and "p%40ss" not in run.printed
    assert "Host: missing.test:25 Proxy-Authorization: Basic bWU6cEBzcw==\n" in world.log()
    assert "CONNECT a.test:443" in world.log() and "CONNECT x.w.test" not in world.log()


def publish_packages(world):
    """Serves a wheel, an npm package and a git repository."""
    package = {"name": "demo", "version": "1.0.0"}
    release = {**package, "dist": {"tarball": "https://a.test/demo.tgz"}}
    index = {"name": "demo", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}}
    write(world.www, {"demo": index})
    write(world.ws, {
        "demo/__init__.py": "X = 42\n",
        "demo-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: demo\nVersion: 1\n",
        "demo-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        "demo-1.dist-info/RECORD": "",
        "package/package.json": package,
        "package/index.js": "console.log(43)\n",
        "repo/f": "44\n",
    })
    world.sh(f"""
        www={world.www}; mkdir -p $www/simple/demo
        python3 -m zipfile -c $www/simple/demo/demo-1-py3-none-any.whl demo demo-1.dist-info
        tar czf $www/demo.tgz package
        cd repo; git init -q; git add f; git commit -qm m
        git clone -q --bare . $www/r.git; git -C $www/r.git update-server-info
    """)


CLIENTS = {  # each with its script, its output, and how the server logs its token
    "pip": ("""
        python3 -m pip install -q --disable-pip-version-check -t lib \
            -i https://u:$TOKEN@a.test/simple demo
        PYTHONPATH=lib python3 -c 'import demo; print(demo.X)'
    """, "42\n", ".whl u:"),
    "npm": ("""
        npm install --silent --no-audit --no-update-notifier --registry https://a.test/ \
            --//a.test/:_authToken=$TOKEN demo
        node -e 'require("demo")'
    """, "43\n", "/demo.tgz Bearer "),
    "git": ("""
        git -c "http.extraHeader=Authorization: token $TOKEN" clone -q https://a.test/r.git
        cat r/f
    """, "44\n", "/HEAD token "),
    "node": ("""
        node -e 'fetch("https://a.test/node", {headers: {authorization: process.env.TOKEN}})
            .then(r => r.text()).then(t => console.log(t.trim()))'
    """, "hello\n", "/node "),
    "requests": ("""
        python3 -c 'import os, requests; print(
            requests.get("https://a.test/requests", auth=("u", os.environ["TOKEN"])).status_code)'
    """, "200\n", "/requests u:"),
    "java": ("""
        echo 'import java.net.http.*;
        class M {
            public static void main(String[] a) throws Exception {
                var request = HttpRequest.newBuilder(java.net.URI.create("https://a.test/java"))
                    .header("Authorization", System.getenv("TOKEN")).build();
                var handler = HttpResponse.BodyHandlers.ofString();
                System.out.print(HttpClient.newHttpClient().send(request, handler).body());
            }
        }' >M.java
        java M.java 2>/dev/null
    """, "hello\n", "/java "),
}


@slow
@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("token", ["-e TOKEN", "--secret TOKEN@a.test"], ids=["plain", "brokered"])
def test_common_clients_need_no_proxy_setting_and_trust_the_broker(world, client, token):
    script, printed, logged = CLIENTS[client]
    publish_packages(world)
    world.env["TOKEN"] = "canary-token"
    options = *allow("a.test"), "--ca-file", world.ca_file, *token.split(), "-t", "5m"
    run = in_shell(world, f"set -e; {script}", *options)
    assert output(run) == printed and egress(run) == ["+a.test:443"]
    assert f"{logged}canary-token" in world.log() and "agentrun_" not in world.log()
