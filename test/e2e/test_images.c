/* agentrun image, and --rootfs. archives.py makes what is imported. */
#include "harness.h"

#define STORE "data/agentrun/images"
#define TREE(folder) \
	"(cd " folder \
	" && find . -mindepth 1 -printf '%%p %%y %%m %%l %%n\\n' -type f -exec cksum {} + | " \
	"sed 's/ d \\(.*\\) [0-9]*$/ d \\1/' | LC_ALL=C sort)"

static void make_archives(void) {
	skip_if_emulated();
	setenv("XDG_DATA_HOME", xasprintf("%s/data", scratch()), true);
	const struct run run = shell("mkdir out; echo kept >out/canary; python3 %s $PWD/out/canary 100",
	                             helper_path("archives.py"));
	expect_that(run, run.exit == 0);
}

TestSuite(image, .init = make_archives);

Test(image, each_form_gives_the_tree_that_umoci_does) {
	const struct run run =
		shell("set -e; (umask 022; umoci unpack --rootless --image oci:latest theirs); " TREE(
			"theirs/rootfs") " >wanted; "
	                         "tar -C oci -cf oci.tar .; gzip -k saved.tar; zstd -q oci.tar; "
	                         "skopeo --insecure-policy --tmpdir . copy -q oci:oci:latest "
	                         "docker-archive:real.tar; umask 077; "
	                         "for form in oci oci.tar oci.tar.zst saved.tar saved.tar.gz real.tar "
	                         "-; do "
	                         "agentrun image import n$form $form <saved.tar.gz | jq -j "
	                         ".images[0].digest | cmp - id; " TREE(
								 STORE
								 "/n$form/root") " | diff wanted -; done; grep -c '^./o/' wanted");
	expect_printed(run, "2\n");
}

Test(image, a_run_has_its_files_and_variables_and_nothing_of_the_hosts) {
	shell("agentrun image import one oci");
	const struct run run = AGENTRUN("--rootfs", "one", "-e", "KEPT=mine", "--", "hello");
	expect_ok(run, "image mine /opt/bin:/bin\n");
	expect_json(run, "audit.mounts.0.method", "\"overlay\"");
	expect_json(run, "audit.rootfs",
	            xasprintf("\"one@%s\"", read_file(xasprintf("%s/id", scratch()))));
	const struct run writes = SH("echo new >/etc/own && read a </etc/own && echo $a /usr/* >f",
	                             "--rootfs", "one", "--inline-files", "1K");
	expect_json(writes, "files.0.base64",
	            "\"bmV3IC91c3IvKgo=\""); /* new, and a pattern with no match */
	expect_printed(shell("cat " STORE "/one/root/etc/own"), "image\n");
	const struct run missing = AGENTRUN("--rootfs", "one", "--", "perl");
	expect_status(missing, "exec_failed");
	expect_printed(shell("echo '{\"argv\":[\"hello\"]}' | agentrun batch --warm 1 --rootfs one | "
	                     "jq -j '.audit.warm, .stdout'"),
	               "trueimage image /opt/bin:/bin\n");
}

Test(image, a_plain_tarball_and_a_folder_serve_too) {
	expect_printed(
		shell("agentrun image import p members.tar.gz | jq -r .images[0].digest | cut -c8- >got; "
	          "sha256sum <plain.tar | cut -c-64 | cmp - got; mkdir dir; tar -C dir -xf plain.tar "
	          "2>/dev/null; "
	          "for base in p ./dir; do agentrun -f raw --rootfs $base -l sh -c 'read a </etc/own; "
	          "echo $a'; done"),
		"image\nimage\n");
}

Test(image, no_entry_reaches_the_host_and_no_device_or_set_id_bit_is_kept) {
	const struct run run = shell("agentrun image import c contained >/dev/null; ls out; cat "
	                             "out/canary; stat -c %%a%%h out/canary; "
	                             "cd " STORE "/c/root; stat -c %%a setid; ls null; cat c");
	expect_printed(run, "canary\nkept\n6441\n755\nlost");
}

