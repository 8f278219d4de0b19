"""What is particular to one wall, and what is refused before any is built."""

import json
import os
import shutil
from pathlib import Path

import processes
import pytest
from host import IS_EMULATED, helper
from runs import output
from sandbox import CONTAINERS, OWN_KERNELS

under_firecracker = pytest.mark.backends("firecracker", reason="it is about Firecracker")
under_gvisor = pytest.mark.backends("gvisor", reason="it is about gVisor's tracer")


def problems(host, wall, *options):
    """What doctor finds missing, with no runtime on the PATH."""
    host.env["PATH"] = "/nowhere"
    report = host.command(helper("agentrun"), "doctor", "--json", *options).isolation[wall]
    assert report["state"] == "absent"
    return [(problem["cause"], problem["fix"]) for problem in report["problems"]]


@pytest.mark.parametrize(
    "wall, command",
    [
        ("gvisor", "apt install runsc"),
        ("vm", "apt install qemu-system-x86"),
        ("firecracker", "install firecracker-v"),
        ("oci", "apt install crun"),
        ("wasm", "cargo install --locked wasmtime-cli"),
    ],
)
def test_doctor_gives_the_command_that_gets_a_runtime(host, wall, command):
    if wall == "wasm" and (shutil.which("wasmtime") or shutil.which("wasmer")):
        pytest.skip("the system itself has a WebAssembly runtime")
    assert command in problems(host, wall)[0][1]


@pytest.mark.parametrize(
    "wall, signs, missing",
    [
        ("vm", "virtio-mmio virtio-ports", "lacks 9pnet_virtio, 9p"),
        ("vm", "virtio-mmio virtio-ports 9pnet_virtio v9fs_inode_cache", None),
        ("firecracker", "virtio-mmio", "lacks vmw_vsock_virtio_transport, fuse"),
        ("firecracker", "virtio-mmio vmw_vsock_virtio_transport fuse_inode", None),
    ],
)
def test_a_kernel_without_a_driver_is_rejected_before_it_boots(host, wall, signs, missing):
    (host.ws / "vmlinux").write_bytes(f"\x7fELF Linux version 0.1 {signs}".encode().ljust(4096))
    causes = [cause for cause, _ in problems(host, wall, "--kernel", "vmlinux")]
    about_it = [cause for cause in causes if "vmlinux" in cause]
    assert [cause[cause.index("lacks") :] for cause in about_it] == ([missing] if missing else [])


@pytest.mark.parametrize("contents", [b"", b"\x7fELF", b"\x7fELF" + bytes(4096), b"x" * 4096])
def test_another_file_is_no_kernel(host, contents):
    (host.ws / "file").write_bytes(contents)
    assert "is no Linux kernel" in str(problems(host, "vm", "--kernel", "file"))


@pytest.mark.parametrize(
    "options, code, complaint",
    [
        ("--runtime crun", "usage", "add --isolation oci"),
        ("--isolation oci --runtime ./absent", "usage", "no program that you may run"),
        ("--isolation oci --runtime /usr", "usage", "no program that you may run"),
        ("--isolation oci --runtime absent", "usage", "not on your PATH"),
        ("--isolation oci --runtime ./kata-runtime", "usage", "inside a Kata container"),
        ("--isolation oci --runtime /bin/false", "host", "false did not start its guest"),
        ("--isolation oci --locked --runtime /bin/false", "locked", "--runtime"),
        ("--isolation firecracker --runtime /bin/true", "host", "not a static program"),
        ("--isolation firecracker --host-port 80", "usage", "cannot honour --host-port"),
    ],
)
def test_a_runtime_that_cannot_serve_is_refused(host, options, code, complaint):
    host.write("kata-runtime", "").chmod(0o755)
    run = host.agentrun(*options.split(), "--", "echo", "ran")
    assert (run.status, run.stdout, run.error_code) == ("error", "", code)
    assert complaint in run.complained


# It takes runsc's command line, and has crun run the container.
IMPOSTOR = """#!/bin/sh
jq '.linux.namespaces = [{type: "pid"}, {type: "mount"}] | del(.hostname)' \
    /config.json >/tmp/config.json
exec crun --root=/tmp/state --cgroup-manager=disabled run --detach --bundle=/tmp sandbox
"""


@pytest.mark.skipif(not shutil.which("crun"), reason="it needs crun")
def test_a_runtimes_name_earns_it_no_stronger_wall(host):
    def run_as(name):
        host.write(name, IMPOSTOR).chmod(0o755)
        return host.agentrun("--isolation", "oci", "--runtime", f"./{name}", "--", "echo", "ran")

    guarded = run_as("runsc")
    assert (guarded.status, guarded.enforced["kernel"]) == ("error", None)
    assert "it is not gVisor" in guarded.complained
    control = run_as("other")
    assert (output(control), control.enforced["kernel"]) == ("ran\n", "host")
    assert control.audit["runtime"] == str(host.ws / "other")


def test_a_relative_runtime_starts_at_the_current_folder_and_is_never_overwritten(host):
    host.sh("mkdir w; touch w/own w/other")
    options = "-w", "w", "--runtime", "w/own"
    assert json.loads(host.agentrun("policy", *options).printed)["runtime"] == f"{host.ws}/w/own"
    if not shutil.which("crun"):
        pytest.skip("it needs crun")
    host.write("w/own", '#!/bin/sh\nexec crun --cgroup-manager=disabled "$@"').chmod(0o755)
    run = host.apply("echo >>own; echo >>other", "--isolation", "oci", *options)
    assert run.changes == ["modified file other", "modified file own (protected)"]


