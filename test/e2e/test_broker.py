"""--secret and --secret-cmd."""

import os
import re
import signal
from pathlib import Path

import processes
import pytest
from network import allow, egress, world
from runs import background, in_shell, output
from sleepers import Marker

__all__ = ["world"]
slow = pytest.mark.slow

SECRET = "canary/Zq7-token-31337"
STARS = "*" * len(SECRET)
CURL = 'curl -sS -H "Authorization: Bearer $TOKEN"'


@pytest.fixture(autouse=True)
def token(world):
    """It ends in a newline, as a token read from a file does."""
    world.env["TOKEN"] = SECRET + "\n"


@pytest.fixture
def granted(world):
    return [*allow("*.test"), "--ca-file", world.ca_file]


@pytest.fixture
def brokered(granted):
    return [*granted, "--secret", "TOKEN@a.test"]


def test_the_secret_reaches_its_host_and_not_the_program(world, brokered):
    world.env["TOKEN"] = SECRET
    run = world.client(r"""
        import os; token = os.environ['TOKEN']; print(token)
        print(ask(dial('a.test', 443, 'a.test'), get('/echo', more=f'Authorization: {token}\r\n')))
    """, *brokered, "-t", "2m")
    assert run.stdout.startswith("agentrun_") and f"Authorization: {STARS}" in run.stdout
    assert f"https a.test GET /echo {SECRET}\n" in world.log() and "Zq7" not in run.printed
    assert run.audit["network"]["secrets"] == [{"name": "TOKEN", "host": "a.test", "minted": False}]


@slow
def test_a_stand_in_dies_with_its_run(world, brokered):
    old = output(in_shell(world, "printf $TOKEN", *brokered))
    second = in_shell(world, f"curl -sS -u u:{old} https://a.test; printf $TOKEN", *brokered)
    assert old not in output(second) and f"GET / u:{old}\n" in world.log()


@slow
def test_no_copy_of_the_secret_is_in_the_sandbox_or_on_a_command_line(world, brokered):
    def has_secret(pid, file):
        return b"Zq7" in Path(f"/proc/{pid}/{file}").read_bytes()

    marker = Marker()
    script = f"""
        {CURL} https://a.test
        cat /proc/*/environ /proc/*/cmdline /etc/agentrun/*.* |
            grep -ac -e Zq[7] -e 'PRIVATE KE[Y]'
        exec sleep {marker}
    """
    with background(world, "agentrun", *brokered, "-l", "sh", "-c", script) as supervisor:
        program = marker.wait_for_sleeper()
        outside = [supervisor.pid, *processes.children(supervisor.pid)]
        assert not any(has_secret(pid, "cmdline") for pid in outside)
        assert has_secret(supervisor.pid, "environ")
        init = processes.parent(program)
        if os.geteuid() == 0:
            assert not has_secret(init, "environ")
        else:
            with pytest.raises(PermissionError):
                has_secret(init, "environ")
        os.kill(program, signal.SIGKILL)
        assert world.finish(supervisor).stdout == "hello\n0\n"


@slow
def test_the_key_beside_a_certificate_stays_outside(world):
    world.sh(f"cat {world.folder}/ca.key {world.ca_file} >both.pem")
    script = "curl -sS https://a.test; grep -rl 'PRIVATE KEY' /etc/agentrun; true"
    assert output(in_shell(world, script, *allow("a.test"), "--ca-file", "both.pem")) == "hello\n"


@slow
def test_heads_and_bodies_are_scrubbed_in_every_framing_and_common_encoding(world, brokered):
    paths = "echo", "drip", "unsized", "forms", "zipped"
    urls = " ".join(f"https://a.test/{path}" for path in paths)
    run = in_shell(world, f"{CURL} -i {urls}; curl -sS -u me:$TOKEN https://a.test/echo", *brokered)
    assert f"X-Seen: Bearer {STARS}\r\n" in run.stdout
    assert "Accept-Encoding: identity" in run.stdout
    assert "*" * 20 + "HTTP/1.0" in run.stdout
    assert f"\r\n\r\nBearer {STARS}***HTTP" in run.stdout
    assert "502 Bad Gateway" in run.stdout
    assert "Basic bWU6***" in run.stdout
    plain_and_base64 = "Zq7", "LXRva2Vu", "10b2tlb", "tdG9rZW"
    assert [form for form in plain_and_base64 if form in run.printed] == []
    assert egress(run) == ["+a.test:443 bad_response"]
    assert f"GET /echo me:{SECRET}\n" in world.log()


