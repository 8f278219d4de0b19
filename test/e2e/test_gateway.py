"""The relay, its caps, and the gateway's own life."""

import os
import re
import signal

import processes
import pytest
from network import allow, egress, world
from runs import agentrun, background, output, shell_status, wait_for, write
from sleepers import Marker

__all__ = ["world"]
slow = pytest.mark.slow


def tallies(world):
    """How connections to port 9 ended: with a count of bytes, or with "reset"."""
    return wait_for(lambda: re.findall(r"tally (.*)\n", world.log()), "a tally", seconds=60)


def find_gateway(supervisor, program):
    """The supervisor's one child that the program does not descend from."""
    ancestor = program
    while processes.parent(ancestor) != supervisor.pid:
        ancestor = processes.parent(ancestor)
    (gateway,) = set(processes.children(supervisor.pid)) - {ancestor}
    return gateway


@slow
def test_it_relays_every_kind_of_conversation(world):
    run = world.client(r"""
        import hashlib, os
        print(dial('a.test', 25).recv(99))
        data, half = b'\0' + os.urandom(30_000_000), dial('a.test', 9)
        half.sendall(data); half.shutdown(socket.SHUT_WR)
        print(rest(half).decode() == f'{len(data)} {hashlib.sha256(data).hexdigest()}')
        many = [dial('a.test', 7) for _ in range(100)]
        for i, each in enumerate(many): each.sendall(b'%d' % i)
        print([int(each.recv(9)) for each in many] == list(range(100)))
    """, *allow("a.test:25", "a.test:9", "a.test:7"), "--net-rate", "10G")
    assert output(run) == "b'220 hello\\n'\nTrue\nTrue\n"
    assert run.audit["egress"][1]["bytes_sent"] == 30_000_001
    assert run.audit["egress"][2]["count"] == 100


@slow
def test_slow_readers_each_get_their_own_bytes(world):
    run = world.client(r"""
        import concurrent.futures as c, os, threading, time
        def trip(_):
            data, link = b'\0' + os.urandom(12_000_000), dial('a.test', 7)
            send = lambda: (link.sendall(data), link.shutdown(socket.SHUT_WR))
            threading.Thread(target=send).start(); time.sleep(.3)
            return rest(link) == data
        print(all(c.ThreadPoolExecutor(6).map(trip, range(6))))
    """, *allow("a.test:7"), "--net-rate", "10G", "-t", "2m")
    assert output(run) == "True\n"


@slow
def test_what_was_sent_just_before_the_exit_arrives(world):
    script = "head -c 1000000 /dev/zero >/dev/tcp/a.test/9"
    run = agentrun(world, *allow("a.test:9"), "--", "bash", "-c", script)
    assert run.audit["egress"][0]["bytes_sent"] == 1_000_000 and tallies(world) == ["1000000"]


@slow
def test_what_cannot_go_out_by_the_deadline_ends_in_a_reset_and_is_recorded(world):
    """A grant by address sniffs no name, so all that waits is in the program's socket."""
    script = "exec >/dev/tcp/203.0.113.10/9; sleep .3; head -c 50000 /dev/zero"
    options = *allow("203.0.113.10:9"), "--net-rate", "1K", "-t", "3"
    run = agentrun(world, *options, "--", "bash", "-c", script)
    assert egress(run) == ["+203.0.113.10:9 undelivered"] and tallies(world) == ["reset"]


@slow
def test_a_clients_reset_reaches_the_server_as_one(world):
    code = r"link = dial('a.test', 9); link.send(b'half\n'); attempt('a.test', 7); reset(link)"
    assert output(world.client(code, *allow("a.test:9", "a.test:7"))) == "ping\n"
    assert tallies(world) == ["reset"]


@slow
def test_clients_that_have_left_keep_no_place(world):
    world.sh(f"truncate -s 30000000 {world.www}/large")
    caps = "--net-rate", "10G", "--net-max", "100G", "-t", "5m"
    run = world.client(r"""
        for _ in range(300):
            with dial('a.test', 80) as link: link.send(2 * get('/large').encode()); link.recv(9)
        for _ in range(300):
            with dial('a.test', 13) as link: link.send(b'x\n')
            with dial('a.test', 25) as link: link.recv(9)
    """, *allow("a.test", "a.test:13", "a.test:25"), *caps)
    assert output(run) == "" and egress(run) == ["+a.test:80", "+a.test:13", "+a.test:25"]


