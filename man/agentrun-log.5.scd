agentrun-log(5)

# NAME

agentrun-log - the tamper-evident record of what ran

# DESCRIPTION

*--audit-log* records each run in a hash-chained log, and *agentrun verify* checks that the log has
not been altered. To keep a signed log and check it:

	agentrun keygen audit.key

	agentrun --audit-log runs.log --audit-key audit.key -- true

	agentrun verify runs.log --key audit.key.pub

A run appends a *start* record before its sandbox is created, and an *end* record before its result
is printed. Each record is on disk before the run continues. If the start record cannot be written,
nothing runs. A request that is refused outright leaves no record.

The result's *audit.log* is the run's _receipt_: the sequence number (*seq*) and hash of its end
record. If the end record cannot be written, or the log has been deleted, the result has an *error*
that says so, and no receipt.

Any number of runs on one machine may share a log. The user who runs them must own the file, and
*agentrun* makes it private to that user.

*agentrun keygen* _FILE_ writes an Ed25519 private key to _FILE_, for use with *--audit-key*, and
the public key to _FILE_*.pub*. Both are PEM files in the format that OpenSSL writes.

# VERIFYING

*agentrun verify* _LOG_ [*--key* _FILE_*.pub*] [*--head* _SHA256_] [*--allow-crashes*] reads the log
in one pass and in constant memory. If _LOG_ is *-*, it reads standard input. It exits with 0 if the
log is intact. If not, it exits with 1 and names the first bad line on standard error. It exits with
125 if it could not do the check.

It prints a JSON object with *ok*, the number of *records*, the last record's hash as *head*, and
*signatures* (*checked*, *unchecked* or *none*). *problems* lists up to 100 problems as *{"line",
"kind", "message"}*, and *omitted* counts the rest. The kinds are:

[[ altered
:< the line was changed after it was written
|  chain
:  an earlier line was changed, removed, added or moved
|  signature
:  with --key: the line is not signed with that key
|  format
:  the line is in the format of a later release
|  head
:  no record has the hash given with --head
|  torn
:  a crash left the line incomplete
|  unfinished
:  a start record has no end record

*torn* and *unfinished* problems are listed last, because a crash or a run still in progress can
explain them. They do not affect other records or prevent later runs. With *--allow-crashes*, they
are reported but do not fail the check.

Anyone who can write to the log can replace it with a new, valid chain, unless it is signed with a
key that they do not have. Even without the key, they can remove whole runs from the end. To detect
either, keep a receipt somewhere else and give its hash to *--head*. If the user who starts the runs
can read the key, the signatures prove nothing against that user.

# FORMAT

This is version 1 of the format. A record is a JSON object on one line, with no space between
members, ended by LF. The *hash* of a line is the SHA-256 of its bytes without the LF. Hashes and
signatures are in lower-case hexadecimal. The members appear in this order:

*format*, *seq*
	*format* is 1. *seq* is the record's number, counted from 1.

*prev*
	The hash of the previous line, or 64 zeroes in the first line.

*resumes*
	Present only if the previous line is torn. It is the hash of the last complete record, or 64
	zeroes if there is none.

*type*, *start*
	*type* is *"start"* or *"end"*. Only an end record has *start*, which is the *seq* of the
	matching start record.

*id*
	The run's id, as in its result.

*audit*, *env*, *writes*
	Only in a start record. *audit* describes the requested run, as in *agentrun-result*(5).
	*env* lists the variables given after *--locked*, as _NAME_=_VALUE_. *writes* has the
	options *apply*, *out*, *save* and *trust*.

*result*, *code*, *code_base64*
	Only in an end record. *result* is the whole result except the receipt. *code* is the code
	as it was given, or *null* for a command. If the code is not UTF-8, *code_base64* has its
	exact bytes. The result contains hashes of the policy, the inputs, the streams and the new
	files. It names the workspace and the read-only mounts, but has no hashes of them.

*sig*
	Present only with a key. It is the Ed25519 signature of a text made of *agentrun-log-1*, a
	space, and the SHA-256 of the part of the line before *,"sig":"*.

*sum*
	The SHA-256 of the part of the line before *,"sum":"*.

For example, this Python script checks a signed log that has no torn lines. Its arguments are the
log and the public key.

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

A writer holds *flock*(2) on the file while it reads the last record and appends a new one. To
rotate a log, rename it. Runs in progress write their end records to the renamed file.

# SEE ALSO

*agentrun*(1), *agentrun-result*(5)
