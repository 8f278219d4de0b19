agentrun-network(7)

# NAME

agentrun-network - network grants, the gateway, and secrets that the program never sees

# DESCRIPTION

By default a run has its own loopback interface and no other network. To let the program reach a
host, grant that host with an option:

```
agentrun --allow-net pypi.org --allow-net files.pythonhosted.org --out wheels -- pip download rich
agentrun --host-port 5432 -- psql -h localhost -U me -c 'select 1'
agentrun --allow-http 'GET api.github.com/repos/me/*' --secret GH_TOKEN@api.github.com job.py
agentrun --allow-net api.example.com --tenant alice \\
    --secret-cmd 'TOKEN@api.example.com=issue-token --user "$AGENTRUN_TENANT"' job.py
```

Connections to a granted host go through the _gateway_, a transparent proxy that *agentrun* runs
outside the sandbox. Clients need no proxy settings. No connection can come in, and only TCP can go
out. The result lists every attempt in *audit.egress*. It also lists a refused attempt in *denied*,
with a hint that names the option to add.

# GRANTS

*--allow-net* _HOST_*:*_PORT_ grants that one port, and _HOST_ alone grants ports 80 and 443. _HOST_
may be:

[[ example.com
:< that name, in any letter case, with or without a final dot
|  \*.example.com
:  every name beneath it, at any depth, but not example.com itself
|  203.0.113.7, 10.0.0.0/8
:  those addresses, whichever host name a request to them uses
|  [2001:db8::7], [2001:db8::/32]
:  the same for IPv6
|  localhost, 127.0.0.1, [::1]
:  the host's loopback, as with --host-port

In the sandbox, a granted name resolves to a placeholder address in 198.19.0.0/16, and no other name
resolves. When the program connects to a granted
port, the gateway resolves the name itself, unless it has an answer that is less than 30 s old. It
uses the host's _/etc/hosts_ and the name servers in _/etc/resolv.conf_, as they were when the
sandbox started, and no search list. *--resolve* overrides both.

Only the program's queries for SRV and TXT records go on to those name servers, over TCP, and are
recorded. The name must be a granted one, after up to two labels such as _\_ldap.\_tcp_.

The gateway connects only to the public addresses that a name resolves to. To reach a loopback,
private, shared, link-local, multicast or IPv4-mapped address, pin the name to it with *--resolve*
or grant the address itself. The gateway never connects to the metadata addresses of the common
cloud providers. In the sandbox, every loopback address other than 127.0.0.1 and ::1 belongs to the
sandbox, so the program can reach such an address on the host only through a name.

The gateway accepts the program's connection before it connects to the server. If the server is
down, the program therefore sees a connection reset or a 502 response, not a failed *connect*(2). A
hint gives the cause. Data that the program sends just before it exits is still delivered, until the
run's timeout or until the transfer stalls for 2 s.

On a connection to a name, the server name in the TLS ClientHello and the *Host* header of every
HTTP/1 request must be that name. On ports 80 and 443, the gateway refuses a ClientHello with no
server name, and cleartext HTTP/2. It relays other protocols unchanged, unless their first line
looks like an HTTP request line. Responses pass unchanged. A request may have any method, and is
written anew with plain framing.

## A proxy

If *https_proxy* or *HTTPS_PROXY* is set in your environment, the gateway makes every connection, to
any port, with a CONNECT request through that proxy. The value has the form
*http://*[_USER_*:*_PASSWORD_*@*]_HOST_[*:*_PORT_]. The gateway bypasses the proxy for the host's
loopback and for the entries of *no_proxy* or *NO_PROXY*, which may be names (including their
subdomains), addresses, CIDR blocks or *\**. The proxy resolves names itself, so *--resolve* does
not apply, and it is up to the proxy to refuse private addresses.

If *http_proxy* or *HTTP_PROXY* is set, port 80 goes to that proxy as ordinary requests instead, and
carries nothing but HTTP; but not for a name that *--resolve* pins. A proxy's name with no dot is completed from the search list.

# HTTP RULES

*--allow-http* '_METHOD_ _HOST_[*:*_PORT_]*/*_PATH_[*\**]' allows only matching requests, over HTTP
or HTTPS. _METHOD_ may be a list, as in *GET,HEAD*, or *\**. A final *\** makes the path a prefix.
The query string is not checked. The gateway answers a refused request with a 403 or 400 response
that says why, and closes the connection.

Once a host and port have an HTTP rule, the rule is enforced even if *--allow-net* also covers them.
It is not enforced for another name or address of the same server, if you grant one.

The gateway decodes unnecessary percent-escapes and resolves dot segments in the path. It then
checks and forwards the request in that normalised form. It refuses:

- A path that a lenient server could interpret as a different path, such as one that contains *..;*
  or *..%2f*.
- Headers that override the method, path or host, such as *X-HTTP-Method-Override*.
- On every connection where the gateway parses HTTP, with or without a rule: a request with two
  different lengths, a transfer coding other than *chunked*, folded header lines, two *Host* headers,
  the CONNECT method, or another host's URL as its target.
- For a host with a rule or a secret, also a repeated length, a bare LF, an unknown method or any URL.

For a host that has an HTTP rule or a secret, the gateway opens a new connection to the server after
each request that has a body. Otherwise a server that did not read the body would parse it as the
next request. The gateway drops trailers. It checks a WebSocket by its opening GET request, and
forwards no other protocol upgrade.

# SECRETS

With *--secret* _NAME_*@*_HOST_, the program's environment variable _NAME_ contains a random
placeholder (a stand-in), which is useless in any other run. In HTTPS requests to _HOST_, the
gateway replaces the placeholder with your value of _NAME_. It does so in any header, including
inside Basic authentication, but not in the URL or the body. _HOST_ has the same syntax as in
*--allow-net*, and must also be granted. With no port, it covers all the granted ports of that host.
Repeat the option to use the secret with another host. A secret is one line of 4 bytes to 16K.

Any other host receives only the placeholder, so a redirect cannot leak the secret. The gateway
refuses a request that sends the placeholder to _HOST_ over plain HTTP. *agentrun* refuses to start
a run whose command, code, options, variables or request files contain the real value. If a real
value of 8 bytes or more appears on standard input, *agentrun* ends the input just before it and
reports an error.

*--secret-cmd* _NAME_*@*_HOST_*=*_COMMAND_ takes the value from the output of _COMMAND_. *agentrun*
runs the command with *sh*(1), on the host and as you. It runs it for each host, when a request
first needs the secret and the server's certificate has been verified. It runs it again for the next
request once the value is 10 minutes old, or the server has answered 401 to a request that carried
it. The program gets that 401 response; the gateway does not repeat the request.

The command gets your environment, plus *AGENTRUN_TENANT*, *AGENTRUN_REQUEST_ID*, *AGENTRUN_HOST*,
*AGENTRUN_SECRET* (which is _NAME_) and *AGENTRUN_RUN_ID*. It has no terminal and must finish in 30
s. Its standard error is discarded, because that could reveal the secret. If the command fails, the
request gets a 502 response and the result gets a hint. The next request tries it again. While a
limit (see *LIMITS*) keeps the command from running, requests get its last value or failure.

In responses and WebSocket messages from _HOST_, the gateway overwrites each secret with asterisks.
It finds the secret in plain form or in base64, even if its punctuation is JSON-escaped or
URL-escaped. If a body or a message ends in a word that starts with a secret's first three characters,
and is no longer than it, that word is overwritten. To make this possible, the gateway asks for uncompressed responses, and refuses a
response that is compressed anyway. It also overwrites the last 512 values that *--secret-cmd* has
replaced, which covers at least an hour. Scrubbing takes time in proportion to their number.

## TLS

The gateway terminates TLS only for hosts that have a secret or an HTTP rule. It uses HTTP/1.1 for
those hosts, so gRPC, client certificates and key pinning do not work with them; a client that has
only HTTP/2 gets a hint. It verifies the
server against the root certificates in *SSL_CERT_FILE*, or else the distribution's, plus those in
*--ca-file*.

The program gets those roots, and a certificate authority created for the run, in _/etc/agentrun_.
They also take the place of the system's own file of roots. These variables point to them:
*SSL_CERT_FILE*, *CURL_CA_BUNDLE*, *REQUESTS_CA_BUNDLE*, *PIP_CERT*, *GIT_SSL_CAINFO*,
*NODE_EXTRA_CA_CERTS*, *AWS_CA_BUNDLE*, *CARGO_HTTP_CAINFO*, *DENO_CERT*, *NIX_SSL_CERT_FILE*,
*HTTPLIB2_CA_CERTS*, *GRPC_DEFAULT_SSL_ROOTS_FILE_PATH* and *JAVA_TOOL_OPTIONS*. Chromium and Firefox
read none of them.
Java prints a line about the last one on standard error. In a run with no
secret or HTTP rule, *--ca-file* gives the program the roots in the same way, but no certificate
authority is created.

# WHAT A GRANTED HOST CAN STILL LEAK

- *Anything that the program can read.* The program can send it to a granted host. If that host has
  many users, as a code forge or an object store does, the program can send it to the attacker's own
  account. A rule that allows only GET still lets data out in the URL. A wildcard grant lets data
  out in host names, which reach that domain's name servers.
- *The secret's permissions.* The program can do anything that the secret allows on that host, such
  as creating a new token. Restrict the requests with *--allow-http*, and use short-lived tokens.
- *The secret itself,* if the program can make the host store it, split it, encode it another way,
  or pass it on. The program can also learn the secret's length, and by making the host echo
  guesses, its first three bytes.
- *Other sites on the same front end.* Where the gateway does not terminate TLS, it cannot see a
  *Host* header or an encrypted ClientHello that names another site behind the same front end.
  *--allow-http* '\* _HOST_/\*' prevents that.

# LIMITS

*--net-rate* limits each direction separately, and *--net-max* limits both directions together. Both
apply to the sum of all connections, and count the TCP payload to and from the servers, including
TLS overhead. When *--net-max* is reached, the network is cut off and the program keeps running.
It is the only total for the sandbox's whole life.

The following limits are fixed. The gateway refuses and records anything that would exceed one.

[[ 256
:< connections at once
|  256, 64K
:  header fields, and bytes, in the head of a request or response
|  1000
:  different host and port pairs reached, in one result
|  1000
:  different names used in the last 60 s
|  2000, then 20 a second
:  DNS look-ups that reach the resolver
|  64
:  hosts for which a *--secret-cmd* command has run in the last 10 minutes
|  3, then 2 a minute
:  runs of one *--secret-cmd* command for one host
|  128, then 6 a minute
:  runs of all *--secret-cmd* commands

A placeholder address has a TTL of 60 s. After that, it stops working only if its name is the least
recently used of 1000, and the program looks up another.

At the limit on connections, the gateway makes room by closing the oldest connection whose client
has finished. The options may specify up to 1000 grants on 64 different ports, 1000 *--resolve* pins
and 32 secrets.

The gateway is a single thread outside the run's cgroup, so a program can use it to keep up to one
extra CPU busy. If the gateway dies, the run loses its network and the result's *error* says so. The
attempts recorded until then are kept.

A grant needs the kernel's veth driver. In a run with no grant, an attempt to reach an IPv6 address
fails without being recorded. In any run, a failed attempt on the sandbox's own loopback is not
recorded.

# SEE ALSO

*agentrun*(1), *agentrun-result*(5), *agentrun-security*(7)
