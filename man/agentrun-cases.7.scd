agentrun-cases(7)

# NAME

agentrun-cases - build a program once, and judge it on many inputs

# DESCRIPTION

```
agentrun -t 2s -m 256M solve.cpp --cases tests
```

Each _NAME.in_ in the folder _tests_ is a case, and _NAME.ans_, or else _NAME.out_, is its expected
answer. *agentrun* compiles in one sandbox. It then runs each case in a fresh one, with the case on
standard input. The cases run one at a time, in the order of *ls -v*, so that none slows another.

A request to *agentrun batch* carries its cases itself. Each key of a case is optional, and *stdin*
and *expected* may also be *{"base64": ...}*. The request may set *compare* and *fail_fast*.

```
{"language": "c++", "code": "...", "cases": [{"name": "a", "stdin": "1 2", "expected": "3"}]}
```

The words after a source _FILE_ are normally the program's. *--cases*, *--compare* and *--fail-fast*
are the exception, if they come first, the folder holds a case and the run is not locked. The
program's own arguments then follow *--*. Otherwise a hint says that no case ran. In a script, put
*--cases* before _FILE_, where a wrong folder is an error.

A run may have 10,000 cases, and an answer may be 256M. It cannot be in a session, write its changes
or use *-f raw*.

# CAPS

Each case has the run's caps to itself. A cap that is meant for a case would often stop a compiler,
so the build gets the policy's cap where that is higher. In a locked run, and so in a batch, it gets
the cap that was in effect at the lock: give the batch the compiler's caps, and each request the
cases'. Nothing caps the sum of the cases' times.

Once the cases have kept 4M of output, or twice *--max-output* if that is more, each later one keeps
128 bytes of a stream.

Only the compiled program passes from the build to the cases. Nothing passes between cases.

# COMPARING

The whole output is compared as it arrives, and not only the part that *--max-output* keeps.

*tokens*
	The same words, with any white space between and around them. This is the default.

*exact*
	The same bytes.

*float:*_TOLERANCE_
	As *tokens*, but a decimal number may differ by _TOLERANCE_ times the expected one, or by
	_TOLERANCE_ itself if that is more.

An input is passed on as it is. If the first failing case has CRLF line ends, a byte-order mark or
UTF-16 that may be the cause, a hint says so.

Expected answers never enter a sandbox. If *-w*, *--in* or *--ro* would show them, the cases' folder
is masked. If the program's file or a grant is in that folder, only the answers are. Copies
elsewhere, such as in its subfolders or in git's history, are not masked. A symlink among the cases must stay within their
folder.

# THE RESULT

*cases* lists the cases that ran, in order, and *omitted.cases* counts those that did not. A case
passes if its *status* is *ok* and *matched* is not false.

The run's own *status*, *exit_code*, *stdout* and *stderr* are the build's if that failed, and
otherwise the first failing case's. A mismatch gives *failed* and the exit code 1. In the run's
*usage*, the times are the sums over the cases, and the sizes are the largest. *denied*,
*limits_hit* and *audit.egress* cover all the sandboxes, and the audit log gets one run.

# SEE ALSO

*agentrun*(1), *agentrun-result*(5), *agentrun-batch*(7), *agentrun-examples*(7)