@slow
def test_only_the_secrets_hosts_have_their_tls_ended(world, brokered):
    run = in_shell(world, f"""
        {CURL} --location-trusted 'https://a.test/away?https://b.test/second'
        for host in a b; do curl -sv https://$host.test 2>&1 | grep -o 'issuer: CN=[a-z]*'; done
    """, *brokered)
    assert output(run) == "hello\nissuer: CN=agentrun\nissuer: CN=world\n"
    assert "b.test GET /second Bearer agentrun_" in world.log()


@slow
def test_no_other_host_sees_the_secret_even_if_its_tls_is_ended(world, brokered):
    script = f"{CURL} -H 'Host: b.test' https://a.test/fronted; {CURL} https://b.test/ended"
    run = in_shell(world, script, *brokered, "--allow-http", "GET b.test/*")
    assert egress(run) == ["+a.test:443", "+b.test:443", "-b.test:443 wrong_name"]
    assert "fronted" not in world.log() and "b.test GET /ended Bearer agentrun_" in world.log()


@slow
def test_an_unread_body_cannot_take_the_next_requests_secret_elsewhere(world, brokered):
    run = world.client(r"""
        import os
        link, start = dial('a.test', 443, 'a.test'), 'GET /other HTTP/1.1\r\nHost: b.test\r\nX: '
        ask(link, get('/', method='POST', more=f'Content-Length: {len(start)}\r\n') + start)
        try: ask(link, get('/', more=f'Authorization: {os.environ["TOKEN"]}\r\n'))
        except OSError: pass
    """, *brokered)
    assert output(run) == "" and "POST" in world.log() and "b.test" not in world.log()


@slow
def test_a_value_that_the_callers_shell_put_in_the_command_is_refused_unshown(world):
    run = world.try_sh('agentrun --allow-net a.test --secret TOKEN@a.test -- echo "x $TOKEN"')
    assert "single quotes" in run.error["hint"] and "Zq7" not in run.printed + run.complained


@slow
def test_a_secret_is_never_sent_in_clear_text(world, brokered):
    run = in_shell(world, f"{CURL} http://a.test/clear; curl -sS a.test", *brokered)
    assert "TOKEN is never sent in clear text; use https://.\nhello\n" in run.stdout
    assert egress(run) == ["+a.test:80", "-a.test:80 clear_text"] and "/clear" not in world.log()


@slow
def test_a_server_with_an_unknown_root_gets_no_request(world):
    run = in_shell(world, f"{CURL} https://a.test", *allow("a.test"), "--secret", "TOKEN@a.test")
    assert egress(run) == ["+a.test:443 upstream_tls"] and "--ca-file" in run.stdout
    assert "https" not in world.log()


@slow
def test_a_server_with_anothers_certificate_gets_no_request(world, granted):
    run = in_shell(world, f"{CURL} https://c.test", *granted, "--secret", "TOKEN@c.test")
    assert "hostname mismatch" in run.hints[0] and "https" not in world.log()


@slow
def test_a_certificate_is_verified_for_an_address_and_for_a_host_port(world, granted):
    grants = *granted, *allow("203.0.113.10"), "--host-port", "443"
    secrets = "--secret", "TOKEN@203.0.113.10", "--secret", "TOKEN@localhost"
    run = in_shell(world, f"{CURL} https://203.0.113.10 https://localhost", *grants, *secrets)
    assert output(run) == "hello\nhello\n" and world.log().count(SECRET) == 2


@slow
def test_a_client_that_distrusts_the_gateway_gets_a_hint(world, brokered):
    script = "curl -s --cacert /mnt/ca.pem --capath /mnt https://a.test"
    run = in_shell(world, script, *brokered, "--ro", f"{world.ca_file}:/mnt/ca.pem")
    assert egress(run) == ["+a.test:443 client_tls"] and "SSL_CERT_FILE" in run.hints[0]