@slow
def test_a_connection_that_is_dropped_at_once_is_recorded(world):
    run = world.client("""
        for i in range(20): reset(dial(f'n{i}.w.test', 80))
        dial('a.test', 80).send(b'DELE')
    """, *allow("*.w.test"), "--allow-http", "GET a.test/")
    assert len(egress(run)) == 21


@slow
def test_a_closed_port_fails_at_once_and_says_why(world):
    run = world.client("attempt('a.test', 8)", *allow("a.test:8"))
    assert output(run) == "refused\n" and egress(run) == ["+a.test:8 unreachable"]
    assert "Connection refused" in run.hints[0]


@slow
@pytest.mark.parametrize("code", [
    """
    for _ in range(20):
        link = dial('a.test', 9); link.sendall(bytes(25_000)); link.shutdown(socket.SHUT_WR)
        rest(link)
    """,
    "for link in [dial('a.test', 19) for _ in range(5)]: link.makefile('rb').read(100_000)",
], ids=["out", "in"])
def test_the_rate_holds_however_many_connections_share_it(world, code):
    """The least time that a transfer can take shows the cap, and no slow machine can spoil it."""
    run = world.client(code, *allow("a.test:9", "a.test:19"), "--net-rate", "500000")
    assert output(run) == "" and run.usage["wall_ms"] > 900


@slow
def test_net_max_is_exact_and_cuts_everything(world):
    run = world.client(r"""
        idle, size = dial('a.test', 7), 0
        idle.send(b'\0'); idle.recv(1)
        try:
            link = dial('a.test', 19)
            while size < 9e6 and (data := link.recv(65536)): size += len(data)
        except ConnectionError: print(size <= 1 << 20)
        try: idle.recv(1)
        except ConnectionError: attempt('a.test', 7)
    """, *allow("a.test:19", "a.test:7"), "--net-max", "1M")
    assert output(run) == "True\nrefused\n"
    assert run.limits_hit == ["net_max"] and "--net-max" in run.hints[0]
    assert egress(run) == ["+a.test:7", "+a.test:19", "-a.test:7 net_max"]
    assert run.audit["egress"][1]["bytes_received"] == (1 << 20) - 2


@slow
def test_connections_and_names_are_bounded(world):
    run = world.client("""
        held = [dial('a.test', 25) for _ in range(256)]
        for each in held: each.recv(99)
        attempt('a.test', 25)
        for i in range(999): socket.gethostbyname(f'n{i}.test')
        attempt('last.test', 25)
    """, *allow("*.test:25"), "-t", "2m")
    assert output(run) == "refused\nno name\n"
    assert egress(run) == ["+a.test:25", "-a.test:25 too_many", "-last.test too_many"]


@slow
def test_an_old_answer_is_replaced_and_checked_but_a_pin_stays(world):
    world.hurry()
    run = world.client("""
        import time
        for _ in range(2): attempt('rebind.test', 7); attempt('pinned.test', 7); time.sleep(.1)
    """, *allow("*.test:7"), "--resolve", "pinned.test=10.1.1.1")
    assert output(run) == "ping\nping\nrefused\nping\n"
    assert egress(run) == ["+rebind.test:7", "+pinned.test:7", "-rebind.test:7 private_address"]
    assert world.log().count("dns A rebind") == 2 and "pinned" not in world.log()


@slow
def test_names_make_way_and_none_is_resolved_once_the_log_is_full(world):
    world.hurry()
    run = world.client("""
        import time
        for i in range(1000): dial(f'n{i}.test', 25).recv(99)
        time.sleep(.1); attempt('last.test', 25); attempt('n0.test', 25, b'')
    """, *allow("*.test:25"), "-t", "2m")
    assert output(run) == "refused\n220 hello\n" and "last.test" not in world.log()
    assert "1000 destinations" in run.hints[0]


