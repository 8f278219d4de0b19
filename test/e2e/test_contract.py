"""What every sandbox promises: it is isolated, capped and ephemeral, and its result is true.

`sandbox` runs a test once for each back end and mode. `one_shot` runs it once for each back end,
and is for what only the command line has, such as live streams.
"""

import base64
import ctypes
import json
import os
import signal
import socket
from pathlib import Path

import processes
import pytest
from host import HAS_CGROUPS, IS_EMULATED, SHORT_TIMEOUT, helper, setting
from network import egress, world
from runs import wait_for
from sandbox import CONTAINERS, MACHINES, OWN_KERNELS, backend_options

__all__ = ["world"]

LIBC = ctypes.CDLL(None, use_errno=True)

shares_the_kernel = pytest.mark.backends(
    "namespace", *CONTAINERS, reason="it looks at the host's kernel, and this guest has another"
)
has_one_init = pytest.mark.backends(
    "namespace", reason="it looks at the program's init as the sandbox's, and a runtime adds one"
)
measures_the_program = pytest.mark.backends(
    "namespace", reason="a runtime's own memory, tasks and CPU time blur so exact a measure"
)
needs_speed = pytest.mark.backends(
    "namespace", "gvisor", *CONTAINERS, reason="large runtimes are too slow in an emulated machine"
)


# Streams and endings


def test_streams_pass_whole_and_an_exit_code_is_no_signal(sandbox):
    host = sandbox.host
    host.sh("seq 50000 >in")
    script = "head -c 200000 | cksum >/dev/stdout; printf '\\377' >&2; exit 137"
    run = sandbox.sh(script, stdin=(host.ws / "in").read_bytes())
    assert run.stdout == host.sh("head -c 200000 in | cksum")
    assert (run.status, run.exit_code, run.exit) == ("failed", 137, sandbox.exit_for(137))
    assert run.output["stderr"]["lossy"]


def test_input_that_was_not_read_is_left(one_shot):
    one_shot.host.sh("seq 50000 >in")
    run = one_shot.in_shell('{ "$@"; wc -c >rest; } <in').sh("head -c 200000 | wc -c")
    run.assert_ok("200000\n")
    assert one_shot.host.sh("cat rest") == "88894\n"


def test_a_pipe_that_was_not_read_is_left_after_a_signal(one_shot):
    run = one_shot.in_shell('echo left | { "$@" || :; cat >rest; }').sh("kill -SEGV $$")
    assert run.status == "signaled"
    assert one_shot.host.sh("cat rest") == "left\n"


def test_a_signal_is_named_and_those_to_init_do_nothing(sandbox):
    run = sandbox.run("sh", "-c", "kill 1; kill -ABRT 1; kill -SEGV $$")
    assert (run.status, run.signal) == ("signaled", "SIGSEGV")


def test_a_missing_command_is_not_found(sandbox):
    if sandbox.mode.is_forked:
        pytest.skip("a command is never forked")
    run = sandbox.run("no-such-command")
    assert (run.status, run.exit) == ("exec_failed", sandbox.exit_for(127))


def test_a_compiler_and_then_its_program_run_under_the_policys_filter(sandbox):
    language = {"file": "a", "compile": ["install", "{file}", "{program}"], "run": ["{program}"]}
    policy = {"languages": {"c": language}, "syscalls": {"deny": ["mkdir", "mkdirat"]}}
    path = sandbox.host.write("policy.json", json.dumps(policy))
    code = "#!/bin/sh\nmkdir d 2>&1 | grep -o permitted"
    run = sandbox.with_options("-p", path).run(language="c", code=code)
    run.assert_ok("permitted\n")
    assert run.phase == "run"


def test_a_reader_that_leaves_ends_the_program(one_shot):
    raw = one_shot.with_options("-f", "raw", "--result", "result")
    assert raw.in_shell('"$@" | head -n1').run("yes").printed == "y\n"
    assert one_shot.host.result("result").signal == "SIGPIPE"


def test_a_timeout_keeps_the_output_and_the_files_and_leaves_nothing(sandbox, marker):
    is_slow = sandbox.backend in MACHINES or IS_EMULATED
    hurried = sandbox.with_options("-t", "8s" if is_slow else "2s")
    run = hurried.sh(f"echo before; echo 1 >f; sleep {marker} & wait")
    assert (run.status, run.stdout) == ("timeout", "before\n")
    assert run.changes == ["added file f"]
    assert not marker.processes()


