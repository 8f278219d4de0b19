"""Hosts that forbid or lack something: the run fails closed or names its fallback, and `doctor`
gives the same diagnosis."""

import os

import pytest
from host import HAS_CGROUPS, HAS_LISTENER, helper, setting

HOST_OPTIONS = setting("OPTIONS").split()
TAKE_256M = ("dd", "if=/dev/zero", "of=/dev/null", "bs=256M", "count=20")


def doctor(host, *options, under=()):
    return host.command(*under, helper("agentrun"), "doctor", "--json", *options)


def assert_refused(run):
    assert (run.status, run.exit, run.stdout) == ("error", 125, ""), run


def test_a_namespace_that_forbids_nothing_works(agentrun):
    nested = agentrun.under("pretend", "enter_namespaces").with_options("--cgroup", "none")
    nested.run("echo", "ran").assert_ok("ran\n")


@pytest.mark.parametrize(
    "kind, control, cause, fix",
    [
        ("userns_off", "namespaces", "switched off", "user.max_user_namespaces="),
        ("netns_off", "namespaces", "switched off", "user.max_net_namespaces="),
        ("userns_used_up", "namespaces", "used up", "raise user.max_user_namespaces"),
        ("container_profile", "namespaces", "seccomp profile", "allow clone"),
        ("masked_proc", "proc", "masked", "systempaths=unconfined"),
    ],
)
def test_a_run_and_doctor_give_the_same_diagnosis(host, agentrun, kind, control, cause, fix):
    run = agentrun.under("pretend", kind).with_options("--cgroup", "none").run("echo", "ran")
    assert_refused(run)
    assert run.error_code == "host"
    assert cause in run.error["message"] and fix in run.error["hint"]

    report = doctor(host, "--cgroup", "none", under=("pretend", kind))
    assert report.exit == 1 and report.ok is False
    found = report.controls[control]
    assert found["state"] == "failed"
    assert (found["cause"], found["fix"]) == (run.error["message"], run.error["hint"])


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be mapped to root")
def test_the_hosts_root_is_never_the_sandboxs_user(agentrun):
    run = agentrun.under("pretend", "root_alone").run("echo", "ran")
    assert run.error_code == "host" and "the host's root" in run.error["message"]


def test_without_clone3_the_caps_are_the_same(agentrun):
    run = agentrun.under("pretend", "no_clone3").with_options("-m", "16M").run(*TAKE_256M)
    assert (run.status, run.enforced["memory"]) == ("memory_limit", setting("MEMORY"))


def test_with_no_cgroup_the_watchdog_caps_memory(agentrun):
    run = agentrun.with_options("-m", "64M", "--cgroup", "none").sh(" ".join(TAKE_256M))
    assert run.status == "memory_limit"
    assert (run.enforced["memory"], run.enforced["pids"]) == ("watchdog", "rlimit")


def test_a_fraction_of_a_cpu_is_refused_where_nothing_could_enforce_it(agentrun):
    run = agentrun.with_options("--cgroup", "none", "--cpus", "0.5").run("echo", "ran")
    assert_refused(run)
    assert "whole number" in run.error["hint"]


def test_a_named_cgroup_that_cannot_be_used_is_an_error(host, agentrun):
    run = agentrun.with_options("--cgroup", host.ws).sh("echo ran")
    assert_refused(run)
    assert "--cgroup" in run.error["hint"]


@pytest.mark.needs_listener
def test_under_another_listener_calls_are_still_refused(host, agentrun):
    run = agentrun.under("pretend", "listener").run("unshare", "-U", "true")
    assert "Operation not permitted" in run.stderr
    assert run.enforced["syscalls"] == "seccomp"
    report = doctor(host, *HOST_OPTIONS, under=("pretend", "listener"))
    assert report.controls["syscalls"]["state"] == "fallback"
    assert report.strict is False


def test_strict_refuses_the_watchdog(agentrun):
    run = agentrun.with_options("--strict", "--cgroup", "none").sh("echo ran")
    assert_refused(run)
    assert "--strict" in run.error["message"]


@pytest.mark.skipif(not HAS_CGROUPS, reason="without a cgroup, --strict stops at the watchdog")
def test_strict_refuses_another_listener(agentrun):
    strict = agentrun.with_options("--strict")
    run = (strict.under("pretend", "listener") if HAS_LISTENER else strict).run("echo", "ran")
    assert_refused(run)
    assert "listener" in run.error["message"]


@pytest.mark.needs_listener
@pytest.mark.skipif(not HAS_CGROUPS, reason="without a cgroup, --strict stops at the watchdog")
def test_strict_runs_where_nothing_falls_back(agentrun):
    agentrun.with_options("--strict").sh("echo ran").assert_ok("ran\n")


