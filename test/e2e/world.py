"""world.py FOLDER: a small internet for one test, in the namespaces that it was started in.

Prints a byte when it is up, and ends when its standard input does. All that its servers see goes
to FOLDER/log, and the root that signs its certificate is FOLDER/ca.pem.

Names end in .test. Those in ADDRESSES have that address, missing.test has none, and every other
has PUBLIC. The certificate covers a.test, b.test, *.w.test, localhost and PUBLIC.
"""

import base64
import contextlib
import ctypes
import gzip
import hashlib
import http.server
import os
import socket
import ssl
import struct
import subprocess
import sys
import threading
import time

PUBLIC, PUBLIC6, PRIVATE = "203.0.113.10", "2001:db8::10", "10.1.1.1"
ADDRESSES = {
    "private.test": [PRIVATE],
    "loop.test": ["127.0.0.1"],
    "link.test": ["169.254.7.7"],
    "mapped.test": ["::ffff:" + PUBLIC],
    "six.test": [PUBLIC6],
    "mixed.test": [PRIVATE, PUBLIC],
    "missing.test": [],
    "proxy": [],
}
TYPES = {1: "A", 16: "TXT", 28: "AAAA", 33: "SRV"}
rebinding = iter([PUBLIC])  # and the private address ever after


def log(text):
    os.write(LOG, text.encode("latin-1") + b"\n")


def run(command):
    subprocess.run(command, shell=True, check=True, stderr=subprocess.DEVNULL)


def set_up():
    added = "".join(f"addr add {each} dev lo\n" for each in (PUBLIC, PRIVATE, PUBLIC6 + " nodad"))
    subprocess.run(["ip", "-batch", "-"], input="link set lo up\n" + added, text=True, check=True)
    for name, text in ("resolv.conf", "nameserver 127.0.0.1\nsearch corp.test\n"), ("hosts", ""):
        if name == "hosts" and not os.path.exists("/etc/hosts"):
            continue
        with open(name, "w") as file:
            file.write(text)
        if ctypes.CDLL(None).mount(name.encode(), f"/etc/{name}".encode(), None, 4096, None):
            sys.exit(f"cannot mount over /etc/{name}")
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    run(f"{new} -subj /CN=world -addext keyUsage=keyCertSign -keyout ca.key -out ca.pem")
    run(
        f"{new} -subj /CN=site -CA ca.pem -CAkey ca.key -keyout site.key -out site.pem "
        "-addext basicConstraints=CA:FALSE -addext "
        f"'subjectAltName=DNS:a.test,DNS:b.test,DNS:*.w.test,DNS:localhost,IP:{PUBLIC}'"
    )


def answer_query(query, is_stream=False):
    labels, at = [], 12
    while query[at]:
        labels.append(query[at + 1 : at + 1 + query[at]].decode("latin-1"))
        at += 1 + query[at]
    name, wants_v6 = ".".join(labels), query[at + 2] == 28
    log(f"dns {TYPES[query[at + 2]]} {name}")
    if name == "long.test" and not is_stream:
        return query[:2] + struct.pack(">5H", 0x8380, 1, 0, 0, 0) + query[12 : at + 5]
    known = ADDRESSES.get(name, [PUBLIC])
    if name == "rebind.test" and not wants_v6:
        known = [next(rebinding, PRIVATE)]
    family = socket.AF_INET6 if wants_v6 else socket.AF_INET
    found = [socket.inet_pton(family, each) for each in known if (":" in each) == wants_v6]
    if TYPES[query[at + 2]] == "SRV":
        found = [struct.pack(">3H", 0, 0, 5432) + b"\x01a\x04test\0"]
    if TYPES[query[at + 2]] == "TXT":
        found = [b"\xc8" + b"t" * 200] * (4 if name == "long.test" else 1)
    head = query[:2] + struct.pack(">5H", 0x8180 if known else 0x8183, 1, len(found), 0, 0)
    name_and_type = b"\xc0\x0c" + query[at + 1 : at + 5]
    records = (name_and_type + struct.pack(">IH", 0, len(each)) + each for each in found)
    return head + query[12 : at + 5] + b"".join(records)


def serve_datagrams(server):
    while True:
        data, peer = server.recvfrom(2048)
        if server.getsockname()[1] == 53:
            server.sendto(answer_query(data), peer)
        else:
            log(f"udp {data!r}")


def nameserver(client):
    answer = answer_query(client.recv(2048)[2:], is_stream=True)
    client.sendall(struct.pack(">H", len(answer)) + answer)


def parrot(client):
    """Logs each request's bytes, and answers with what follows "say=" in its path, in hex."""
    while data := client.recv(65536):
        log(f"parrot {data!r}")
        if b"say=" in data:
            client.sendall(bytes.fromhex(data.split(b"say=")[1].split()[0].decode()))


def pour(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def echo(client):
    pour(client, client)


def greet(client):
    client.sendall(b"220 hello\n")
    pour(client, client)


def tally(client):
    """Answers only once the client has ended its half."""
    size, total = 0, hashlib.sha256()
    try:
        while data := client.recv(1 << 20):
            size += len(data)
            total.update(data)
    except ConnectionResetError:
        log("tally reset")
        raise
    log(f"tally {size}")
    client.sendall(f"{size} {total.hexdigest()}".encode())


def hang(_):
    time.sleep(600)


def gush(client):
    while True:
        client.sendall(bytes(1 << 16))


def proxy(client):
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        head += client.recv(1) or b"\r\n\r\n"
    log("proxy " + " ".join(head.decode().split()))
    if not head.startswith(b"CONNECT"):
        return client.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + head)
    host, port = head.split()[1].rsplit(b":", 1)
    if host == b"b.test":
        return client.sendall(b"HTTP/1.1 407 No\r\n\r\n")
    with socket.create_connection((PUBLIC, int(port))) as server:
        first = server.recv(100) if port == b"25" else b""
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n" + first)
        threading.Thread(target=pour, args=(client, server), daemon=True).start()
        return pour(server, client)