def test_a_killed_agentrun_leaves_no_process(one_shot):
    process = one_shot.with_options("-f", "raw").start("sh", "-c", "echo on; sleep 99")
    assert process.stdout.readline() == "on\n"
    below = processes.descendants(process.pid)
    assert len(below) >= 2
    process.kill()
    wait_for(lambda: not any(map(processes.is_running, below)), "all to end", seconds=10)


# Files


FILE_WORK = """
cat d/a in {ro}/c >all; cat .env; echo >{ro}/c
mv d e; rm old; ln -s /etc/passwd l; mkdir -p .git/hooks; echo >.git/hooks/h
"""


def test_files_go_in_and_come_out(sandbox):
    host = sandbox.host
    host.sh("mkdir -p w/d ro; echo 1 >w/d/a; echo x >w/old; echo secret >w/.env")
    host.sh("echo 2 >in; echo 3 >ro/c")
    granted = sandbox.with_options("-w", "w", "--in", "in", "--ro", "ro", "--apply")
    run = granted.run("sh", "-c", FILE_WORK.format(ro=host.ws / "ro"))
    assert run.changes == [
        "added file .git/hooks/h (dot_path)",
        "added file all",
        "deleted file d/a",
        "added file e/a",
        "added symlink l (link)",
        "deleted file old",
    ]
    assert "secret" not in run.stdout
    assert host.sh("cat w/all ro/c w/.env").split() == ["1", "2", "3", "3", "secret"]
    assert host.sh("ls w").split() == ["all", "e"]


def test_files_are_copied_out_beside_an_apply(one_shot):
    one_shot.host.sh("mkdir w; echo 1 >w/a")
    granted = one_shot.with_options("-w", "w", "--apply", "--out", "out")
    granted.run("cp", "a", "b").assert_ok()
    assert one_shot.host.sh("cat w/b out/b") == "1\n1\n"


def test_no_new_file_is_from_the_future(sandbox):
    run = sandbox.sh("echo x >f; then=$(date -r f +%s%N); echo $(($(date +%s%N) >= then))")
    run.assert_ok("1\n")


@pytest.mark.slow
def test_a_request_is_served_on_an_image(sandbox):
    if sandbox.mode.is_forked:
        pytest.skip("this image has no Python; test_fork.py has one that does")
    host = sandbox.host
    host.sh(f"python3 {helper('archives.py')} /canary 0; agentrun image import i oci")
    code = "read a </etc/own; read b <f; read c; echo $a $b $c"
    if sandbox.mode.exits_as_program:
        on_image, files = sandbox.with_options("--in", host.write("f", "2\n")), {}
    else:
        on_image, files = sandbox, {"files": {"f": "2\n"}}
    run = on_image.with_options("--rootfs", "i").sh(code, stdin=b"3\n", **files)
    run.assert_ok("image 2 3\n")


@needs_speed
@pytest.mark.skipif(
    not setting("WASM"), reason="it needs a WebAssembly runtime; ./dev test --hosts has one"
)
def test_webassembly_gets_only_the_working_directory(one_shot):
    host = one_shot.host
    host.write("in", "given\n")
    host.env["PATH"] += ":" + setting("WASM")
    options = " ".join(backend_options(one_shot.backend))
    module = helper("wasi.wasm")
    run = host.try_sh(f"echo typed | agentrun {options} -t 2m --in in -e X=set {module} --word")
    assert (run.exit, run.stdout) == (3, "--word set typed given closed\n"), run
    assert run.changes == ["added file out"]
    assert run.audit["code"]["language"] == "wasm"


ON_FILES = """
mkdir -p d/e; echo one >d/e/f; ln d/e/f hard; mv d moved; echo two >>hard; cat moved/e/f
exec 3<>gone; rm gone; echo kept >&3; stat -L -c '%h %s' /proc/self/fd/3; cat /proc/self/fd/3
chmod 0 hard; cat hard 2>/dev/null || echo shut; chmod 755 hard; truncate -s 3 hard
touch -d @86400 hard; stat -c '%a %s %Y' moved/e/f; mkfifo p; echo piped >p & cat p; rm p
exec 4>>a; ln a b; exec 5>>b; echo 1 >&4; echo 2 >&5; echo 3 >&4; xargs <b
flock 4; flock -n 5 || echo locked
mkfifo p; exec 6<>p; rm p; echo token | cat >&6; head -n1 <&6
exec 7>once; rm once; echo again >&7; cat /dev/fd/7
ln -s hard l; rm l; ln -s dangles l; readlink l
cd moved; touch $(seq -f %0250g 20); ls | wc -l; rm -r *
"""


