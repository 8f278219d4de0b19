agentrun-network(7)

# NAME

agentrun-network - network grants, the gateway, and secrets that the program never holds

# DESCRIPTION

A run has its own loopback and nothing else, unless an option grants more. A granted
host is reached through a gateway that no client has to be told about. Nothing comes
in, and only TCP goes out. Every attempt is in *audit.egress*, and a refused one also
in *denied*, with a hint that names the option to add.

```
agentrun --allow-net pypi.org --allow-net files.pythonhosted.org --out wheels -- pip download rich
agentrun --host-port 5432 -- psql -h localhost -U me -c 'select 1'
agentrun --allow-http 'GET api.github.com/repos/me/*' --secret GH_TOKEN@api.github.com job.py
agentrun --allow-net api.example.com --tenant alice \\
    --secret-cmd 'TOKEN@api.example.com=issue-token --user "$AGENTRUN_TENANT"' job.py
```

# GRANTS

*--allow-net* _HOST_*:*_PORT_ grants that one port, and _HOST_ alone grants 80 and 443. _HOST_ may be:

[[ example.com
:[ that name, in any letter case, with or without a final dot
|  \*.example.com
:  every name beneath it, at any depth, but not example.com itself
|  203.0.113.7, 10.0.0.0/8
:  those addresses, whatever is asked of them
|  [2001:db8::7], [2001:db8::/32]
:  the same for IPv6
|  localhost, 127.0.0.1, [::1]
:  the host's loopback, as with --host-port

Inside, a granted name has a stand-in address in 198.19.0.0/16, and no other name
exists. The program's queries are never forwarded. When it connects to a granted port,
the gateway resolves the name, once for the run, from the host's _/etc/hosts_ and the
name servers of _/etc/resolv.conf_, over UDP and with no search list. *--resolve* takes their place.

Of the answers, the gateway dials only public addresses. A loopback, private, shared,
link-local, multicast or IPv4-mapped one must be pinned with *--resolve*, or granted by
address. The metadata addresses of the common clouds are never dialled. Inside, a loopback
address other than 127.0.0.1 and ::1 is always the sandbox's own, so the host's can be reached
only through a name.

The gateway accepts a connection before it has dialled, so a server that is down shows as
a reset or a 502 and not as a failed *connect*(2). A hint gives the cause. What a program
sends just before it exits still goes out, until the deadline or until it stalls for 2 s.

On a connection to a name, the server name of a TLS hello and the *Host* of every
HTTP/1 request must be that name. On ports 80 and 443, a hello with no name and HTTP/2
in clear text are refused. Other protocols pass as they are, unless their first line reads as an HTTP
request's.

## A proxy

If *https_proxy* or *HTTPS_PROXY* is set, every connection is a CONNECT through it, on
any port, but for the host's loopback and what *no_proxy* or *NO_PROXY* lists: names
with all beneath them, addresses, blocks, or *\**. Its form is
*http://*[_USER_*:*_PASSWORD_*@*]_HOST_[*:*_PORT_]. The proxy resolves the name, so there
it is for the proxy to refuse private addresses, and *--resolve* does not apply.

# HTTP RULES

*--allow-http* '_METHOD_ _HOST_[*:*_PORT_]*/*_PATH_[*\**]' grants some requests, over HTTP or
HTTPS. _METHOD_ may be a list, as in *GET,HEAD*, or *\**. A final *\** makes the path a
prefix. The query is not judged. A refused request gets a 403 or 400 that says why, and its
connection ends.

Once a host and port have such a rule, it holds even if *--allow-net* covers them too. It does
not hold for another name or address of the same server, if you grant one.

Each request is judged, and sent on, with needless escapes decoded and dot segments
resolved. These are refused:

- A path that a lax server could read as another, such as one with *..;* or *..%2f*.
- Headers that override the method, path or host, such as *X-HTTP-Method-Override*.
- Wherever the gateway reads HTTP: two lengths, a coding other than *chunked*, folded
  lines, bare LF, two *Host* fields, CONNECT, and an absolute URL as the target.

After a request with a body, here and at a secret's host, the gateway dials the server anew, since a server that left
the body unread would take it for a request. Trailers are dropped. A WebSocket is judged
as its opening GET, and no other upgrade is passed on.

# SECRETS

With *--secret* _NAME_*@*_HOST_, the program's variable _NAME_ holds a random stand-in,
which means nothing to another run. In HTTPS requests to _HOST_, the gateway puts your
value of _NAME_ in its place: in any header, and inside Basic authentication, but not in
the URL or the body. _HOST_ is written as a grant is, and must be granted; with no port it
covers all granted ones. Give the option again for another host.

Any other host gets only the stand-in, so a redirect takes nothing along. A request that
carries it to _HOST_ over plain HTTP is refused. So is a run whose command, code, options, variables or
request files hold the value itself. Standard input is ended just before a value of 8 bytes or more, with an error.
A secret is one line of 4 bytes to 16K.

*--secret-cmd* _NAME_*@*_HOST_*=*_COMMAND_ takes the value from what _COMMAND_ prints.
*sh*(1) runs it on the host, as you, once for each host, when a request first needs it and
the server has been verified. It has your variables, and *AGENTRUN_TENANT*,
*AGENTRUN_REQUEST_ID*, *AGENTRUN_HOST*, *AGENTRUN_SECRET* (_NAME_) and *AGENTRUN_RUN_ID*.
It has no terminal and 30 s, and its standard error is discarded, since that may show the
secret. If it fails, the request gets a 502 and the result a hint; it is tried three times at
most. A token must last for the run.

In responses and WebSocket messages from _HOST_, each secret is overwritten with stars. It is
found as it is or in base64, even if its punctuation is JSON- or URL-escaped. For this the gateway
asks for uncompressed responses, and refuses one that is compressed all the same.

## TLS

For the hosts of a secret or an HTTP rule, and for no others, the gateway ends TLS. It speaks
HTTP/1.1 there, so gRPC, client certificates and pinned keys do not work. It verifies the server
against *SSL_CERT_FILE* or the distribution's roots, and *--ca-file*.

The program is given those roots and the run's own authority, in _/etc/agentrun_, through
*SSL_CERT_FILE*, *CURL_CA_BUNDLE*, *REQUESTS_CA_BUNDLE*, *PIP_CERT*, *GIT_SSL_CAINFO*,
*NODE_EXTRA_CA_CERTS*, *AWS_CA_BUNDLE*, *CARGO_HTTP_CAINFO*, *DENO_CERT* and
*JAVA_TOOL_OPTIONS*, of which Java prints a line on standard error. In a run with only plain
grants, *--ca-file* has the same effect, less the authority.

# WHAT A GRANTED HOST CAN STILL LEAK

- *All that the program can read.* It can send that to a granted host, and on a host that
  strangers share, such as a code forge or a bucket store, to the attacker's own account. A rule
  for GET still lets data out in the URL. A wildcard lets it out in names, to that domain's name
  servers.
- *The secret's power.* The program can do all that the secret allows there, such as making a
  new token. Narrow it with *--allow-http*, and mint it short-lived.
- *The secret itself,* if the host can be made to store it, cut it up, encode it otherwise, or
  hand it on. Its length shows, and its first three bytes or so can.
- *Its neighbours.* Where the gateway does not end TLS, it cannot see a *Host* or an encrypted
  hello that names another site of the same front end. *--allow-http* '\* _HOST_/\*' closes that.

# LIMITS

*--net-rate* holds each direction, and *--net-max* both together, over all connections. They
count TCP payload to and from the servers, TLS included. At *--net-max* the network is cut and
the program goes on. These bounds are fixed, and what passes one is refused and recorded:

[[ 256
:[ connections at once
|  256, 64K
:  fields and bytes in a request's or a response's head
|  1000
:  names; hosts and ports reached
|  2000
:  look-ups that reach the resolver
|  64
:  hosts that secrets are minted for

At the bound on connections, the oldest one whose client has finished makes room. The options may
give 1000 grants on 64 different ports, 1000 pins and 32 secrets.

The gateway is one thread outside the run's cgroup, so a program can keep up to one more CPU
busy. If it dies, the network is gone, *error* says so, and the record keeps what came before.

A grant needs the kernel's veth driver. With no grant, an attempt on an IPv6 address fails
without a record, and so does one on the sandbox's own loopback in any run.

# SEE ALSO

*agentrun*(1), *agentrun-result*(5), *agentrun-security*(7)
