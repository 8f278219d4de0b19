"""The result's `files`: what the program left, read without trusting any of it."""

import pytest
from host import SHORT_TIMEOUT, sha256


def test_files_are_listed_in_order_with_their_hashes(agentrun):
    run = agentrun.sh("mkdir -p b/c empty; printf hi >b/c/d; : >a; mkfifo p; : >/tmp/not")
    assert run.changes == [
        "added file a",
        "added file b/c/d",
        "added directory empty",
        "added fifo p (special_file)",
    ]
    assert list(run.files[1].items()) == [
        ("path", "b/c/d"),
        ("change", "added"),
        ("type", "file"),
        ("bytes", 2),
        ("sha256", sha256("hi")),
        ("held", None),
    ]
    assert run.files[3]["sha256"] is None


@pytest.mark.parametrize(
    "code, changes",
    [
        ("touch main.sh", []),
        ("rm main.sh", ["deleted file main.sh"]),
        ("printf '#' | dd of=main.sh conv=notrunc status=none", ["modified file main.sh"]),
    ],
)
def test_the_code_is_listed_only_if_it_changed(agentrun, code, changes):
    run = agentrun.sh(code)
    run.assert_ok()
    assert run.changes == changes


def test_links_are_never_followed(host, agentrun):
    canary = host.write("canary", "secret")
    run = agentrun.sh(f"""
        ln -s {canary} file; ln -s {host.ws} folder; ln -s loop loop
        printf secret >/tmp/own; rm main.sh; ln -s /tmp/own main.sh""")
    assert run.changes == [
        "added symlink file (link)",
        "added symlink folder (link)",
        "added symlink loop",
        "modified symlink main.sh (link)",
    ]
    assert sha256("secret") not in run.printed
    assert sha256("secret") in agentrun.sh("printf secret >file").printed


def test_locked_files_are_still_read(agentrun):
    run = agentrun.sh("mkdir d; printf hi >d/f; chmod 0 d/f d .")
    assert run.files[0]["sha256"] == sha256("hi")


def test_any_name_stays_text(agentrun):
    run = agentrun.sh(r""": >"$(printf 'a\n"\033')"; : >"$(printf 'b\377')" """)
    assert r'"path":"a\n\"\u001b","change"' in run.printed
    assert run.files[1]["path_base64"] == "Yv8="


def test_only_the_first_thousand_are_listed(agentrun):
    run = agentrun.sh("seq -w 1500 -1 1 | xargs touch")
    assert [file["path"] for file in run.files] == [f"{i:04}" for i in range(1, 1001)]
    assert run.omitted == {"files": 500}


def test_holes_and_hard_links_do_not_multiply_the_work(agentrun):
    run = agentrun.with_options("--disk", "4M").sh("""
        truncate -s 1T huge; seq -f s%g 900 | xargs truncate -s 3M
        head -c 3M /dev/zero >x; for i in 1 2 3; do ln x x$i; done""")
    huge, first_sparse, second_sparse, *_, last_link = run.files
    assert (huge["bytes"], huge["sha256"]) == (1 << 40, None)
    assert second_sparse["sha256"] is None
    assert last_link["sha256"] == first_sparse["sha256"] == sha256("\0" * (3 << 20))


@pytest.mark.slow
def test_a_path_too_long_to_name_is_counted(agentrun):
    run = agentrun.run(language="perl", code="mkdir('d'), chdir('d') for 1..5000")
    run.assert_ok()
    assert run.omitted["files"] == 1


def test_files_are_listed_after_a_cap_too(agentrun):
    run = agentrun.with_options("-t", SHORT_TIMEOUT).sh(": >partial; sleep 99")
    assert (run.status, run.changes) == ("timeout", ["added file partial"])