def test_doctor_agrees_with_a_run(host, agentrun):
    enforced = agentrun.run("true").enforced
    del enforced["workspace"]
    report = doctor(host, *HOST_OPTIONS)
    assert report.exit == 0 and report.ok is True
    assert {name: report.controls[name]["enforced_by"] for name in enforced} == enforced
    if not HAS_CGROUPS:
        assert "--cgroup" in report.controls["memory"]["fix"]
    assert "agentrun runs here" in host.sh("agentrun doctor")


def test_the_apparmor_profile_names_this_binary(host):
    profile = host.agentrun("doctor", "--apparmor-profile").printed
    assert f'"{helper("agentrun")}" flags=(unconfined) {{\n  userns,' in profile


@pytest.mark.parametrize(
    "options, code, complaint",
    [
        ("--isolation gvisor", "host", "package runsc"),
        ("--isolation vm", "host", "package qemu-system-x86"),
        ("--isolation vm --host-port 80", "usage", "cannot honour --host-port"),
        ("--isolation gvisor --kernel k", "usage", "cannot honour --kernel"),
        ("--isolation vm --allow-net [2001:db8::1]", "usage", "an IPv6 address"),
        ("--accel tcg", "usage", "cannot honour --accel"),
        ("--locked --isolation namespace", "locked", "--isolation"),
        ("--rootfs /", "usage", "--rootfs host"),
        ("--rootfs /usr --tool sh", "usage", "--tool"),
    ],
)
def test_a_back_end_names_what_it_lacks_and_never_steps_down(host, options, code, complaint):
    host.env["PATH"] = "/nowhere"
    run = host.agentrun(*options.split(), "--", "/bin/echo", "ran")
    assert_refused(run)
    assert run.error_code == code and complaint in run.complained


def test_gvisor_says_that_it_needs_more_descriptors(host):
    words = (helper("agentrun"), "--isolation", "gvisor", "--", "true")
    assert "ulimit -n" in host.command("prlimit", "--nofile=256", *words).complained


def test_doctor_names_an_absent_back_end(host):
    host.env["PATH"] = "/nowhere"
    backends = doctor(host).isolation
    assert (backends["namespace"]["state"], backends["gvisor"]["state"]) == ("ok", "absent")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a private root a /nix")
def test_programs_in_the_nix_store_run(host):
    script = """
        mkdir root; mount -t tmpfs tmpfs root; cd root
        mkdir -p tmp etc old nix/store/a-sw/bin nix/store/b-lib run/current-system
        for each in /usr /proc /dev /sys $AGENTRUN_TEST_BIN; do
            mkdir -p .$each; mount --rbind $each .$each
        done
        cp -P /bin /lib /lib64 . 2>/dev/null || :
        printf '#!/bin/sh\\ncat /nix/store/b-lib/data' >nix/store/a-sw/bin/tool
        chmod +x nix/store/a-sw/bin/tool; echo ran >nix/store/b-lib/data
        ln -s /nix/store/a-sw run/current-system/sw
        pivot_root . old; umount -l /old
        PATH=/run/current-system/sw/bin:$PATH agentrun -f raw -- tool
        agentrun -f raw -- sh -c 'ls /nix 2>&- || echo absent'
        touch /etc/NIXOS; agentrun --locked -f raw -- sh -c tool
    """
    assert host.command("unshare", "-m", "bash", "-ec", script).printed == "ran\nabsent\nran\n"


@pytest.mark.parametrize("as_old", ["", "strace -o /dev/null -e inject=fgetxattr:error=EOPNOTSUPP"])
def test_the_folders_of_a_rootfs_can_be_removed_and_moved(host, as_old):
    host.sh(r"""
        mkdir -p r/etc r/old/sub r/moved; echo a | tee r/old/sub/f r/moved/f
        ln -s absent r/etc/passwd
        tools='/bin/sh /bin/rm /bin/mv /bin/mkdir'
        cp -L --parents $tools $(ldd $tools | grep -o '/\S*\.so\S*' | sort -u) r
    """)
    script = """rm -r /old; mv /moved /new; mkdir /old; echo /old/* /new/*
        read a </etc/passwd; echo $a"""
    run = host.try_sh(f"{as_old} agentrun --rootfs ./r -- sh -ec '{script}'")
    assert run.stdout.startswith("/old/* /new/f\nroot:"), run
    assert not as_old or run.audit["mounts"][0]["method"] == "copy"


@pytest.mark.skipif(os.geteuid() != 0, reason="it is about root in a container")
def test_root_without_the_right_to_trace_can_make_a_second_sandbox(host):
    report = doctor(host, under=("setpriv", "--bounding-set", "-sys_ptrace"))
    assert report.isolation["namespace"]["state"] == "ok"
