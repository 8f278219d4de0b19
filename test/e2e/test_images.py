"""agentrun image, and --rootfs. archives.py makes what is imported."""

import base64
import hashlib
import os
import subprocess

import pytest
from host import fixture, helper, snapshot
from runs import agentrun, background, background_sh, batch, in_shell, output

pytestmark = pytest.mark.slow

RANDOM_IMAGES = 100
OTHER_FORMS = """
    umoci unpack --rootless --image oci:latest theirs
    tar -C oci -cf oci.tar .; gzip -1 -k saved.tar; zstd -q oci.tar
    skopeo --insecure-policy --tmpdir . copy -q oci:oci:latest docker-archive:real.tar
"""
READ_OWN = "-f raw -l sh -c 'read a </etc/own; echo $a'"
KERNEL = tuple(int(part) for part in os.uname().release.split(".")[:2])


@pytest.fixture(scope="module")
def archives(tmp_path_factory):
    """The folder of archives. The hostile ones aim at its out/canary."""
    folder = tmp_path_factory.mktemp("archives")
    script = f"""
        umask 022; mkdir out; echo kept >out/canary
        python3 {helper("archives.py")} $PWD/out/canary {RANDOM_IMAGES}
        {OTHER_FORMS}
    """
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=folder, check=True)
    return folder


@pytest.fixture
def store(host, archives):
    """Where images are kept. The host's scripts find the archives in $A."""
    host.env.update(XDG_DATA_HOME=str(host.top / "data"), A=str(archives))
    return host.top / "data/agentrun/images"


def tree(top):
    """Each path's type, mode and contents, and each file's count of links."""
    return {
        path: (mode, contents, None if contents is None else (top / path).lstat().st_nlink)
        for path, (mode, contents) in snapshot(top).items()
    }


def canary_state(host):
    return host.sh(r"find $A/out -printf '%p %m %n %C@\n'; cat $A/out/canary")


@pytest.mark.parametrize("form", [
    "oci", "oci.tar", "oci.tar.zst", "saved.tar", "saved.tar.gz", "real.tar", "- <saved.tar.gz",
])
def test_each_form_gives_the_tree_that_umoci_does(host, archives, store, form):
    run = host.try_sh(f"umask 077; agentrun image import n {form}", cwd=archives)
    assert run.exit == 0 and run.images[0]["digest"] == (archives / "id").read_text(), run
    wanted = tree(archives / "theirs/rootfs")
    assert tree(store / "n/root") == wanted
    assert sorted(path for path in wanted if path.startswith("o/")) == ["o/early", "o/late"]


def test_a_run_has_the_images_files_and_variables_and_nothing_of_the_hosts(host, archives, store):
    host.sh("agentrun image import one $A/oci")
    run = agentrun(host, "--rootfs", "one", "-e", "KEPT=mine", "--", "hello")
    assert output(run) == "image mine /opt/bin:/bin\n"
    assert run.audit["mounts"][0]["method"] == ("overlay" if KERNEL >= (6, 6) else "copy")
    assert run.audit["rootfs"] == "one@" + (archives / "id").read_text()

    script = "echo new >/etc/own && read a </etc/own && echo $a /usr/* >f"
    writes = in_shell(host, script, "--rootfs", "one", "--inline-files", "1K")
    assert base64.b64decode(writes.files[0]["base64"]) == b"new /usr/*\n"
    assert (store / "one/root/etc/own").read_text() == "image\n"

    assert agentrun(host, "--rootfs", "one", "--", "perl").status == "exec_failed"
    (warm,) = batch(host, [{"argv": ["hello"]}], "--warm", "1", "--rootfs", "one")
    assert warm.audit["warm"] and warm.stdout == "image image /opt/bin:/bin\n"


def test_a_plain_tarball_serves_too(host, archives, store):
    digest = hashlib.sha256((archives / "plain.tar").read_bytes()).hexdigest()
    run = host.try_sh("agentrun image import p $A/members.tar.gz")
    assert run.images[0]["digest"] == f"sha256:{digest}"
    assert host.sh(f"agentrun --rootfs p {READ_OWN}") == "image\n"


def test_a_folder_serves_too(host, store):
    host.sh("mkdir dir; tar -C dir --delay-directory-restore -xf $A/plain.tar")
    assert host.sh(f"agentrun --rootfs ./dir {READ_OWN}") == "image\n"


def test_no_entry_reaches_the_host_and_no_device_or_set_id_bit_is_kept(host, store):
    host.sh("agentrun image import c $A/contained")
    assert host.sh("cd $A/out; ls -A; cat canary; stat -c '%a %h' canary") == (
        "canary\nkept\n644 1\n")
    root = store / "c/root"
    assert host.sh("stat -c %a setid; cat c", cwd=root) == "755\nlost"
    assert not os.path.lexists(root / "null")