@pytest.mark.backends(
    "namespace", "firecracker", *CONTAINERS, reason="9p and an old gVisor each lack some of this"
)
def test_files_behave_as_on_a_local_disk(sandbox):
    seen = "one,two,0 5,kept,shut,755 3 86400,piped,1 2 3,locked,token,again,dangles,21,"
    sandbox.sh(ON_FILES).assert_ok(seen.replace(",", "\n"))


# The record


REFUSED_WORK = """
for i in 1 2 3; do unshare -U true; done 2>&1 | grep -c 'not permitted'
(: </dev/tcp/203.0.113.10/7) 2>&1 | grep -m1 -o refused; echo x >/dev/udp/203.0.113.10/9
getent hosts a.test
"""
REFUSALS = [
    {"kind": "syscall", "what": "unshare", "count": 3},
    {"kind": "network", "what": "203.0.113.10:7", "count": 1},
    {"kind": "network", "what": "203.0.113.10:9", "count": 1},
    {"kind": "network", "what": "a.test", "count": 1},
]


@pytest.mark.needs_listener
def test_refused_calls_and_connections_are_recorded_and_who_saw_them(sandbox):
    run = sandbox.run(language="bash", code=REFUSED_WORK + ":")
    run.assert_ok("3\nrefused\n")
    assert run.json["denied"] == REFUSALS
    assert "refused unshare" in run.all_hints and "--allow-net" in run.all_hints
    guests = {"exit", "pids", "syscalls", "network"} if sandbox.backend in OWN_KERNELS else set()
    guests |= {"memory", "disk"} if sandbox.backend in MACHINES else set()
    guests |= {"cpu_time"} if guests and (sandbox.mode.is_session or not HAS_CGROUPS) else set()
    observers = run.audit["observed_by"]
    assert observers == {fact: "guest" if fact in guests else "host" for fact in observers}
    assert (run.audit["runtime"] is None) == (sandbox.backend == "namespace")


@pytest.mark.needs_listener
def test_the_record_outlasts_a_timeout(sandbox):
    timeout = "60s" if IS_EMULATED else "10s" if sandbox.backend in MACHINES else "3s"
    capped = sandbox.with_options("--pids", "4", "-t", timeout)
    fill = "sh -c 'for i in 1 2 3 4; do sleep 99 & done'; sleep 99"
    run = capped.run(language="bash", code=REFUSED_WORK + fill)
    assert (run.status, run.json["denied"]) == ("timeout", REFUSALS)
    assert "pids" in run.limits_hit and "--pids" in run.all_hints


# Isolation


LOOK_FOR_THE_HOST = """
cat {canary} /guest{canary} /proc/*/environ /proc/*/root{canary}
id -u; grep CapEff /proc/self/status; echo >/usr/x || echo sealed
(: </proc/1/mem) && echo reached
for to in 203.0.113.10/7 127.0.0.1/8080; do (: </dev/tcp/$to) && echo reached; done
"""


@pytest.mark.slow
def test_nothing_of_the_host_is_there(sandbox, world):
    canary = world.write("canary", "canary-in-a-file")
    world.env["CANARY"] = "canary-in-a-variable"
    run = sandbox.on(world).run(language="bash", code=LOOK_FOR_THE_HOST.format(canary=canary))
    assert "canary-in" not in run.printed
    assert "reached\n" not in run.stdout + run.stderr
    assert "1000\nCapEff:\t0000000000000000\nsealed\n" in run.stdout
    assert (run.enforced["kernel"] == "host") == (sandbox.backend not in OWN_KERNELS)
    assert not world.log()
    world.sh(": </dev/tcp/203.0.113.10/7; : </dev/tcp/127.0.0.1/8080")