@slow
@pytest.mark.parametrize("options, frames", [
    ("-e TOKEN=1234567890", "Bearer 12345  67890\ncan"),
    ("--secret TOKEN@a.test", "Bearer *****  *****************\n***"),
], ids=["relayed", "brokered"])
def test_streams_and_websockets_arrive_as_they_are_sent(world, granted, options, frames):
    run = world.client(r"""
        import http.client, os
        link = http.client.HTTPSConnection('a.test'); link.request('GET', '/stream')
        stream = link.getresponse(); print(stream.read(5))
        ask(dial('a.test', 80), get('/next')); print(stream.read())
        link = dial('a.test', 443, 'a.test'); file = link.makefile('rb')
        link.sendall(get('/socket', more='Upgrade: websocket\r\nConnection: Upgrade\r\n'
                         f'Authorization: Bearer {os.environ["TOKEN"]}\r\n').encode())
        while file.readline().strip(): pass
        frame = lambda: file.read(file.read(2)[1]).decode()
        print(frame(), frame(), frame())
        link.sendall(b'\x81\x83\0\0\0\0can'); print(frame())
    """, *granted, *options.split())
    assert output(run) == f"b'first'\nb'second'\n{frames}\n"


@slow
def test_a_secret_is_minted_on_first_use_once_for_each_host(world, granted):
    minted = world.ws / "minted"
    options = *granted, "--secret-cmd", (
        f"TOKEN@*.w.test=echo $AGENTRUN_HOST >>{minted}; echo noise >&2; "
        'echo "$AGENTRUN_TENANT+$AGENTRUN_REQUEST_ID+$AGENTRUN_HOST"'
    )
    assert output(in_shell(world, "curl -sS https://x.w.test", *options)) == "hello\n"
    assert not minted.exists()
    run = in_shell(world, f"""
        {CURL} -Z --no-progress-meter https://x.w.test https://x.w.test https://x.w.test
        {CURL} https://y.w.test/echo
    """, *options, "--tenant", "t$(id)", "--request-id", "r1")
    assert minted.read_text() == "x.w.test\ny.w.test\n"
    assert world.log().count("x.w.test GET / Bearer t$(id)+r1+x.w.test") == 3
    assert "r1+y" not in run.printed and run.complained == ""


@slow
@pytest.mark.parametrize("command, cause", [
    ("echo Yw8-partial; exit 3", "T exited with 3"),
    ("true", "is empty"),
    (r"printf 'Yw8a\r\nX-Injected: 1'", "several lines"),
    ("yes | head -c 1M", "more than 16K"),
])
def test_a_mint_that_fails_fails_the_request_and_says_so(world, granted, command, cause):
    script = "curl -s -u $T: -w '%{http_code}' https://a.test"
    run = in_shell(world, script, *granted, "--secret-cmd", f"T@a.test={command}")
    assert cause in run.stdout and run.stdout.endswith("502") and cause in run.hints[0]
    assert egress(run) == ["+a.test:443 secret_command"]
    assert "Yw8" not in run.printed and "https" not in world.log()


@pytest.fixture
def counting(world, granted):
    """Mints Yw8-1, Yw8-2 and so on, but fails while there is a file named after that value."""
    return [*granted, "--secret-cmd", (
        f"TOKEN@a.test=cd {world.folder}; echo >>runs; v=Yw8-$(wc -l <runs); [ ! -e $v ] && echo $v"
    )]


def tokens(world):
    return re.findall(r"Bearer Yw8-(\d+)", world.log())


@slow
def test_a_401_renews_the_secret_at_a_limited_rate_and_old_values_stay_scrubbed(world, counting):
    run = in_shell(world, f"""
        {CURL} https://a.test; curl -sS https://a.test/denied
        {CURL} https://a.test 'https://a.test/denied?[1-5]' https://a.test/history
    """, *counting)
    assert tokens(world) == ["1", "1", "1", "2", "3", "3", "3", "3"]
    assert output(run).count("Bearer *****\n") == 8 and "Yw8" not in run.printed


@slow
def test_an_old_secret_is_renewed_and_a_failed_command_is_tried_again(world, counting):
    world.hurry()
    for failing in 2, 3, 4, 5:
        (world.folder / f"Yw8-{failing}").touch()
    run = in_shell(world, f"""
        {CURL} https://a.test; sleep .5
        for i in 2 3 4 5; do
            {CURL} -o /dev/null -w '%{{http_code}} ' https://a.test; sleep .03
        done
        {CURL} https://a.test/history
    """, *counting)
    assert output(run).startswith("hello\n502 502 502 502 ") and "Yw8" not in run.stdout
    assert tokens(world) == ["1", "6"]


@slow
def test_the_authority_outlasts_any_sandbox(world, brokered):
    last, years = "tac $SSL_CERT_FILE | sed /BEGIN/q | tac", 365 * 24 * 3600
    script = f"{last} | openssl x509 -noout -subject -checkend {9 * years}"
    assert "agentrun" in output(in_shell(world, script, *brokered))