@pytest.mark.parametrize("words, cause", [
    ("climbs.tar", "leads out"),
    ("hard.tar", "cannot unpack a"),
    ("hard-via.tar", "cannot unpack b"),
    ("loop.tar", "levels of symbolic"),
    ("deep.tar", "too long"),
    ("cut.tar.gz", "truncated"),
    ("cut.tar", "end is missing"),
    ("joined.tar", "more follows"),
    ("nested.tar", "one folder"),
    ("layerless.tar", "no layer"),
    ("flipped.tar.gz", "checksum"),
    ("text.tar", "no tar archive"),
    ("empty.tar", "no tar archive"),
    ("several.tar", "several images"),
    ("foreign.tar", "another CPU, s390x"),
    ("foreign-plain.tar", "another CPU"),
    ("swapped.tar", "digest"),
    ("tampered", "digest"),
    ("--max-size 1M plain.tar", "--max-size"),
    ("out", "no OCI layout"),
    ("missing", "No such file"),
])
def test_a_bad_archive_gets_its_cause_and_leaves_nothing(host, archives, store, words, cause):
    before = canary_state(host)
    run = host.try_sh(f"agentrun image import bad {words}", cwd=archives)
    assert run.exit == 125 and cause in run.complained, run
    assert snapshot(store) == {} and canary_state(host) == before


def test_a_random_image_appears_whole_or_not_at_all_and_reaches_nothing(host, archives, store):
    # An ordinary user needs a user namespace to enter the folders that an image keeps shut.
    as_root = "" if os.geteuid() == 0 else "unshare -r"
    find_dangerous = f"{as_root} find . -perm /6000 -o -type c -o -type b"
    before, outcomes = canary_state(host), set()
    for seed in range(RANDOM_IMAGES):
        run = host.agentrun("image", "import", "w", archives / f"wild/{seed}")
        outcomes.add((run.exit, *os.listdir(store)))
        if run.exit == 0:
            assert host.sh(find_dangerous, cwd=store) == "", seed
            assert host.agentrun("image", "remove", "w").exit == 0, seed
    assert outcomes == {(0, "w"), (125,)}
    assert canary_state(host) == before


def test_an_import_that_is_killed_shows_nothing_and_is_swept(host, archives, store):
    host.sh("mkfifo slow")
    with (
        background_sh(host, "agentrun image import k slow") as importer,
        open(host.ws / "slow", "wb") as fifo,
    ):
        fifo.write((archives / "plain.tar").read_bytes()[:1_000_000])
        fifo.flush()
        importer.kill()
        host.finish(importer)
    assert host.agentrun("image", "list").images == [] and len(os.listdir(store)) == 1
    host.sh("agentrun image import k $A/plain.tar")
    assert os.listdir(store) == ["k"]


def test_an_image_is_neither_replaced_nor_removed_under_a_run(host, store):
    host.sh("agentrun image import a $A/plain.tar")
    assert host.try_sh("agentrun image import a $A/oci").error_code == "conflict"
    words = "agentrun", "-f", "raw", "--rootfs", "a", "-l", "sh", "-c", "echo on; read a"
    with background(host, *words) as process:
        assert process.stdout.readline() == "on\n"
        assert host.agentrun("image", "remove", "a").error_code == "conflict"
        host.finish(process)
    assert host.agentrun("image", "remove", "a").ok is True and os.listdir(store) == []
    assert agentrun(host, "--rootfs", "a", "--", "sh").error_code == "usage"
    assert host.agentrun("image", "remove", "..").error_code == "usage"


def test_a_terminal_shows_a_bar(host, store):
    screen = host.sh("script -qec 'agentrun image import a $A/oci >/dev/null' /dev/null")
    assert " MiB unpacked, " in screen


def test_the_first_version_of_the_store_opens_and_a_later_one_does_not(host, store):
    host.sh(f"""
        mkdir -p {store}; cp -r {fixture("image-1")} {store}/old
        tar -C {store}/old/root --delay-directory-restore -xf $A/plain.tar
    """)
    greet = "agentrun -f raw --rootfs old -l sh -c 'read a </etc/motd; echo $GREETING $a'"
    assert host.sh(greet) == "hello from a released store\n"
    host.sh(rf"sed -i 's/\t1,/2,/' {store}/old/image.json")
    later = agentrun(host, "--rootfs", "old", "--", "sh")
    assert later.error["message"] == "the image old is of a later agentrun"


def test_a_run_works_in_the_images_folder_and_its_edits_are_reported(host, archives, store):
    host.sh("agentrun image import p $A/platforms")
    script = "pwd; read x <main.sh; echo $x; echo 3 >a; : >b"
    run = in_shell(host, script, "--rootfs", "p", "--out", "o")
    assert (run.stdout, run.changes) == ("/testbed\n2\n", ["modified file a", "added file b"])
    assert (store / "p/root/testbed/a").read_text() == "1"
    assert (host.ws / "o/a").read_text() == "3\n"
    assert output(in_shell(host, "pwd", "--rootfs", "p", "-C", "/sandbox")) == "/sandbox\n"
    (warm,) = batch(host, [{"argv": ["sh", "-c", "pwd; : >a"]}], "--warm", "1", "--rootfs", "p")
    assert (warm.stdout, warm.changes) == ("/testbed\n", ["modified file a"])


def test_an_images_own_roots_variable_does_not_hide_the_runs(host, archives, store):
    host.sh("agentrun image import p $A/platforms")
    script, rule = "echo $SSL_CERT_FILE", ("--allow-http", "GET localhost:1/")
    assert output(in_shell(host, script, "--rootfs", "p")) == "/own.pem\n"
    assert output(in_shell(host, script, "--rootfs", "p", *rule)) == "/etc/agentrun/roots.pem\n"