@pytest.mark.slow
def test_a_grant_opens_that_host_alone(sandbox, world):
    granted = sandbox.on(world).with_options("--allow-net", "a.test:25")
    # With -t, bash polls first. Under Debian 12's runsc, a read that has to wait fails.
    script = "read -t 60 line </dev/tcp/a.test/25; echo $line; : </dev/tcp/b.test/25"
    run = granted.run("bash", "-c", script)
    assert run.stdout.startswith("220 hello"), run
    assert egress(run) == ["+a.test:25", "-b.test not_granted"]


def test_host_files_need_a_grant(sandbox):
    canary = sandbox.host.write("canary", "secret\n")
    guarded = sandbox.run("cat", canary)
    assert guarded.status == "failed" and "No such file" in guarded.stderr
    sandbox.with_options("--ro", canary).run("cat", canary).assert_ok("secret\n")


def test_the_old_root_is_gone(sandbox):
    canary = sandbox.host.write("canary", "canary\n")
    look = f"cat /..{canary} /proc/self/root/..{canary} 2>/dev/null | grep -c canary"
    sandbox.sh(f"{look}; awk '$5 == \"/\"' /proc/self/mountinfo | wc -l").assert_ok("0\n1\n")
    assert sandbox.host.sh(look) == "2\n"


def test_etc_has_nothing_of_the_hosts_own(sandbox):
    private = "/etc/shadow /etc/ssl/private /root /etc/fstab /etc/subuid /home/*"
    look = f"for f in {private}; do [ ! -e $f ] || echo $f; done"
    run = sandbox.sh(f"cut -d: -f1 /etc/passwd; {look}")
    run.assert_ok("root\nsandbox\nnobody\n/home/sandbox\n")


@shares_the_kernel
def test_dev_has_only_what_is_listed(sandbox):
    link = "-I core" if sandbox.backend == "crun" else ""  # It adds one to /proc/kcore.
    run = sandbox.sh(f"ls {link} /dev | xargs")
    run.assert_ok("fd full null ptmx pts random shm stderr stdin stdout tty urandom zero\n")


@shares_the_kernel
def test_private_parts_of_usr_are_hidden(sandbox):
    wrapper, look = ("pretend", "mounts_in_usr"), ("sh", "-c", "cat /usr/local/*/canary")
    sandbox.under(*wrapper).run(*look).assert_ok("shown\n")
    assert sandbox.host.command(*wrapper, *look).printed == "private\nshown\nprivate\n"


@shares_the_kernel
def test_the_base_is_read_only_even_where_the_caller_owns_it(sandbox):
    wrapper, write = ("pretend", "mounts_in_usr"), ("sh", "-c", "echo x >/usr/local/share/canary")
    guarded = sandbox.under(*wrapper).run(*write)
    assert "Read-only file system" in guarded.stderr
    assert guarded.enforced["base"] == "bind"
    assert sandbox.host.command(*wrapper, *write).exit == 0


@shares_the_kernel
def test_only_the_scratch_space_is_writable(sandbox):
    run = sandbox.sh("""
        awk '$6 ~ /^rw/ && $5 !~ "^/(proc|sys)" { print $5 }' /proc/self/mountinfo | sort | xargs
        grep -c -v nosuid /proc/self/mountinfo
        (echo >/proc/meminfo) 2>&1 | grep -c Read-only""")
    run.assert_ok("/ /dev/pts /dev/shm /home/sandbox /sandbox /tmp /var/tmp\n0\n1\n")


def test_writes_end_with_the_run(sandbox, marker):
    places = "/ /etc/ /tmp/ /var/tmp/ /dev/shm/ ~/ ./"
    look = f"for d in {places}; do test -e ${{d}}agentrun-{marker} && printf x; done; echo"
    write = f"for d in {places}; do : >${{d}}agentrun-{marker}; done"
    sandbox.sh(f"{write}; {look}").assert_ok("xxxxxxx\n")
    sandbox.sh(look).assert_ok("\n")
    assert sandbox.host.sh(look) == "\n"


def test_variables_are_not_inherited(sandbox):
    sandbox.host.env["CANARY"] = "secret-value"
    search = """cat /proc/[0-9]*/environ /proc/1/environ 2>/dev/null |
        tr '\\0' '\\n' | grep CANARY | sort -u"""
    sandbox.sh(search).assert_ok("")
    sandbox.with_options("-e", "CANARY").sh(search).assert_ok("CANARY=secret-value\n")


needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can read init's memory")