Test(image, a_bad_archive_gets_its_cause_and_leaves_nothing) {
	static const char *const cases[][2] = {
		{ "climbs.tar", "leads out" },
		{ "hard.tar", "cannot unpack a" },
		{ "hard-via.tar", "cannot unpack b" },
		{ "loop.tar", "levels of symbolic" },
		{ "deep.tar", "too long" },
		{ "cut.tar.gz", "truncated" },
		{ "cut.tar", "end is missing" },
		{ "joined.tar", "more follows" },
		{ "nested.tar", "one folder" },
		{ "layerless.tar", "no layer" },
		{ "flipped.tar.gz", "checksum" },
		{ "text.tar", "no tar archive" },
		{ "empty.tar", "no tar archive" },
		{ "several.tar", "several images" },
		{ "foreign.tar", "another CPU, s390x" },
		{ "foreign-plain.tar", "another CPU" },
		{ "swapped.tar", "digest" },
		{ "tampered", "digest" },
		{ "--max-size 1M plain.tar", "--max-size" },
		{ "out", "no OCI layout" },
		{ "missing", "No such file" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct run run = shell("agentrun image import bad %s", cases[i][0]);
		cr_assert(run.exit == 125 && strstr(run.complained, cases[i][1]), "%s: %s", cases[i][0],
		          run.complained);
		expect_printed(shell("ls -A " STORE " out; cat out/canary"),
		               STORE ":\n\nout:\ncanary\nkept\n");
	}
}

Test(image, a_random_one_appears_whole_or_not_at_all_and_reaches_nothing) {
	const struct run run =
		shell("find out -printf '%%p %%m %%n %%C@\\n' >before; for file in wild/*; do "
	          "agentrun image import w $file >/dev/null 2>&1; echo $? $(ls -A " STORE "); "
	          "find " STORE " -perm /6000 -o -type c -o -type b; agentrun image remove w "
	          ">/dev/null 2>&1; done | sort -u; "
	          "find out -printf '%%p %%m %%n %%C@\\n' | diff before -");
	expect_printed(run, "0 w\n125\n");
}

Test(image, an_import_that_is_killed_shows_nothing_and_is_swept) {
	expect_printed(shell("mkfifo slow; agentrun image import k slow & exec 3>slow; head -c 1000000 "
	                     "plain.tar >&3; kill -9 $!; wait; "
	                     "agentrun image list | jq -c .images; ls -A " STORE
	                     " | wc -l; agentrun image import k plain.tar >/dev/null; ls -A " STORE),
	               "[]\n1\nk\n");
}

Test(image, one_is_neither_replaced_nor_removed_under_a_run) {
	const struct run run = shell(
		"agentrun image import a plain.tar >/dev/null; agentrun image import a oci | jq -r "
		".error.code; "
		"mkfifo in; agentrun -f raw --rootfs a -l sh -c 'echo on; read a' <in >said & exec 3>in; "
		"until [ -s said ]; do sleep .05; done; agentrun image remove a | jq -r .error.code; exec "
		"3>&-; wait; "
		"agentrun image remove a | jq .ok; ls -A " STORE
		"; agentrun --rootfs a -- sh | jq -r .error.code; "
		"agentrun image remove .. | jq -r .error.code");
	expect_printed(run, "conflict\nconflict\ntrue\nusage\nusage\n");
}

Test(image, a_terminal_shows_a_bar) {
	const struct run run = shell("script -qc 'agentrun image import a oci >/dev/null' /dev/null");
	expect_in(run, run.printed, " MiB unpacked, ");
}

Test(image, the_first_version_of_the_store_opens) {
	expect_printed(
		shell("mkdir -p " STORE "; cp -r %s " STORE "/old; tar -C " STORE
	          "/old/root -xf plain.tar 2>/dev/null; "
	          "agentrun -f raw --rootfs old -l sh -c 'read a </etc/motd; echo $GREETING $a'; "
	          "sed -i 's/\t1,/2,/' " STORE
	          "/old/image.json; agentrun --rootfs old -- sh | jq -r .error.message",
	          helper_path("source/test/fixtures/image-1")),
		"hello from a released store\nthe image old is of a later agentrun\n");
}
