agentrun-log(5)

# NAME

agentrun-log - the tamper-evident record of what ran

# DESCRIPTION

With *--audit-log*, a run appends a *start* record before its sandbox is built, and an *end* record
before its result is printed. Each is on disk before the run goes on. If the first cannot be written,
nothing runs; if the second cannot, or the log has been deleted, *error* says so and there is no receipt.
A request that is refused outright leaves no record.
Any number of runs on one machine may share a log. Their user must own it, and it is made private.

*audit.log* in the result is the receipt: the *seq* and the hash of the end record.

*agentrun keygen* _FILE_ writes an Ed25519 key to _FILE_, for *--audit-key*, and its public half to
_FILE_*.pub*. They are PEM files, as OpenSSL writes them.

# VERIFYING

*agentrun verify* _LOG_ [*--key* _FILE_*.pub*] [*--head* _SHA256_] [*--allow-crashes*] reads the log, or
standard input for *-*, in one pass and constant memory. It exits with 0 if the log is whole; with 1 if
not, and names the first bad line on standard error; and with 125 if it could not check.

It prints *ok*, the count of *records*, the last one's hash as *head*, *signatures* (*checked*, *unchecked*
or *none*), and up to 100 *problems* as *{"line", "kind", "message"}*, with the count of those *omitted*.

[[ altered
:[ the line is not as it was written
|  chain
:  a line before it was changed, removed, added or moved
|  signature
:  with --key: it is not signed with that key
|  format
:  a later release wrote it
|  head
:  no record has the hash that --head gave
|  torn
:  a crash cut it short
|  unfinished
:  a start has no end

*torn* and *unfinished* are listed after the others, since a crash or a run that is under way explains them.
They lose no other record and block no run. With *--allow-crashes* they are reported without failing the check.

Whoever can write the log can write a new chain, unless it is signed with a key that they lack. Anyone
can cut whole runs off its end. Only a receipt kept elsewhere, given to *--head*, shows either. A run
whose user can read the key proves nothing against that user.

# FORMAT

This is version 1. A record is a JSON object on one line, with no space between members, ended by LF. A
line's *hash* is the SHA-256 of its bytes without the LF. Hashes and signatures are in lower-case
hexadecimal. The members come in this order:

*format*, *seq*
	1, and the record's number, from 1.

*prev*
	The hash of the line before, or 64 zeroes in the first line.

*resumes*
	Only if that line is torn: the hash of the last whole record, or 64 zeroes if there is none.

*type*, *start*
	*"start"* or *"end"*; and only in an end record, the *seq* of its start.

*id*
	The run's, as in its result.

*audit*, *env*, *writes*
	In a start record: what was asked, as in *agentrun-result*(5); the variables given after a lock, as
	_NAME_=_VALUE_; and the options *apply*, *out*, *save* and *trust*.

*result*, *code*, *code_base64*
	In an end record: the whole result, less the receipt; and the code as it was given, or *null* for a
	command, with its exact bytes too if it is not UTF-8. The result has the hashes of the policy, the
	inputs, the streams and the new files. The workspace and read-only grants are named, but not hashed.

*sig*
	Only with a key. The Ed25519 signature of the text *agentrun-log-1*, a space, and the SHA-256 of the
	line up to *,"sig":"*.

*sum*
	The SHA-256 of the line up to *,"sum":"*.

So this checks a signed log that no crash has torn:

```
import hashlib, json, sys
from cryptography.hazmat.primitives.serialization import load_pem_public_key

key = load_pem_public_key(open(sys.argv[2], "rb").read())
sha = lambda data: hashlib.sha256(data).hexdigest()
prev = "0" * 64
for seq, line in enumerate(open(sys.argv[1], "rb").read().splitlines(), 1):
    record = json.loads(line)
    assert (record["seq"], record["prev"]) == (seq, prev)
    assert record["sum"] == sha(line.rsplit(b',"sum":"', 1)[0])
    signed = "agentrun-log-1 " + sha(line.rsplit(b',"sig":"', 1)[0])
    key.verify(bytes.fromhex(record["sig"]), signed.encode())
    prev = sha(line)
print(prev)
```

A writer holds *flock*(2) on the file while it reads the last record and appends. To rotate a log,
rename it: runs that are under way end in the old one.

# SEE ALSO

*agentrun*(1), *agentrun-result*(5)