def assert_only_the_supervisor_holds(sandbox, marker, *texts):
    """The supervisor is the control: init is a fork of it."""
    process = sandbox.start("sleep", marker)
    init = processes.parent(marker.wait_for_sleeper())
    for text in texts:
        assert processes.memory_holds(processes.parent(init), text.encode()), text
        assert not processes.memory_holds(init, text.encode()), text
    process.terminate()
    sandbox.finish(process)


@needs_root
@has_one_init
def test_init_holds_none_of_the_callers_variables(sandbox, marker):
    sandbox.host.env["CANARY_NAME"] = "canary-value"
    assert_only_the_supervisor_holds(sandbox, marker, "CANARY_NAME", "canary-value")


@needs_root
@has_one_init
@pytest.mark.slow
def test_init_holds_no_secret_and_no_proxy_password(sandbox, world, marker):
    # Long enough that free() and a later, smaller allocation leave the end of a copy intact.
    login = f"user:{'x' * 200}canary-password"
    world.env.update(TOKEN="x" * 200 + "canary-token", HTTPS_PROXY=f"http://{login}@a.test:3128")
    granted = sandbox.on(world).with_options("--allow-net", "a.test", "--secret", "TOKEN@a.test")
    encoded = base64.b64encode(login.encode()).decode()[-24:]
    assert_only_the_supervisor_holds(granted, marker, "canary-token", "canary-password", encoded)


def test_descriptors_are_not_inherited(sandbox):
    sandbox.host.write("canary", "secret\n")
    leaky = '"$@" <canary 7<canary'
    script = r"find /proc/$$/fd/ -type l -printf '%f\n'; readlink /proc/$$/fd/0 | cut -c1-4"
    look = ("sh", "-c", script)
    sandbox.in_shell(leaky).run(*look).assert_ok("0\n1\n2\npipe\n")
    control = sandbox.host.command("bash", "-c", leaky, "bash", *look)
    assert control.printed == f"0\n1\n2\n7\n{str(sandbox.host.ws)[:4]}\n"


@shares_the_kernel
def test_nothing_is_learned_from_init(sandbox):
    run = sandbox.with_options("-p", "debug").sh("""
        for f in cmdline environ mem maps status fd/3 root/ cwd/ exe; do
            test -r /proc/1/$f && echo $f
        done
        set -- /proc/[0-9]*; echo $# $PPID""")
    run.assert_ok("1 1\n")


def test_init_cannot_be_traced(sandbox):
    debug = sandbox.with_options("-p", "debug")
    debug.probe("trace_init").assert_ok("EPERM\n")
    debug.probe("trace_child").assert_ok("done\n")


@shares_the_kernel
def test_the_kernels_command_line_is_hidden(sandbox):
    sandbox.sh("wc -c </proc/cmdline").assert_ok("0\n")
    assert Path("/proc/cmdline").read_text()


def test_host_processes_are_out_of_reach(sandbox):
    script = f"kill -0 {os.getpid()}"
    assert "No such process" in sandbox.sh(script).stderr
    sandbox.host.sh(script)


@shares_the_kernel
def test_every_namespace_is_new(sandbox):
    kinds = ["user", "mnt", "pid", "net", "ipc", "uts", "cgroup"]
    links = [f"/proc/self/ns/{kind}" for kind in kinds]
    inside = sandbox.run("readlink", *links).stdout.split()
    assert [name.partition(":[")[0] for name in inside] == kinds
    assert not set(inside) & set(map(os.readlink, links))


@shares_the_kernel
def test_no_cgroup_path_shows(sandbox):
    sandbox.sh("cut -d: -f3 /proc/self/cgroup | sort -u").assert_ok("/\n")


def test_the_host_name_does_not_show(sandbox):
    sandbox.run("uname", "-n").assert_ok("sandbox\n")


def assert_unprivileged(pid):
    status = processes.status(pid)
    assert "0" not in status["Uid"].split() + status["Gid"].split()
    assert {status[f"Cap{name}"] for name in ("Inh", "Prm", "Eff", "Bnd", "Amb")} == {"0" * 16}
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert os.getsid(pid) != os.getsid(0)
    if os.geteuid() == 0:
        assert status["Groups"] == ""


