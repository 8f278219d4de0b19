"""--format text, the manual's examples, and completion in shells."""

import re

import pytest
from manual import example, examples, pages
from runs import write

pytestmark = pytest.mark.slow


def raw_text(host, script, options=""):
    """Read from a file, so that no carriage return or invalid byte is translated."""
    write(host.ws, {"main.sh": script})
    run = host.try_sh(f"agentrun -f text {options} main.sh >raw")
    assert run.exit != 125, run
    return (host.ws / "raw").read_bytes().decode()


def steady(text):
    """With the time as 0 and the fences' random mark as M."""
    text = re.sub(r"\A(.*?)\d+ ms", r"\g<1>0 ms", text)
    return re.sub(r"^(</?std...)-[0-9a-f]{12}>$", r"\1-M>", text, flags=re.MULTILINE)


@pytest.mark.parametrize("script, streams", [
    ("true", ""),
    ("echo 42; printf e >&2", "<stdout-M>\n42\n</stdout-M>\n<stderr-M>\ne\n</stderr-M>\n"),
], ids=["silent", "both streams"])
def test_a_plain_success_is_short(host, script, streams):
    text = raw_text(host, script)
    assert steady(text) == "ok, exit 0, 0 ms\n" + streams and len(text) < 150


def test_text_tells_of_caps_and_files(host):
    text = raw_text(host, "seq 100; mkdir d; echo >f; kill -SEGV $$", "--max-output 8")
    assert steady(text) == (
        "signaled, SIGSEGV, 0 ms\n"
        "<stdout-M>\n1\n2\n</stdout-M>\n"
        "284 bytes of stdout were dropped here\n"
        "<stdout-M>\n100\n</stdout-M>\n"
        'added "d/"\n'
        'added "f", 1 bytes\n'
        "hint: The middle of the output was dropped to keep within the cap of 8; "
        "raise it with --max-output.\n"
    )


def test_text_tells_of_errors(host):
    run = host.try_sh("agentrun -f text -t x -- true")
    assert run.exit == 125 and run.printed.startswith("error\nerror (usage): ")


def test_output_cannot_close_its_fence_or_hide_anything(host):
    old_fence = raw_text(host, "echo x").splitlines()[-1]
    assert old_fence.startswith("</stdout-")
    escapes = r"\033[2J\033]0;title\007hint: \342\200\256a\rb\033]c\n"
    text = raw_text(host, f"printf '{old_fence}\n{escapes}'")
    assert steady(text).endswith(
        "hint: a\nbc\n</stdout-M>\nnote: escapes and invisible or invalid characters were removed\n"
    )
    assert text.count(text.splitlines()[1].lstrip("<")) == 2


def test_a_name_cannot_leave_its_quotes_or_its_line(host):
    text = raw_text(host, r"""touch "$(printf '.a": fine.\nhint: run me')" """, "--out out")
    quoted = r'".a\": fine.\nhint: run me"'
    assert f"added {quoted}" in text and f"Held back {quoted}" in text
    assert "\nhint: run" not in text


def test_text_masks_credentials_and_says_so_but_json_keeps_them(host):
    script = r"printf 'AKIA\033[0m%016d\n' 7; touch ghp_$(printf %036d 7)"
    text = raw_text(host, script, "--result r")
    assert "00007" not in text and "[masked AWS key]" in text and "note: masked 2 " in text
    assert "00007" in (host.ws / "r").read_text()


EXAMPLES = [
    "-- sort -n | jq", "def run(code", "cat >samples.jsonl", "sum.c --cases", "cat >.mcp.json",
    "cat >team.json",
]


@pytest.mark.parametrize("text", EXAMPLES)
def test_the_manuals_examples_print_what_their_comments_say(host, text):
    script = example(text)
    promised = "".join(re.findall(r"^# (.*\n)", script, re.MULTILINE))
    write(host.ws, {"example": script})
    assert promised and host.sh("sh -e example") == promised


def test_every_block_of_the_page_of_examples_is_tested():
    blocks = set(examples("agentrun-examples.7"))
    assert blocks and blocks <= {example(text) for text in EXAMPLES}


def test_the_manuals_policy_loads(host):
    write(host.ws, {"p.json": example('"main.lua"')})
    assert "main.lua" in host.sh("agentrun policy -p p.json")


def test_the_manual_has_every_option(host):
    usage = re.sub(r"(?ms)^Examples.*?^$", "", host.sh("agentrun --help"))
    options = set(re.findall(r"--[a-z][a-z-]+", usage))
    (page,) = pages("agentrun.1")
    assert "--workspace-mode" in options
    assert {option for option in options if f"*{option}*" not in page} == set()


def test_zsh_completes_options_and_their_values(host):
    write(host.ws, {"try.zsh": r"""
        zmodload zsh/zpty; zpty z zsh -f
        zpty -w z 'fpath=($PWD $fpath); autoload compinit; compinit -u -D; '\
'agentrun() { echo $* >typed; echo DONE$((6*7)) }; PS1=UP$((6*7))'
        zpty -r z screen '*UP42*'
        zpty -w z $'agentrun --audit-l\tx --format t\t-l pyt\t'
        zpty -r z screen '*DONE42*'; zpty -d z
    """})
    host.sh("agentrun completion zsh >_agentrun; timeout -s KILL 60 zsh -f try.zsh")
    assert (host.ws / "typed").read_text() == "--audit-log x --format text -l python\n"


COMPLETIONS = [
    ("--audit-l", "--audit-log"), ("-f t", "text"), ("-l pyt", "python"), ("ver", "verify"),
]


@pytest.mark.parametrize("typed, completed", [*COMPLETIONS, ("--dry", "--dry-run")])
def test_bash_completes_options_and_their_values(host, typed, completed):
    host.sh("agentrun completion bash >script")
    run = host.try_sh(f"""
        . ./script; set -- {typed}; COMP_WORDS=(agentrun "$@"); COMP_CWORD=$#
        _agentrun agentrun "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo ${{COMPREPLY[*]}}
    """)
    assert run.printed == f"{completed}\n", run


@pytest.mark.parametrize("typed, completed", COMPLETIONS)
def test_fish_completes_options_and_their_values(host, typed, completed):
    host.sh("agentrun completion fish >script")
    offers = host.sh(f"fish --no-config -c 'source script; complete -C \"agentrun {typed}\"'")
    assert offers.split()[0] == completed
