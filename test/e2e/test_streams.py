"""Standard input, the two formats, and the result file."""

import pytest
from host import sha256

READ_ONE_LINE = "{ agentrun --result result -f raw -- sh -c 'read a; echo got $a'; cat; }"


def test_only_what_the_program_reads_of_a_pipe_is_consumed(host):
    assert host.sh(f"seq 3 | {READ_ONE_LINE}") == "got 1\n2\n3\n"


def test_only_what_the_program_reads_of_a_file_is_consumed(host):
    assert host.sh(f"seq 100000 >lines; {READ_ONE_LINE} <lines") == "got " + host.sh("cat lines")
    assert host.result("result").audit["sha256"]["stdin"] == sha256("1\n")


@pytest.mark.parametrize(
    "script, stdout",
    [
        ("echo x | agentrun -n -- cat", ""),
        ("echo y >in; echo x | agentrun --stdin in -- cat", "y\n"),
        ("mkfifo f; (sleep .2; echo z >f) & agentrun --stdin f -- cat", "z\n"),
    ],
    ids=["empty", "file", "fifo"],
)
def test_input_can_come_from_elsewhere(host, script, stdout):
    host.command("bash", "-ec", script).assert_ok(stdout)


def test_input_and_output_can_take_turns(host):
    host.sh("""
        mkfifo back
        { echo 1; read a; echo $a; read a; echo $a >last; } <back |
            agentrun -f raw -- sh -c 'while read n; do echo $((n+1)); done' >back 2>errors""")
    assert host.sh("cat last errors") == "3\n"


def test_a_terminal_is_not_read_and_gets_an_indented_result(host):
    screen = host.sh("mkfifo never; script -qec 'agentrun -- cat' /dev/null <>never")
    assert '\n\t"status":\t"ok"' in screen


def test_invalid_and_invisible_characters_are_shown_for_what_they_are(agentrun):
    run = agentrun.run("printf", r"a\377\342\200\256\363\240\201\201\303\251")
    assert '"stdout":"a\ufffd\\u202e\\udb40\\udc41é"' in run.printed
    assert (run.output["stdout"]["lossy"], run.output["stderr"]["lossy"]) == (True, False)


def test_raw_passes_everything_byte_for_byte(host):
    host.sh("""
        head -c 3000000 /dev/urandom >in
        agentrun -f raw --max-output 1K --result result -- tee /dev/stderr <in 2>err |
            { sleep .3; cat; } >out
        cmp in out
        cmp in err""")
    run = host.result("result")
    assert (run.status, run.limits_hit) == ("ok", [])
    assert run.audit["sha256"]["stdout"] == host.sh("sha256sum in").split()[0]


def test_raw_keeps_the_exit_status(agentrun):
    run = agentrun.with_options("-f", "raw").sh("echo out; echo err >&2; exit 7")
    assert (run.exit, run.printed, run.complained) == (7, "out\n", "err\n")


def test_raw_tells_of_a_cap_in_one_line(agentrun):
    run = agentrun.with_options("-f", "raw", "-t", "100ms").run("sleep", "9")
    assert (run.exit, run.printed) == (124, "")
    assert run.complained == (
        "agentrun: The run was ended at its wall time of 100ms; raise it with --timeout.\n"
    )


def test_raw_ends_when_its_reader_does(host):
    assert host.try_sh("agentrun -f raw --result result -- yes | head -1").printed == "y\n"
    assert host.result("result").signal == "SIGPIPE"


def test_the_result_file_holds_the_same_result(host, agentrun):
    host.sh("seq 9999 >result")
    run = agentrun.with_options("--result", "result").run("echo", "hi")
    run.assert_ok("hi\n")
    assert run.printed == host.result("result").printed


def test_a_result_file_that_fails_is_an_error_after_the_program(agentrun):
    run = agentrun.with_options("--result", "/dev/full").run("echo", "hi")
    assert (run.status, run.exit, run.error_code) == ("ok", 125, "io")