@shares_the_kernel
def test_the_program_and_init_have_no_privilege_as_the_host_sees_them(sandbox, marker):
    caller = sandbox.under("setpriv", "--groups=0,4" if os.geteuid() == 0 else "--nnp")
    process = caller.start("sleep", marker)
    program = marker.wait_for_sleeper()
    assert_unprivileged(program)
    assert_unprivileged(processes.parent(program))
    process.send_signal(signal.SIGTERM)
    caller.finish(process)
    assert processes.status("self")["CapBnd"] != "0" * 16


def test_the_program_is_not_root_inside(sandbox):
    sandbox.sh("id -un; id -u").assert_ok("sandbox\n1000\n")


@shares_the_kernel
def test_the_program_can_gain_no_privilege(sandbox):
    run = sandbox.sh("""
        grep NoNewPrivs /proc/self/status
        (echo 1 >/proc/sys/user/max_user_namespaces) 2>/dev/null
        cat /proc/sys/user/max_user_namespaces""")
    run.assert_ok("NoNewPrivs:\t1\n0\n")


@shares_the_kernel
def test_system_v_memory_of_the_host_is_absent(sandbox):
    ipc_private = ipc_rmid = 0
    segment = LIBC.shmget(ipc_private, 4096, 0o666)
    assert segment >= 0
    script = f"awk '$2 == {segment}' /proc/sysvipc/shm | wc -l"
    try:
        sandbox.sh(script).assert_ok("0\n")
        assert sandbox.host.sh(script) == "1\n"
    finally:
        LIBC.shmctl(segment, ipc_rmid, None)


def test_file_locks_on_the_base_are_private(sandbox):
    # The outer lock is shared, so that these tests can run side by side.
    hold = ("flock", "--shared", "/usr/bin/flock")
    take = ("flock", "-n", "/usr/bin/flock", "echo", "got")
    guarded = sandbox.under(*hold).run(*take)
    if guarded.enforced["base"] == "bind":
        pytest.skip("this host's /usr has mounts beneath it")
    guarded.assert_ok("got\n")
    control = sandbox.host.command(*hold, *take)
    assert (control.exit, control.printed) == (1, "")


def assert_unreachable(sandbox, server, probe, answer):
    server.listen()
    server.setblocking(False)
    sandbox.probe(*probe).assert_ok(answer)
    with pytest.raises(BlockingIOError):
        server.accept()
    assert sandbox.host.command("probe", *probe).printed == "done\n"
    server.accept()[0].close()


def test_the_hosts_loopback_is_unreachable(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as server:
        probe = ("dial_port", server.getsockname()[1])
        assert_unreachable(sandbox, server, probe, "ECONNREFUSED\n")


def test_the_hosts_named_unix_sockets_are_unreachable(sandbox):
    path = str(sandbox.host.top / "s")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path)
        assert_unreachable(sandbox, server, ("dial_unix", path), "ENOENT\n")


def test_the_hosts_abstract_unix_sockets_are_unreachable(sandbox, marker):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(f"\0{marker}".ljust(108, "\0"))  # The probe passes a whole sockaddr_un.
        assert_unreachable(sandbox, server, ("dial_unix", f"@{marker}"), "ECONNREFUSED\n")


@shares_the_kernel
def test_loopback_is_up_and_the_main_table_has_no_route(sandbox):
    run = sandbox.sh("""
        tail -n +2 /proc/net/route | wc -l
        grep -q 127.0.0.1 /proc/net/fib_trie && echo up""")
    run.assert_ok("0\nup\n")


def leak_a_folder(sandbox, marker):
    """Plays a bug that hands the program a descriptor of a host folder."""
    process = sandbox.start_program("probe", "open_through_leak", marker)
    folder = os.open(sandbox.host.ws, os.O_RDONLY)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        sender.connect(f"/proc/{marker.wait_for_sleeper()}/root/tmp/leak")
        socket.send_fds(sender, [b"x"], [folder])
    os.close(folder)
    return sandbox.finish(process)


def landlock_version():
    landlock_create_ruleset, ask_for_version = 444, 1
    return LIBC.syscall(landlock_create_ruleset, None, 0, ask_for_version)


@shares_the_kernel
def test_landlock_stops_what_gets_past_the_mounts(sandbox, marker):
    sandbox.host.write("canary", "secret\n")
    control = leak_a_folder(sandbox.under("pretend", "no_landlock"), marker)
    control.assert_ok("done\n")
    assert control.enforced["landlock"] is None
    if landlock_version() < 2:
        pytest.skip("this kernel has no Landlock of version 2 or later")
    guarded = leak_a_folder(sandbox.under("pretend", "no_clone3"), marker)
    guarded.assert_ok("EACCES\n")
    assert "landlock-v" in guarded.enforced["landlock"]


