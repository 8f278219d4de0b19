"""What the network tests' programs have in common. network.py puts it before their code."""

import errno
import socket
import ssl


def dial(host, port, name=None):
    """Connects, with TLS if there is a `name` to ask for."""
    plain = socket.create_connection((host, port), 60)
    return ssl.create_default_context().wrap_socket(plain, server_hostname=name) if name else plain


def rest(connection):
    return b"".join(iter(lambda: connection.recv(65536), b""))


def attempt(host, port, data=b"ping"):
    """Prints the first line that comes back, or why none did."""
    try:
        with dial(host, port) as connection:
            connection.sendall(data)
            print(connection.recv(999).decode().split("\r")[0].strip() or "closed")
    except socket.gaierror:
        print("no name")
    except OSError as error:
        print("refused" if isinstance(error, ConnectionError) else errno.errorcode[error.errno])


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, bytes([1, 0, 0, 0, 0, 0, 0, 0]))
    connection.close()


def ask(connection, request):
    """Sends bytes as they are, and returns the response's status and body."""
    import http.client

    connection.sendall(request.encode("latin-1"))
    response = http.client.HTTPResponse(connection, method=request.split(" ")[0])
    response.begin()
    return response.status, response.read().decode()


def get(path, host="a.test", more="", method="GET"):
    return f"{method} {path} HTTP/1.1\r\nHost: {host}\r\n{more}\r\n"