@pytest.mark.backends(*CONTAINERS, reason="it is about what such a runtime needs only to start")
def test_the_program_does_not_get_its_runtimes_memory(one_shot):
    capped = one_shot.with_options("-m", "64M")
    fill = "import time; x = b'1' * ({} << 20); time.sleep(.3)"
    assert capped.python(fill.format(70)).status == "memory_limit"
    capped.python(fill.format(50)).assert_ok()


@under_gvisor
def test_a_call_of_another_abi_is_refused_and_recorded(one_shot):
    run = one_shot.run("perl", "-e", "print syscall 0x40000027")
    assert (output(run), run.denied[0]["what"]) == ("-1", "x32:getpid")


@under_gvisor
def test_zombies_count_toward_the_process_cap(one_shot):
    forks = "for (1..12) {{ defined($p = fork) or last; $p or exit; {} }}"
    capped = one_shot.with_options("--pids", "8")
    assert capped.run("perl", "-e", forks.format("select $x, $x, $x, .05")).limits_hit == ["pids"]
    assert capped.run("perl", "-e", forks.format("wait")).limits_hit == []


UNTRACED_CHILD = """
import ctypes, os
libc, clone, untraced, sigchld = ctypes.CDLL(None), 56, 0x800000, 17
child = libc.syscall(clone, sigchld | {flags}, 0, 0, 0, 0)
if child == 0:
    os._exit(libc.unshare(0x10000000))
print(child > 0 and os.wait()[1] != 0)
"""


@under_gvisor
def test_no_child_escapes_the_record(one_shot):
    guarded = one_shot.python(UNTRACED_CHILD.format(flags="untraced"))
    assert (output(guarded), guarded.denied[0]["what"]) == ("False\n", "clone")
    control = one_shot.python(UNTRACED_CHILD.format(flags=0))
    assert (output(control), control.denied[0]["what"]) == ("True\n", "unshare")


@under_gvisor
def test_a_policy_for_debuggers_refuses_calls_and_says_that_it_records_none(one_shot):
    run = one_shot.with_options("-p", "debug").run("unshare", "-U", "true")
    assert ("not permitted" in run.stderr, run.denied) == (True, [])
    assert "records none" in run.all_hints
    assert (run.enforced["syscalls"], run.audit["observed_by"]["syscalls"]) == ("seccomp", None)


@pytest.mark.backends(*OWN_KERNELS, reason="it is about what a guest reports")
def test_a_flood_of_refusals_is_counted_and_holds_up_no_timeout(one_shot):
    timeout = "40s" if IS_EMULATED else "3s" if one_shot.backend == "gvisor" else "8s"
    run = one_shot.with_options("-t", timeout).run("perl", "-e", "syscall 272, 1 << 28 while 1")
    assert (run.status, run.denied[0]["what"]) == ("timeout", "unshare")
    assert run.denied[0]["count"] > 10


def assert_confined(pid):
    for task in Path(f"/proc/{pid}/task").iterdir():
        status = processes.status(f"{pid}/task/{task.name}")
        assert "0" not in status["Uid"].split() + status["Gid"].split()
        assert {status[f"Cap{name}"] for name in ("Prm", "Eff", "Bnd", "Amb")} == {"0" * 16}
        # KVM adds a thread of its own, which runs no code of the process.
        assert status["Seccomp"] == "2" or status["Name"].startswith("kvm-"), status["Name"]
    assert "agentrun-" in Path(f"/proc/{pid}/cgroup").read_text()
    for kind in ("user", "mnt", "pid", "net", "ipc"):
        assert os.readlink(f"/proc/{pid}/ns/{kind}") != os.readlink(f"/proc/self/ns/{kind}")


@under_firecracker
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can look into the file server")
def test_firecracker_and_its_file_server_are_each_in_a_jail(one_shot):
    one_shot.host.env["CANARY"] = "canary"
    process = one_shot.with_options("-f", "raw").start("sh", "-c", "echo on; sleep 99")
    assert process.stdout.readline() == "on\n"
    below = processes.descendants(process.pid)
    monitor = next(pid for pid in below if processes.status(pid)["Name"] == "firecracker")
    init = processes.parent(monitor)
    (server,) = set(processes.children(init)) - {monitor}
    assert_confined(monitor)
    assert_confined(server)
    jail = Path(f"/proc/{monitor}/root")
    files = ["config.json", "dev", "disk", "firecracker", "initrd", "kernel", "tmp"]
    assert sorted(os.listdir(jail)) == files
    assert Path(f"/proc/{monitor}/environ").read_bytes() == b""
    assert json.loads((jail / "config.json").read_text())["network-interfaces"] == []
    assert {"sandbox", "jail"} & set(os.listdir(f"/proc/{server}/root")) == {"sandbox"}
    assert {"usr", "jail"} <= set(os.listdir(f"/proc/{init}/root"))


@under_firecracker
def test_an_images_system_is_a_block_device_that_is_made_once_and_never_written(one_shot):
    host = one_shot.host
    host.sh(f"python3 {helper('archives.py')} /canary 0; agentrun image import i oci")
    on_image = one_shot.with_options("--rootfs", "i")
    script = """
        test ! -e /bin/new && echo >/bin/new && /opt/bin/hello
        read only </sys/block/vda/ro; echo $only
        while read _ place type _; do [ $place != /bin ] || echo $type; done </proc/mounts"""
    seen = "image image /opt/bin:/bin\n1\noverlay\n"
    on_image.sh(script).assert_ok(seen)
    (disk,) = host.home.glob(".local/share/agentrun/images/i/*.squashfs")
    made = disk.stat()
    on_image.sh(script).assert_ok(seen)
    assert (disk.stat().st_ino, disk.stat().st_mtime_ns) == (made.st_ino, made.st_mtime_ns)