class Site(http.server.SimpleHTTPRequestHandler):
    """Serves FOLDER/www, and the paths that have an on_ method here."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def reply(self, body, status=200, **fields):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **fields}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def start_chunks(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def body(self):
        if self.headers["Transfer-Encoding"]:
            while size := int(self.rfile.readline(), 16):
                yield self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
        left = int(self.headers["Content-Length"] or 0)
        while left and (data := self.rfile.read(min(left, 1 << 20))):
            left -= len(data)
            yield data

    def token(self):
        return self.headers["Authorization"].encode()

    def on_echo(self):
        self.reply(str(self.headers).encode(), X_Seen=self.headers["Authorization"])

    def on_forms(self):
        token = self.token().split()[1]
        forms = [base64.b64encode(bytes(shift) + token + b"end") for shift in range(3)]
        self.reply(b" ".join(forms + [token.replace(b"/", b"\\/"), token.replace(b"/", b"%2F")]))

    def on_drip(self):
        self.start_chunks()
        for byte in self.token():
            self.chunk(bytes([byte]))
            time.sleep(0.002)
        self.chunk(b"")

    def on_unsized(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + self.token() + self.token()[7:10])
        self.close_connection = True

    def on_cut(self):
        self.reply(b"key " + self.token()[7:17])

    def on_charset(self):
        self.reply(b"text", Content_Encoding="UTF-8")

    def on_zipped(self):
        self.reply(gzip.compress(self.token()), Content_Encoding="gzip")

    def on_stream(self):
        """Goes on only when the client, which must have the first part by then, asks for /next."""
        self.start_chunks()
        self.chunk(b"first")
        self.chunk(b"second" if NEXT.acquire(timeout=20) else b"late")
        self.chunk(b"")

    def on_next(self):
        NEXT.release()
        self.reply(b"")

    def on_denied(self):
        self.reply(b"", 401)

    def on_history(self):
        """Sends back the log, which has every token so far."""
        with open("log", "rb") as file:
            self.reply(file.read())

    def on_upload(self):
        self.reply(b"%d" % sum(map(len, self.body())))

    def on_away(self):
        self.reply(b"", 302, Location=self.path.split("?")[1])

    def on_socket(self):
        """Sends the token in two frames with a ping between them, and then echoes."""
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.end_headers()
        start, rest = self.token()[:12], self.token()[12:]
        self.wfile.write(b"\x01\x0c" + start + b"\x89\x00")
        time.sleep(0.02)
        self.wfile.write(bytes([0x80, len(rest)]) + rest)
        while head := self.rfile.read(6):
            self.wfile.write(bytes([0x81, head[1] & 127]) + self.rfile.read(head[1] & 127))
        self.close_connection = True

    def serve(self):
        scheme = "https" if isinstance(self.connection, ssl.SSLSocket) else "http"
        token = self.headers["Authorization"] or "-"
        if token.startswith("Basic "):
            token = base64.b64decode(token[6:]).decode()
        log(f"{scheme} {self.headers['Host']} {self.command} {self.path} {token}")
        route = getattr(self, "on_" + self.path.split("?")[0].split("/")[1], None)
        if route:
            route()
        elif os.path.exists(self.translate_path(self.path)) and self.path != "/":
            super().do_GET()
        else:
            self.reply(b"hello\n", 404 if ".git/" in self.path else 200)  # The body stays unread.

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve


def web(client):
    Site(client, ("", 0), None, directory="www")


def secure_web(client):
    with TLS.wrap_socket(client, server_side=True) as secured:
        web(secured)


def serve_client(handler, client):
    with client, contextlib.suppress(OSError):
        handler(client)


def serve_streams(server, handler):
    while True:
        client, _ = server.accept()
        address, port = client.getsockname()[:2]
        log(f"tcp {address.replace('::ffff:', '')} {port}")
        threading.Thread(target=serve_client, args=(handler, client), daemon=True).start()


os.chdir(sys.argv[1])
LOG = os.open("log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
NEXT = threading.Semaphore(0)
set_up()
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
TLS.load_cert_chain("site.pem", "site.key")
HANDLERS = {7: echo, 9: tally, 13: hang, 19: gush, 25: greet, 3128: proxy}
HANDLERS |= {53: nameserver, 81: parrot, 80: web, 8080: web, 443: secure_web}
for number, function in HANDLERS.items():
    listener = socket.create_server(
        ("::", number), family=socket.AF_INET6, dualstack_ipv6=True, backlog=512
    )
    threading.Thread(target=serve_streams, args=(listener, function), daemon=True).start()
for number in 7, 53:
    datagrams = socket.socket(type=socket.SOCK_DGRAM)
    datagrams.bind(("", number))
    threading.Thread(target=serve_datagrams, args=(datagrams,), daemon=True).start()
print(flush=True)
sys.stdin.read()
os._exit(0)
