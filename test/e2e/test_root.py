"""The cached, read-only part of the root: runs share it, cannot change it, never see it stale."""

import os
import re

import pytest
from runs import agentrun, in_shell, output, write

LIST_MOUNTS = "cut -d' ' -f5 /proc/self/mountinfo"
DESCRIBE_ETC = """cd /etc
find . -type f -readable | grep -Ev 'agentrun/(repl|warm)' | sort | xargs cksum
find . -type l | sort"""
# A private /etc that the test can edit. The policy shows /etc/demo*.
WITH_OWN_ETC = """
mkdir -p upper work
mount -t overlay -o lowerdir=/etc,upperdir=upper,workdir=work overlay /etc
look() { agentrun -p show.json -f raw -- sh -c "$1"; }
settle() { sleep 1.1; }
"""


def entries(host):
    return sorted(host.state.glob("roots/at-*"))


@pytest.fixture
def cached(host):
    """A host whose first run has left an entry."""
    in_shell(host, ":").assert_ok()
    if not entries(host):
        release = tuple(int(part) for part in os.uname().release.split(".")[:2])
        is_local = host.sh("stat -f -c %T .").strip() in ("ext2/ext3", "xfs", "btrfs", "tmpfs")
        assert not is_local or (os.geteuid() == 0 and release < (6, 3))
        pytest.skip("this file system or kernel cannot hold a cached root")
    return host


def with_own_etc(host, script):
    if os.geteuid() != 0:
        pytest.skip("only root can lay an overlay over /etc")
    write(host.ws, {"show.json": {"base": {"show": ["/etc/demo*"]}}})
    run = host.command("unshare", "-m", "bash", "-ec", WITH_OWN_ETC + script)
    assert run.exit == 0, run
    return run.printed


def test_configuration_needs_no_mounts_and_looks_the_same_without_the_cache(cached):
    mounts, files = output(in_shell(cached, LIST_MOUNTS)), output(in_shell(cached, DESCRIBE_ETC))
    assert "/etc/ld.so.cache" not in mounts and len(entries(cached)) == 1
    cached.sh(f"rm -r {cached.state}/roots; touch {cached.state}/roots")
    assert "/etc/ld.so.cache" in output(in_shell(cached, LIST_MOUNTS))
    assert output(in_shell(cached, DESCRIBE_ETC)) == files


def test_a_run_can_change_its_root_and_no_other_sees_that(cached):
    before = output(in_shell(cached, DESCRIBE_ETC))
    change = "echo x >>/etc/hosts; rm /etc/ld.so.cache; mkdir -p /etc/ssl/new /var/cache/new"
    assert output(in_shell(cached, f"set -e; {change}; {DESCRIBE_ETC}")) != before
    assert output(in_shell(cached, DESCRIBE_ETC)) == before


def test_a_run_cannot_reach_the_cache_through_a_workspace(cached):
    (entry,) = entries(cached)
    planted = entry / "root/etc/planted"
    script = f"mkdir -p {planted.parent}; echo x >{planted}"
    in_shell(cached, script, "-w", cached.top, "--apply", "--trust", "home")
    assert not planted.exists()
    in_shell(cached, "test ! -e /etc/planted").assert_ok()


@pytest.mark.slow
def test_every_kind_of_change_on_the_host_shows_at_once(cached):
    printed = with_own_etc(
        cached,
        """
        mkdir -p /etc/demo/d; echo 1 >/etc/demo/d/f; settle
        show='cat /etc/demo*/d/* | xargs; grep -c /etc/demo /proc/self/mountinfo || :'
        look "$show"; echo 2 >/etc/demo/d/f; look "$show"
        settle; look "$show"; mkdir -p /etc/demo2/d; echo 3 >/etc/demo2/d/f; look "$show"
        """,
    )
    assert printed.split("\n") == ["1", "0", "2", "1", "2", "0", "2 3", "2", ""]


