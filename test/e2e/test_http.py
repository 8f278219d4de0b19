"""--allow-http, and the gateway's reading of HTTP."""

import hashlib
import os

import pytest
from network import allow, egress, world
from runs import in_shell, output, write

__all__ = ["world"]
pytestmark = pytest.mark.slow

RULES = "get,HEAD a.test/ok/*", "POST a.test/upload", "POST a.test/unread"


def narrowed(world, code):
    rules = [word for rule in RULES for word in ("--allow-http", rule)]
    return world.client(code, *rules, "--ca-file", world.ca_file)


def test_every_request_of_a_connection_is_judged(world):
    run = narrowed(world, r"""
        upload = get('/upload', more='Content-Length: 3\r\n', method='POST') + 'abc'
        for link in dial('a.test', 80), dial('a.test', 443, 'a.test'):
            print(ask(link, get('/ok/1?q=/../x')), ask(link, get('/ok/', method='HEAD')),
                  ask(link, upload),
                  ask(link, get('/ok/2'))[0], ask(link, get('/ok/1', method='DELETE'))[0])
        link = dial('a.test', 80); link.sendall((get('/ok/3') + get('/admin')).encode())
        print([line for line in rest(link).split(b'\n') if line.startswith(b'HTTP')])
    """)
    assert output(run).splitlines() == [
        r"(200, 'hello\n') (200, '') (200, '3') 200 403",
        r"(200, 'hello\n') (200, '') (200, '3') 200 403",
        r"[b'HTTP/1.1 200 OK\r', b'HTTP/1.1 403 Forbidden\r']",
    ]
    assert egress(run) == [
        "+a.test:80", "+a.test:443",
        "-a.test:80 http_rule", "-a.test:443 http_rule", "-a.test:80 http_rule",
    ]
    assert "add --allow-http 'DELETE a.test:80/ok/1'" in run.hints[0]
    assert "DELETE" not in world.log() and "admin" not in world.log()


def test_a_path_is_judged_and_sent_in_its_normal_form(world):
    statuses = {
        "/ok/../admin": "403",
        "/ok/%2e%2E/admin": "403",
        "/okay": "403",
        "/upload": "403",
        "/ok/..%2fadmin": "400",
        "/ok/..;/admin": "400",
        "/ok/%252e%252e/admin": "400",
        "/ok/..\\admin": "400",
        "//x/../%6fk/./a%2fb": "200",
    }
    code = f"for path in {list(statuses)}: print(ask(dial('a.test', 80), get(path))[0])"
    assert dict(zip(statuses, output(narrowed(world, code)).split(), strict=True)) == statuses
    seen = [line for line in world.log().splitlines() if not line.startswith("dns")]
    assert seen == ["tcp 203.0.113.10 80", "http a.test GET /ok/a%2Fb -"]


def test_ambiguous_framing_and_other_protocols_never_reach_the_server(world):
    run = narrowed(world, r"""
        length, chunked = 'Content-Length: 5\r\n', 'Transfer-Encoding: chunked\r\n'
        for fields in (
            length + chunked, chunked + length, length + length, chunked + chunked,
            'Content-Length: +5\r\n',
            'Transfer-Encoding: gzip, chunked\r\n',
            'Transfer-Encoding : chunked\r\n',
            'Transfer_Encoding: chunked\r\n',
            'Host: b.test\r\n',
            'A: b\r\n c\r\n', 'A: b\n' + length, 'A: b\r' + length,
            length + 'Connection: content-length\r\n',
            'X-HTTP-Method-Override: DELETE\r\n',
            'A: ' + 'b' * 70000 + '\r\n', 'A: b\r\n' * 300,
        ):
            request = get('/upload', more=fields, method='POST') + '0\r\n\r\n'
            print(ask(dial('a.test', 80), request)[0])
        attempt('a.test', 80, b'SSH-2.0-x\r\n')
        attempt('a.test', 80, b'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n')
    """)
    assert output(run) == "400\n" * 16 + "HTTP/1.1 400 Bad Request\n" * 2
    assert run.denied[0]["count"] == 18 and world.log() == ""


def test_a_body_that_the_server_leaves_unread_is_no_second_request(world):
    run = narrowed(world, r"""
        hidden = get('/admin')
        head = get('/unread', more=f'Content-Length: {len(hidden)}\r\n', method='POST')
        link = dial('a.test', 80)
        print(ask(link, head + hidden)[0])
        print(ask(dial('a.test', 80), get('/ok/last'))[0])
    """)
    assert output(run) == "200\n200\n" and "admin" not in world.log()


def test_a_rule_narrows_a_wider_grant_too(world):
    script = "curl -s a.test/ok b.test/other; curl -s a.test/other"
    run = in_shell(world, script, *allow("*.test"), "--allow-http", "* a.test/ok")
    assert output(run) == (
        "hello\nhello\nagentrun: The sandbox refused GET /other at a.test:80; "
        "to let it through, add --allow-http 'GET a.test:80/other'.\n"
    )


def test_a_rule_narrows_both_loopback_addresses_and_each_request_is_recorded(world):
    urls = "127.0.0.1:8080/x [::1]:8080/one localhost:8080/two"
    script = "curl -s -w '%{http_code} ' -o a -o b -o c " + urls
    run = in_shell(world, script, "--host-port", "8080", "--allow-http", "GET 127.0.0.1:8080/x")
    assert output(run) == "200 403 403 " and run.audit["egress"][2]["detail"] == "GET /two"


def test_a_large_body_ends_where_its_length_says(world):
    large = os.urandom(9_000_001)
    write(world.www, {"ok/large": large})
    run = world.client(r"""
        import hashlib, http.client
        link = http.client.HTTPConnection('a.test')
        for _ in 1, 2: link.request('GET', '/ok/large'); data = link.getresponse().read()
        print(hashlib.sha256(data).hexdigest())
        head = get('/upload', more='Content-Length: 9000001\r\n', method='POST')
        link.sock.sendall(head.encode() + data + get('/', 'b.test').encode())
        assert b'\r\n9000001HTTP/1.1 403' in rest(link.sock)
    """, *allow("a.test"))
    assert output(run) == hashlib.sha256(large).hexdigest() + "\n"


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_chunked_uploads_and_expect_100_work(world, scheme):
    upload = f"curl -sS --expect100-timeout 99 -T - {scheme}://a.test/upload"
    options = "--allow-http", "PUT a.test/upload", "--ca-file", world.ca_file
    run = in_shell(world, f"head -c 3000000 /dev/zero >f; {upload} <f", *options)
    assert output(run) == "3000000"