# Caps


@shares_the_kernel
def test_the_record_names_what_this_host_should_use(sandbox):
    enforced = sandbox.run("true").enforced
    assert enforced["memory"] == enforced["cpu"] == setting("MEMORY")
    has_cgroup = HAS_CGROUPS and sandbox.backend == "namespace"
    assert enforced["pids"] == (setting("MEMORY") if has_cgroup else "rlimit")
    assert enforced["syscalls"] == setting("SYSCALLS")


def test_memory_is_capped(sandbox):
    fill = "dd bs={} count=9 if=/dev/zero of=/dev/null 2>&1 | grep -c copied"
    run = sandbox.with_options("-m", "64M").sh(f"{fill.format('20M')}; {fill.format('300M')}")
    assert run.status == "memory_limit" and run.stdout.startswith("1\n"), run


@pytest.mark.slow
@needs_speed
def test_memory_that_is_filled_at_once_is_capped(sandbox):
    """gVisor leaves what a large read fills unmapped."""
    code = "import time; x = b'1' * (600 << 20); time.sleep(3)"
    assert sandbox.with_options("-m", "64M").python(code).status == "memory_limit"


def test_cpu_time_is_capped(sandbox):
    run = sandbox.with_options("--cpu-time", "1s", "-t", "2m").sh("while :; do :; done")
    assert run.status == "cpu_limit"


def test_the_disk_is_capped_everywhere(sandbox):
    run = sandbox.with_options("-m", "256M", "--disk", "1M").sh("""
        grep -c '^MemTotal: *262144 ' /proc/meminfo
        for f in f /tmp/f /dev/f /dev/net/f; do
            head -c 3M /dev/zero 2>&- >$f || echo full
        done""")
    if sandbox.mode.is_session:  # Its files are sampled, so it is killed somewhere past the cap.
        assert run.stdout.startswith("1\nfull\n") and ("1\n" + "full\n" * 4).startswith(run.stdout)
    else:
        assert run.stdout == "1\n" + "full\n" * 4
    assert "disk" in run.limits_hit


def test_pids_counts_the_programs_processes_alone(sandbox):
    three = "sleep 9 & sleep 9 & echo three"
    assert "fork" in sandbox.with_options("--pids", "2").sh(three).stderr
    sandbox.with_options("--pids", "3").sh(three).assert_ok("three\n")
    many = sandbox.with_options("--pids", "5").sh("for i in $(seq 8); do sleep 9 & echo $i; done")
    assert many.stdout == "1\n2\n3\n4\n"


def test_disk_leaves_out_set_up_and_the_code(sandbox):
    if sandbox.mode.is_session and sandbox.backend != "namespace":
        pytest.skip("the watchdog sees the full disk before a guest has finished")
    run = sandbox.with_options("--disk", "1M").sh("head -c 2M /dev/zero >f 2>/dev/null; wc -c <f")
    run.assert_ok("1048576\n")
    assert run.usage["disk_bytes"] == (None if sandbox.mode.is_session else 1048576)


def test_inodes_leave_out_set_up_and_the_code(sandbox):
    capped = sandbox.with_options("--inodes", "5")
    if sandbox.mode.is_session:  # Its files are sampled, so it is killed once it is past the cap.
        capped.sh("touch 1 2 3 4 5; sleep .3; echo ?").assert_ok("1 2 3 4 5\n")
        run = capped.sh("touch 1 2 3 4 5 6 7; sleep 20")
        assert (run.signal, run.limits_hit) == ("SIGKILL", ["inodes"])
    else:
        capped.sh("touch 1 2 3 4 5 6 7 2>/dev/null; echo ?").assert_ok("1 2 3 4 5\n")


@measures_the_program
def test_the_cpu_rate_holds(sandbox):
    """An upper bound on CPU time for a given wall time holds on any machine, however busy."""
    rate = 0.2 if HAS_CGROUPS else 1
    capped = sandbox.with_options("--cpus", rate, "-t", SHORT_TIMEOUT)
    run = capped.sh("for i in 1 2 3; do while :; do :; done & done; wait")
    assert run.status == "timeout"
    assert run.usage["cpu_ms"] < 1.25 * rate * run.usage["wall_ms"] + 50