@pytest.mark.slow
def test_a_private_file_is_never_copied(cached):
    printed = with_own_etc(
        cached,
        """
        mkdir /etc/demo; echo public >/etc/demo/a; echo canary >/etc/demo/b; chmod 640 /etc/demo/b
        settle; look 'cat /etc/demo/* 2>&1 || :'
        """,
    )
    assert printed == "public\ncat: /etc/demo/b: Permission denied\n"
    assert [entry for entry in entries(cached) if (entry / "root/etc/demo").exists()]
    assert not list(cached.state.glob("roots/at-*/root/etc/demo/b"))


def test_old_entries_go_but_not_one_in_use(cached, marker):
    (first,) = entries(cached)
    holder = cached.start("agentrun", "--", "sleep", marker)
    marker.wait_for_sleeper()
    for number in range(10):
        write(cached.ws, {"p.json": {"base": {"show": [f"/etc/absent-{number}"]}}})
        agentrun(cached, "-p", "p.json", "--", "true").assert_ok()
    assert len(entries(cached)) == 9 and first in entries(cached)
    assert len(list(cached.state.glob("roots/*"))) == 18
    holder.terminate()
    cached.finish(holder)


def test_an_entry_that_was_removed_is_built_again(cached):
    (entry,) = entries(cached)
    (entry / "index").unlink()
    in_shell(cached, "test -s /etc/passwd").assert_ok()
    assert len(entries(cached)) == 2


@pytest.mark.skipif(os.geteuid() != 0, reason="it needs a folder of another user's")
def test_nothing_is_made_in_the_home_of_another_user(host):
    host.sh("rm -r ~/.local; chown 1234:1234 ~")
    in_shell(host, ":").assert_ok()
    assert not (host.home / ".local").exists()


@pytest.mark.slow
@pytest.mark.skipif(not os.path.exists("/var/lib/dpkg/status"), reason="this host has no dpkg")
def test_packaged_configuration_is_shown_and_local_files_and_edits_are_not(cached):
    (cached.state / "packaged").unlink()
    printed = with_own_etc(
        cached,
        """
        echo canary >>/etc/debian_version; mkdir /etc/canary-folder; echo canary >/etc/local.conf
        cp /etc/host.conf /etc/private.conf; chmod 600 /etc/private.conf; : >/etc/canary-empty
        ln -s local.conf /etc/canary-link; ln -s host.conf /etc/link.conf
        look 'cd /etc; ls -d debian_version local.conf private.conf canary* host.conf link.conf' \\
            2>/dev/null || :
        look 'cat /etc/host.conf' | cmp - /etc/host.conf
        agentrun -- cat /etc/local.conf | grep -o 'add --ro /etc/local.conf'
        echo edit >/etc/dpkg/local; agentrun -f raw --ro /etc/dpkg/local -- cat /etc/dpkg/local
        """,
    )
    assert printed.split("\n") == ["host.conf", "link.conf", "add --ro /etc/local.conf", "edit", ""]
    assert cached.try_sh(f"grep -rl canary {cached.state}/packaged/*/root/etc").printed == ""


@pytest.mark.parametrize("cpus", [1, 2])
def test_the_topology_agrees_with_the_cap(host, cpus):
    script = """nproc; lscpu -p=CORE,SOCKET | grep -c '^[0-9]*,0$'
        ls -d /sys/*/*/cpu/cpu[0-9]* | wc -l"""
    expected = min(cpus, len(os.sched_getaffinity(0)))
    assert output(in_shell(host, script, "--cpus", cpus)) == f"{expected}\n" * 3
    host.env["XDG_STATE_HOME"] = "/proc/nowhere"
    assert output(in_shell(host, script, "--cpus", cpus)) == f"{expected}\n" * 3


def test_the_machine_id_is_valid_and_not_the_hosts(host):
    shown = output(agentrun(host, "--", "cat", "/etc/machine-id"))
    assert re.fullmatch("[0-9a-f]{32}\n", shown)
    assert shown != host.try_sh("cat /etc/machine-id").printed