@slow
def test_a_flood_of_refusals_is_counted_and_hides_no_allowed_attempt(world):
    run = world.client("""
        for i in range(1500):
            try: socket.gethostbyname(f'n{i}.b.test')
            except OSError: pass
        attempt('a.test', 7)
    """, *allow("a.test:7"), "-t", "2m")
    assert egress(run)[:2] == ["+a.test:7", "-n0.b.test not_granted"]
    assert run.omitted == {"denied": 500, "egress": 501} and len(run.hints) == 4


@slow
def test_a_burst_of_datagrams_is_counted_whole(world):
    run = world.client("""
        udp = socket.socket(type=socket.SOCK_DGRAM)
        for _ in range(600): udp.sendto(b'x', ('203.0.113.10', 7))
    """)
    assert run.denied[0]["count"] + run.omitted.get("denied", 0) == 600


@slow
def test_a_gibibyte_goes_through_in_little_memory(world):
    marker = Marker()
    world.env["TOKEN"] = "canary-token"
    script = f"head -c 1G /dev/zero | curl -sS -T - https://a.test/upload; sleep {marker}"
    options = *allow("a.test"), "--secret", "TOKEN@a.test", "--ca-file", world.ca_file
    caps = "--net-rate", "10G", "-t", "5m"
    with background(world, "agentrun", *options, *caps, "-l", "sh", "-c", script) as supervisor:
        program = marker.wait_for_sleeper()
        peak_kib = int(processes.status(find_gateway(supervisor, program))["VmHWM"].split()[0])
        os.kill(program, signal.SIGKILL)
        assert world.finish(supervisor).stdout == str(1 << 30)
    assert 0 < peak_kib < 32 << 10


def test_the_gateway_is_confined_and_its_death_takes_the_network_along(world):
    marker = Marker()
    script = f"""
        head -1 </dev/tcp/a.test/25; sleep {marker}
        timeout 5 bash -c ': </dev/tcp/198.19.0.1/25' || echo gone
    """
    words = "agentrun", *allow("a.test:25"), "-t", "2m", "-l", "bash", "-c", script
    with background(world, *words) as supervisor:
        program = marker.wait_for_sleeper()
        gateway = find_gateway(supervisor, program)
        status = processes.status(gateway)
        assert "0" not in status["Uid"].split() and int(status["CapEff"], 16) == 0
        inherited = int(processes.status(supervisor.pid)["Seccomp_filters"])
        assert int(status["Seccomp_filters"]) == inherited + 1
        os.kill(gateway, signal.SIGKILL)
        wait_for(lambda: not processes.is_running(gateway), "the gateway to die")
        os.kill(program, signal.SIGKILL)
        run = world.finish(supervisor)
    assert run.exit == 125 and run.stdout == "220 hello\ngone\n", run
    assert "gateway died of signal 9" in run.error["message"]
    assert run.audit["egress"][0]["bytes_received"] == 10


@slow
@pytest.mark.parametrize("fatal", [signal.SIGKILL, signal.SIGTERM])
def test_the_gateway_and_a_mint_command_die_with_the_run(world, fatal):
    marker = Marker()
    options = *allow("a.test"), "--ca-file", world.ca_file
    mint = "--secret-cmd", f"T@a.test=sleep {marker} & wait"
    program = "-l", "sh", "-c", "curl -u $T: https://a.test"
    with background(world, "agentrun", *options, *mint, *program) as supervisor:
        marker.wait_for_sleeper()
        supervisor.send_signal(fatal)
        supervisor.wait()
        marker.wait_until_gone()
        assert shell_status(world.finish(supervisor)) == 128 + fatal


@slow
def test_openssl_is_loaded_only_to_end_tls(world):
    write(world.ws, {"libssl.so.3": "no library"})
    relayed = world.try_sh("LD_LIBRARY_PATH=. agentrun --allow-net a.test -- echo ran")
    assert output(relayed) == "ran\n"
    ended = world.try_sh("LD_LIBRARY_PATH=. agentrun --allow-http 'GET a.test/*' -- echo ran")
    assert ended.exit == 125 and ended.stdout == ""
    assert "install libssl.so.3" in ended.error["hint"]
