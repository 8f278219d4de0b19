/* The result's `files`: what the program left, read without trusting any of it. */
#include "base/digest.h"
#include "harness.h"

Test(files, are_listed_in_order_with_their_hashes) {
	const struct run run = SH("mkdir -p b/c empty; printf hi >b/c/d; : >a; mkfifo p; : >/tmp/not");
	cr_assert_str_eq(
		summary(&run),
		"added file a;added file b/c/d;added directory empty;added fifo p (special_file);");
	expect_json(run, "files.1",
	            xasprintf("{\"path\":\"b/c/d\",\"change\":\"added\",\"type\":\"file\",\"bytes\":2,"
	                      "\"sha256\":\"%s\",\"held\":null}",
	                      digest_of("hi", 2).hex));
	expect_json(run, "files.3.sha256", "null");
}

Test(files, the_code_is_listed_only_if_it_changed) {
	const struct run touched = SH("touch main.sh"), removed = SH("rm main.sh");
	const struct run changed = SH("printf '#' | dd of=main.sh conv=notrunc status=none");
	cr_assert_str_eq(summary(&touched), "");
	cr_assert_str_eq(summary(&removed), "deleted file main.sh;");
	cr_assert_str_eq(summary(&changed), "modified file main.sh;");
}

Test(files, links_are_never_followed) {
	const char *canary = scratch_file("canary", "secret");
	const struct run run =
		SH(xasprintf("ln -s %s file; ln -s %s folder; ln -s loop loop; "
	                 "printf secret >/tmp/own; rm main.sh; ln -s /tmp/own main.sh",
	                 canary, scratch()));
	cr_assert_str_eq(summary(&run),
	                 "added symlink file (link);added symlink folder (link);added symlink loop;"
	                 "modified symlink main.sh (link);");
	expect_not_in(run, run.printed, digest_of("secret", 6).hex);
	const struct run control = SH("printf secret >file");
	expect_in(control, control.printed, digest_of("secret", 6).hex);
}

Test(files, locked_ones_are_still_read) {
	const struct run run = SH("mkdir d; printf hi >d/f; chmod 0 d/f d .");
	cr_assert_str_eq(text_at(&run, "files.0.sha256"), digest_of("hi", 2).hex);
}

Test(files, any_name_stays_text) {
	const struct run run = SH(": >\"$(printf 'a\\n\"\\033')\"; : >\"$(printf 'b\\377')\"");
	expect_in(run, run.printed, "\"path\":\"a\\n\\\"\\u001b\",\"change\"");
	expect_json(run, "files.1.path_base64", "\"Yv8=\"");
}

Test(files, only_the_first_thousand_are_listed) {
	const struct run run = SH("seq -w 1500 -1 1 | xargs touch");
	expect_json(run, "files.0.path", "\"0001\"");
	expect_json(run, "files.999.path", "\"1000\"");
	expect_json(run, "omitted", "{\"files\":500}");
}

Test(files, holes_and_hard_links_do_not_multiply_the_work) {
	const struct run run = SH("truncate -s 1T huge; seq -f s%g 900 | xargs truncate -s 3M; "
	                          "head -c 3M /dev/zero >x; for i in 1 2 3; do ln x x$i; done",
	                          "--disk", "4M");
	expect_json(run, "files.0.bytes", "1099511627776");
	expect_json(run, "files.0.sha256", "null");
	expect_json(run, "files.2.sha256", "null");
	cr_assert_str_eq(text_at(&run, "files.904.sha256"), text_at(&run, "files.1.sha256"));
}

Test(files, a_path_too_long_to_name_is_counted) {
	skip_if_emulated();
	const struct run run = AGENTRUN("-l", "perl", "-c", "mkdir('d'), chdir('d') for 1..5000");
	expect_ok(run, "");
	expect_json(run, "omitted.files", "1");
}

Test(files, are_listed_after_a_cap_too) {
	const struct run run = SH(": >partial; sleep 99", "-t", short_timeout());
	expect_status(run, "timeout");
	cr_assert_str_eq(summary(&run), "added file partial;");
}