def test_more_cpus_than_the_caller_has_are_reported_as_what_it_has(sandbox):
    run = sandbox.with_options("--cpus", "1000").run("nproc")
    run.assert_ok(sandbox.host.sh("nproc"))
    assert run.audit["limits"]["cpus"] == int(run.stdout)


@pytest.mark.slow
@measures_the_program
def test_page_cache_is_no_reason_to_kill(sandbox):
    run = sandbox.with_options("-m", "64M", "-t", "2m").sh("""
        for f in $(find /usr/lib /usr/bin -size +8M -readable | head -40); do
            dd if=$f iflag=nocache count=0 status=none; cat $f
        done | head -c 200M | cksum | cut -d' ' -f2""")
    assert (run.status, run.stdout, run.limits_hit) == ("ok", "209715200\n", [])


@pytest.mark.slow
@measures_the_program
def test_pages_that_forks_share_count_once(sandbox):
    code = "import os, time\nb = b'x' * (30 << 20)\nfor _ in range(3): os.fork()\ntime.sleep(.3)"
    sandbox.with_options("-m", "96M").python(code).assert_ok()


MAP_A_FILE_AND = """
import mmap, time
f = open('/dev/shm/f', 'w+b')
f.truncate(40 << 20)
maps = [mmap.mmap(fd, 40 << 20) for fd in (f.fileno(), {})]
for m in maps:
    m[::4096] = b'x' * 10240
time.sleep(1)
"""


@pytest.mark.slow
@measures_the_program
def test_files_and_shared_memory_add_up_but_a_mapped_file_counts_once(sandbox):
    capped = sandbox.with_options("-m", "64M")
    assert capped.python(MAP_A_FILE_AND.format("-1")).status == "memory_limit"
    capped.python(MAP_A_FILE_AND.format("f.fileno()")).assert_ok()


def test_a_cap_that_left_no_evidence_still_earns_a_hint(sandbox):
    run = sandbox.with_options("--disk", "1M").run("fallocate", "-l", "2M", "f")
    assert run.limits_hit == []
    assert "--disk" in run.hints[0]


def test_the_callers_soft_limits_stay_outside(sandbox):
    lowered = sandbox.in_shell('ulimit -St 99; ulimit -Sv 900000; exec "$@"')
    lowered.sh("ulimit -t; ulimit -v").assert_ok(sandbox.host.sh("ulimit -Ht; ulimit -Hv"))


def test_the_usual_ways_of_counting_cpus_agree(sandbox):
    run = sandbox.with_options("--cpus", "1").sh("""
        nproc; getconf _NPROCESSORS_ONLN
        grep -c ^processor /proc/cpuinfo; grep -c '^cpu[0-9]' /proc/stat""")
    run.assert_ok("1\n1\n1\n1\n")


def test_the_usual_ways_of_reading_memory_agree(sandbox):
    script = "free -m | awk '/Mem/ { print $2 }'; cat /sys/fs/cgroup/memory.max"
    sandbox.with_options("-m", "100M").sh(script).assert_ok("100\n104857600\n")


JAVA_CHURN = """
class Churn {
    public static void main(String[] arguments) {
        var keep = new byte[16][];
        for (int i = 0; i < 2000; i++) keep[i % 16] = new byte[1 << 20];
        var r = Runtime.getRuntime();
        System.out.println(r.availableProcessors() + " " + (r.maxMemory() < 256 << 20));
    }
}
"""
NODE_CHURN = """
const os = require('os'), keep = [];
for (let i = 0; i < 1000; i++) keep[i % 16] = new Array(1 << 17).fill(i + .5);
const heap = require('v8').getHeapStatistics().heap_size_limit;
console.log(os.cpus().length, os.totalmem() >> 20, heap < 400 << 20);
"""


@pytest.mark.slow
@measures_the_program
@pytest.mark.parametrize(
    "language, code, seen",
    [("java", JAVA_CHURN, "1 true\n"), ("node", NODE_CHURN, "1 256 true\n")],
    ids=["java", "node"],
)
def test_a_runtime_sizes_itself_to_the_caps(sandbox, language, code, seen):
    capped = sandbox.with_options("-m", "256M", "--cpus", "1")
    capped.run(language=language, code=code).assert_ok(seen)
