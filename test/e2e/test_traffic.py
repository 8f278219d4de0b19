"""Valid traffic gets through: odd HTTP, corporate proxies, all of DNS, and every client's TLS."""

import base64

import pytest
from network import allow, egress, world
from runs import in_shell, output

__all__ = ["world"]
pytestmark = pytest.mark.slow

EMPTY = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n".hex()
DNS = r"""
    import struct
    def query(name, kind, tcp=False):
        labels = b''.join(bytes([len(each)]) + each.encode() for each in name.split('.'))
        data = struct.pack('>6H', 7, 256, 1, 0, 0, 0) + labels + struct.pack('>BHH', 0, kind, 1)
        link = socket.socket(type=socket.SOCK_STREAM if tcp else socket.SOCK_DGRAM)
        link.connect(('198.18.0.1', 53))
        for _ in range(1 + tcp):
            link.send(struct.pack('>H', len(data)) * tcp + data)
            number, flags, _, count = struct.unpack('>4H', link.recv(9999)[2 * tcp:][:8])
        print(number, 'truncated' if flags & 512 else flags & 15, count)
"""


@pytest.mark.parametrize("request_, arrives", [
    ("LIST /{} HTTP/1.1\r\nHost: a.test\r\n\r\n", "LIST /"),
    ("QUERY /{} HTTP/1.1\nHost: a.test\nContent-Length: 2\n\nab", "ab"),
    ("PUT /{} HTTP/1.1\r\nHost: a.test\r\nContent-Length: 1\r\ncontent-length:1\r\n\r\nz", "z"),
    ("PUT /{} HTTP/1.1\r\nHost: a.test\r\nTransfer-Encoding: chunked\r\n\r\n"
     "2 \r\nz\n\r\n0 ;a\r\n\r\n", r"z\n\r\n"),
    ("GET /\xe9/{} HTTP/1.1\r\nHost: a.test\r\n\r\n", r"GET /\xe9/"),
    ("GET http://a.test:81/{} HTTP/1.1\r\nHost: a.test\r\n\r\n", "GET /say"),
])
def test_a_plain_grant_relays_odd_requests_and_still_checks_the_next(world, request_, arrives):
    odd = request_.format(f"say={EMPTY}")
    run = world.client(f"""
        link = dial('a.test', 81)
        print(ask(link, {odd!r})[0], ask(link, {odd.replace("Host: a", "Host: b")!r})[0])
    """, *allow("a.test:81"))
    assert output(run) == "200 403\n"
    assert arrives in world.log() and "b.test" not in world.log()


@pytest.mark.parametrize("response", [
    b"HTTP/1.1 200 OK\nContent-Length: 1\nContent-Length: 1\n\nz",
    b"HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip, chunked\r\n\r\n1 \r\nz\r\n0\r\nA: b\r\n\r\n",
    b"ICY 200 OK\r\n\r\n",
])
def test_a_plain_grant_relays_any_response_and_still_checks_requests(world, response):
    run = world.client(f"""
        link = dial('a.test', 81)
        for _ in 1, 2:
            link.sendall(get('/say={response.hex()}').encode())
            assert link.recv(999) == {response!r}
        link.sendall(get('/', 'b.test').encode())
        try: link.recv(1)
        except ConnectionResetError: pass
    """, *allow("a.test:81"))
    assert output(run) == "" and "-b.test:81 wrong_name" in egress(run)
    assert "b.test" not in world.log()


def test_port_80_goes_to_http_proxy_as_requests_and_its_login_stays_hidden(world):
    world.env.update(http_proxy="http://me:canary@proxy:3128", https_proxy="proxy:3128")
    login = base64.b64encode(b"me:canary").decode()
    script = "curl -sS a.test/x; curl -sS https://a.test; curl -s -x a.test:80 http://b.test/"
    run = in_shell(world, script, *allow("a.test"), "--ca-file", world.ca_file)
    assert output(run).startswith("GET http://a.test:80/x HTTP/1.1") and "hello" in run.stdout
    assert login in world.log() and login not in run.stdout
    assert "CONNECT a.test:443" in world.log() and "b.test" not in world.log()
    assert "dns A proxy.corp.test" in world.log()


def test_a_truncated_answer_is_asked_for_again_over_tcp(world):
    assert output(in_shell(world, "curl -sS long.test", *allow("long.test"))) == "hello\n"


def test_srv_and_txt_are_fetched_only_for_granted_names_and_tcp_works(world):
    run = world.client(DNS + """
    query('_db._tcp.a.test', 33); query('a.test', 16); query('a.test', 1, tcp=True)
    query('long.test', 16); query('long.test', 16, tcp=True)
    query('_db._tcp.b.test', 33); query('_a._b._c.a.test', 16); query('b.test', 1, tcp=True)
    """, *allow("a.test", "long.test"))
    assert output(run).splitlines() == ["7 0 1"] * 3 + ["7 truncated 0", "7 0 4"] + ["7 3 0"] * 3
    assert egress(run)[:3] == ["+_db._tcp.a.test", "+a.test", "+long.test"]
    assert "b.test" not in world.log() and "_c" not in world.log()


@pytest.fixture
def brokered(world):
    world.env["TOKEN"] = "canary/Zq7-token-31337"
    return [*allow("a.test"), "--ca-file", world.ca_file, "--secret", "TOKEN@a.test"]


def test_a_client_that_reads_only_the_systems_roots_trusts_the_run(world, brokered):
    script = "env -i /usr/bin/curl -sS https://a.test/charset"
    assert output(in_shell(world, script, *brokered)) == "text"


def test_a_host_with_no_roots_is_an_error(world):
    world.env["SSL_CERT_FILE"] = "/dev/null"
    run = in_shell(world, ":", "--allow-http", "GET a.test/*")
    assert run.exit == 125 and "no TLS roots" in run.error["message"]


def test_a_client_with_only_http2_gets_a_hint(world, brokered):
    run = world.client("""
        context = ssl.create_default_context(); context.set_alpn_protocols(['grpc-exp', 'h2'])
        context.wrap_socket(dial('a.test', 443), server_hostname='a.test')
    """, *brokered)
    assert run.status == "failed" and "only HTTP/2, as gRPC does" in run.all_hints


@pytest.mark.parametrize("path, shown", [
    ("drip", "Bearer " + "*" * 22), ("cut", "key " + "*" * 10),
])
def test_no_part_of_a_secret_shows_when_it_is_split_or_cut(world, brokered, path, shown):
    script = f'curl -sS -H "Authorization: Bearer $TOKEN" https://a.test/{path}'
    assert output(in_shell(world, script, *brokered)) == shown


def test_a_stream_that_pauses_after_a_secrets_first_letter_goes_on(world, brokered):
    world.env["TOKEN"] = "stream-canary"  # The server pauses after "first".
    run = world.client("""
        link = dial('a.test', 443, 'a.test'); link.sendall(get('/stream').encode()); seen = b''
        while not seen.endswith(b'st\\r\\n'): seen += link.recv(999)
    """, *brokered, "-t", "10s")
    assert run.status == "ok"


def test_a_pinned_name_goes_past_http_proxy(world):
    world.env["http_proxy"] = "proxy:3128"
    run = in_shell(world, "curl -sS p.test", *allow("p.test"), "--resolve", "p.test=10.1.1.1")
    assert output(run) == "hello\n"


def test_a_word_that_only_contains_a_secrets_start_is_left_alone(world, brokered):
    world.env["TOKEN"] = "ext-canary"
    assert output(in_shell(world, "curl -sS https://a.test/charset", *brokered)) == "text"
