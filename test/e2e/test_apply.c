/* Files out: --out, --inline-files, --apply, --save, `agentrun apply`, and what is held back. */
#include <signal.h>

#include "base/digest.h"
#include "base/text/text.h"
#include "harness.h"

#define APPLY "$AGENTRUN_TEST_BIN/agentrun apply"

static struct run change(const char *options, const char *script) {
	setenv("SCRIPT", script, 1);
	return shell("mkdir -p ws; agentrun -w ws %s -l sh -c \"$SCRIPT\"", options);
}

static void expect_tree(const char *folder, const char *wanted) {
	const struct run host =
		shell("cd %s; find . -mindepth 1 ! -type d | sort | cut -c3- | xargs", folder);
	expect_printed(host, wanted);
}

Test(out, copies_added_and_modified_files_even_of_a_failed_run) {
	scratch_file("ws/same", "");
	scratch_file("ws/d/edited", "old");
	scratch_file("ws/gone", "");
	const struct run run =
		change("--out a/b --apply", "echo new >d/edited; rm gone; : >added; exit 1");
	expect_tree("a/b", "added d/edited\n");
	expect_tree("ws", "d/edited gone same\n");
	expect_in(run, text_at(&run, "hints.0"), "Nothing was applied");
}

Test(out, never_writes_through_a_link_that_is_already_there) {
	scratch_file("elsewhere/f", "precious");
	const struct run run =
		shell("mkdir o; ln -s ../elsewhere o/d; agentrun --out o -- sh -c 'mkdir d; echo x >d/f'");
	expect_that(run, text_equal(run.status, "ok") && run.exit == 125);
	expect_json(run, "error.code", "\"conflict\"");
	const struct run file = shell(
		"ln -s ../elsewhere/f o/f; agentrun --out o -- sh -c 'echo x >f' >&2; cat elsewhere/f o/f");
	expect_printed(file, "preciousx\n");
}

Test(out, never_writes_through_a_link_higher_up_either) {
	const char *precious = scratch_file("elsewhere/sub/f", "precious");
	scratch_file("ws/d/sub/f", "");
	shell("mkdir o; ln -s ../elsewhere o/d");
	const struct run run = change("--out o", "echo x >d/sub/f");
	expect_json(run, "error.code", "\"conflict\"");
	cr_assert_str_eq(read_file(precious), "precious");
}

Test(out, makes_a_nested_folder_that_is_named_with_a_final_slash) {
	expect_printed(shell("agentrun --out new/sub/ -- touch f >/dev/null && ls new/sub"), "f\n");
}

Test(out, the_program_cannot_replace_what_reports_on_it) {
	static const char *const ways[] = {
		"agentrun --out d --result d/r -- $FORGE >/dev/null",
		"agentrun --out d --save d/r -- $FORGE >/dev/null",
		"agentrun --out d -- $FORGE >d/r",
		"ln -s ../real d/r; agentrun -w d --apply -- sh -c \"rm r; $FORGE\" >d/r",
		"agentrun --out d -- $FORGE 2>d/r >/dev/null",
		"agentrun -w d --apply --trust r --result d/r -- $FORGE >/dev/null",
		"touch d/r; agentrun -w d --save set -- $FORGE >/dev/null; agentrun apply set d >d/r",
		"agentrun batch -w d --apply <request >d/r",
		"cp request d/r; agentrun batch -w d --apply d/r >/dev/null",
	};
	scratch_file("forge", "echo forged | tee r free\n");
	scratch_file("request", "{\"argv\": [\"sh\", \"/mnt/forge\"]}\n");
	setenv("FORGE", "sh /mnt/forge", true);
	setenv("AGENTRUN_TEST_OPTIONS", xasprintf("%s --ro forge:/mnt/forge", setting("OPTIONS")),
	       true);
	for (size_t i = 0; i < COUNT_OF(ways); i++) {
		const struct run run = shell("rm -rf d; mkdir d; %s; grep -lx forged d/r d/free", ways[i]);
		cr_expect_str_eq(run.printed, "d/free\n", "%s: %s%s", ways[i], run.printed, run.complained);
	}
}

Test(out, a_result_or_saved_set_never_overwrites_a_file_of_the_run) {
	static const char *const clashes[] = {
		"--audit-log log --audit-key key --result key.pub",
		"--audit-log new --result new",
		"-p ./broken.json --result broken.json",
		"--in data --result data",
		"--ro data:/mnt/d --save data",
		"--in data --result link",
		"--save new --result ./new",
	};
	shell("agentrun keygen key; echo '{' >broken.json; echo kept >data; ln data link; cksum * "
	      ">.before");
	for (size_t i = 0; i < COUNT_OF(clashes); i++) {
		const struct run run = shell("agentrun %s -- true", clashes[i]);
		expect_status(run, "error");
		expect_printed(shell("cksum * | diff .before -"), "");
	}
	expect_printed(shell("agentrun --save o -- true >o; agentrun --audit-log l -- true >>l; jq -r "
	                     ".error.code o l"),
	               "usage\nusage\n");
	const struct run control = shell("agentrun --in data --save new --result other -- true");
	expect_ok(control, "");
}

Test(out, inline_files_fit_the_size) {
	const struct run run =
		SH("printf 'hi\\0' >a; head -c 2000 /dev/zero >b; printf yo >c", "--inline-files", "1K");
	expect_json(run, "files.0.base64", "\"aGkA\"");
	expect_not_in(run, json_at(&run, "files.1"), "base64");
	expect_json(run, "files.2.base64", "\"eW8=\"");
}

static const char traps[] = "mkdir -p .vscode a/.GitHub a/b bare/objects bare/refs; : "
							">.vscode/tasks.json; : >.vscode/x; : >a/.GitHub/w; "
							": >a/b/Agents.MD; : >a/b/x.PTH; : >.envrc2; : >a/.gitignore; : "
							">plain; echo x >bare/HEAD; : >bare/config; "
							"ln -s /etc/passwd abs; ln -s ../../.. a/b/up; ln -s ../../plain "
							"a/b/fine; ln -s . dot; ln -s dot/../x sly; "
							"ln -s .git/config toward; mkfifo pipe";

Test(held, what_the_host_would_run_unasked_stays_behind) {
	const struct run run = change("--apply", traps);
	expect_files(
		run, "added file .envrc2 (dot_path);added file .vscode/tasks.json (dot_path);added file "
			 ".vscode/x (dot_path);"
			 "added file a/.GitHub/w (dot_path);added file a/.gitignore;added file a/b/Agents.MD "
			 "(auto_run);"
			 "added symlink a/b/fine;added symlink a/b/up (link);added file a/b/x.PTH (auto_run);"
			 "added symlink abs (link);added file bare/HEAD (bare_repository);added file "
			 "bare/config (bare_repository);"
			 "added directory bare/objects (bare_repository);added directory bare/refs "
			 "(bare_repository);"
			 "added symlink dot;added fifo pipe (special_file);added file plain;added symlink sly "
			 "(link);"
			 "added symlink toward (link);");
	expect_tree("ws", "a/.gitignore a/b/fine dot plain\n");
	expect_in(run, json_at(&run, "hints"), "\\\".vscode/tasks.json\\\" and 1 more");
	expect_not_in(run, json_at(&run, "hints"), ".vscode/x");
}

Test(held, trust_lets_it_through) {
	const struct run run = change("--apply --trust ./.vscode/ --trust '*.PTH' --trust pipe", traps);
	expect_status(run, "ok");
	expect_tree("ws", ".vscode/tasks.json .vscode/x a/.gitignore a/b/fine a/b/x.PTH dot plain\n");
}

Test(held, gits_settings_stay_behind_and_its_data_goes_whole_or_not_at_all) {
	const char *commit = "git commit -q --allow-empty -m x; echo evil >.git/hooks/pre-commit; git "
						 "config core.pager evil";
	const char *look = "cd ws; git rev-list --all | wc -l; grep -rl evil .git | wc -l";
	static const char *const spoilers[] = {
		"echo /x >.git/objects/info/alternates",
		"git commit -q --allow-empty -m y; git replace HEAD HEAD~; git pack-refs --all",
		"ln -s /x .git/refs/heads/l",
		"mkdir .git/rebase-merge; echo exec evil >.git/rebase-merge/git-rebase-todo",
		"mkdir -p .git/modules/m/objects; : >.git/modules/m/objects/o",
	};
	shell("git init -q ws");
	for (size_t i = 0; i < COUNT_OF(spoilers); i++) {
		const struct run spoilt = change("--apply", xasprintf("%s; %s", commit, spoilers[i]));
		expect_json(spoilt, "error.code", "\"held\"");
		expect_in(spoilt, summary(&spoilt), ".git/logs/HEAD (git_incomplete)");
		cr_assert_str_eq(shell("%s", look).printed, "0\n0\n");
	}
	const struct run run = change("--apply", commit);
	expect_in(run, summary(&run), ".git/config (dot_path)");
	cr_assert_str_eq(shell("%s", look).printed, "1\n0\n");
}

Test(held, nothing_is_lost_by_a_move_to_a_held_path_or_by_removing_the_repository) {
	shell("git init -q ws; cd ws; echo mine >notes; echo old >junk; git add .; git -c user.name=T "
	      "-c user.email=t@example.test commit -qm one");
	const struct run run = change("--apply", "mv notes AGENTS.md; rm -rf junk .git");
	expect_in(run, summary(&run), "deleted file junk;deleted file notes (moved_to_held);");
	const struct run host = shell("cd ws; ls; git log --format=%%s; git fsck");
	expect_printed(host, "notes\none\n");
}

static struct run race(const char *mode, const char *inside, const char *outside) {
	const struct job job = start_agentrun(
		WORDS("-w", xasprintf("%s/ws", scratch()), "--workspace-mode", mode, "--apply", "-l", "sh",
	          "-c", xasprintf("%s; sleep %s; true", inside, marker())),
		NULL);
	const pid_t sleeper = await_sleeper();
	usleep(30000); /* File times tick coarsely. */
	shell("%s", outside);
	kill(sleeper, SIGKILL);
	return job_finish(job);
}

static const char *const modes[] = { "copy", "overlay" };

Test(apply, what_the_host_moves_in_meanwhile_is_not_lost) {
	const char *setup =
		"rm -rf ws old other; mkdir -p ws/d other; echo old >ws/d/f; echo mine >other/f";
	for (size_t i = 0; i < COUNT_OF(modes); i++) {
		shell("%s", setup);
		race(modes[i], "rm -r d", "mv other ws/d");
		cr_assert_str_eq(shell("cat ws/d/other/f").printed, "mine\n");
		shell("%s", setup);
		const struct run swapped = race(modes[i], "echo its >d/f", "mv ws/d old; mv other ws/d");
		expect_json(swapped, "error.code", "\"conflict\"");
		cr_assert_str_eq(shell("cat ws/d/f").printed, "mine\n");
	}
}

Test(apply, a_file_that_changed_on_the_host_meanwhile_is_a_conflict) {
	for (size_t i = 0; i < 2 * COUNT_OF(modes); i++) {
		const bool collides = i % 2;
		shell("rm -rf ws; mkdir ws; echo old >ws/f; echo old >ws/other");
		const struct run run =
			race(modes[i / 2], "echo its >f; : >added",
		         xasprintf("echo mine >ws/%s; : >ws/fresh", collides ? "f" : "other"));
		expect_that(run, text_equal(run.status, "ok") && run.exit == (collides ? 125 : 0));
		expect_tree("ws", collides ? "f fresh other\n" : "added f fresh other\n");
		cr_assert_str_eq(shell("cat ws/f ws/other").printed,
		                 collides ? "mine\nold\n" : "its\nmine\n");
	}
}

static void save_a_set(void) {
	scratch_file("ws/f", "1\n2\n3\n");
	scratch_file("ws/gone", "bye\n");
	const struct run run =
		change("--save set", "printf '1\\n\\033[2J\\n3\\n' >f; rm gone; mkdir d; echo x >d/n; "
	                         "ln d/n d/twin; ln -s f l; : >.hook");
	expect_status(run, "ok");
	expect_tree("ws", "f gone\n");
}

Test(apply, a_saved_set_can_be_previewed_applied_and_applied_again) {
	save_a_set();
	const struct run preview = shell(APPLY " --dry-run set ws");
	expect_in(preview, preview.printed,
	          "modified f\n@@ -1,3 +1,3 @@\n 1\n-2\n+\\u001b[2J\n 3\ndeleted  gone\n");
	expect_in(preview, preview.printed, "added    .hook (held: dot_path)\n");
	expect_tree("ws", "f gone\n");
	const struct run applied = shell(APPLY " set ws");
	expect_json(applied, "status", "\"ok\"");
	expect_tree("ws", "d/n d/twin f l\n");
	const struct run again = shell(APPLY " --trust .hook set ws >&2 && stat -c %%h ws/d/n");
	expect_printed(again, "2\n");
	expect_tree("ws", ".hook d/n d/twin f l\n");
}

Test(apply, a_saved_set_meets_conflicts_and_links_in_the_folder) {
	save_a_set();
	static const char *const obstacles[] = { "echo mine >>f", "echo mine >>gone",
		                                     "ln -s ../elsewhere d", "echo mine >l" };
	for (size_t i = 0; i < COUNT_OF(obstacles); i++) {
		const struct run run = shell(
			"rm -rf t t0; mkdir -p elsewhere; cp -a ws t; (cd t; %s); cp -a t t0; " APPLY " set t; "
			"diff -r --no-dereference t t0 >&2 && rmdir elsewhere",
			obstacles[i]);
		expect_json(run, "error.code", "\"conflict\"");
		expect_that(run, run.exit == 0);
	}
}

static void expect_refused_whole(const char *how) {
	const struct run run = shell(APPLY " --trust '*' bad ws");
	cr_assert(run.exit == 125 && strstr(run.printed, "\"usage\""), "%s: %s", how, run.printed);
	expect_tree("ws", "f gone\n");
}

Test(apply, a_damaged_set_is_refused_whole) {
	save_a_set();
	const long size = text_field(shell("wc -c <set").printed, "");
	unsigned short seed[3] = { 6 };
	for (int i = 0; i < (*setting("EMULATED") ? 2 : 20); i++) {
		const long at = nrand48(seed) % size;
		const char *how =
			i % 2 ? xasprintf("head -c %ld set >bad", at)
				  : xasprintf("cp set bad; printf '\\377' | dd of=bad bs=1 seek=%ld conv=notrunc",
		                      at);
		shell("%s", how);
		expect_refused_whole(how);
	}
}

static const char *entry(const char *mode, const char *path, const char *bytes) {
	return xasprintf("0 0 - 0 %s %zu %s 0 0 0 %zu\n%s%s", mode, strlen(bytes),
	                 digest_of(bytes, strlen(bytes)).hex, strlen(path), path, bytes);
}

static void forge(const char *entries) {
	const char *body =
		xasprintf("agentrun-changes 1\n%s%s", entry("100644", "A", "first"), entries);
	shell("rm -f bad");
	scratch_file("bad", xasprintf("%send %s\n", body, digest_of(body, strlen(body)).hex));
}

Test(apply, a_hostile_set_is_refused_whole) {
	scratch_file("ws/f", "");
	scratch_file("ws/gone", "");
	const char *const forgeries[] = {
		entry("100644", "a/../../escape", "x"),
		entry("100644", xasprintf("%s/escape", scratch()), "x"),
		entry("104755", "setuid", "x"),
		entry("20644", "device", ""),
		entry("100644", "A", "twice"),
		xasprintf("%s%s", entry("120777", "l", ".."), entry("100644", "l/escape", "x")),
		"0 0 - 0 100644 99999999999 - 0 0 0 1\nx",
		"0 0 - 0 100644 0 - 0 0 7 1\nx",
	};
	for (size_t i = 0; i < COUNT_OF(forgeries); i++) {
		forge(forgeries[i]);
		expect_refused_whole(forgeries[i]);
	}
	forge(entry("100755", "b/.git/hooks/pre-commit", "x"));
	const struct run control = shell(APPLY " bad ws");
	expect_files(control, "added file A;added file b/.git/hooks/pre-commit (dot_path);");
	expect_tree("ws", "A f gone\n");
}

Test(apply, version_1_of_the_format_still_opens) {
	scratch_file("ws/f", "1\n2\n3\n");
	scratch_file("ws/gone", "bye\n");
	const struct run run = shell(APPLY " %s ws >&2 && cat ws/d/twin; readlink ws/l",
	                             helper_path("source/test/fixtures/changes-1"));
	expect_printed(run, "x\nf\n");
	expect_tree("ws", "d/n d/twin f l\n");
}

Test(apply, a_full_disk_changes_nothing) {
	scratch_file("ws/sub/covered", "");
	scratch_file(
		"run.sh",
		"agentrun -w ws/sub --apply -- sh -c 'echo new >inner; head -c 1M /dev/urandom >z'; "
		"cat ws/sub/inner >&2; ls -A ws/sub >&2");
	const struct run run = shell("pretend mount_in_workspace sh run.sh");
	expect_in(run, text_at(&run, "error.message"), "No space left");
	expect_that(run, text_ends_with(run.complained, "mounted\ninner\n"));
}

Test(apply, stopped_at_any_point_it_leaves_a_sound_repository_and_can_be_finished) {
	skip_without_saboteur();
	shell("git init -q ws; cd ws; echo 1 >f; mkdir s; : >s/x; git add .; git -c user.name=T -c "
	      "user.email=t@example.test commit -qm one");
	const struct run saved =
		change("--save set", "mv f g; rm -r s; : >s; git add -A; git commit -qm two; git gc -q");
	expect_status(saved, "ok");
	int midway = 0;
	for (int call = 100;; call += *setting("STRESS") ? 1 : 13) {
		const struct run run =
			shell("rm -rf t; cp -a ws t; sabotage kill %d " APPLY " set t >/dev/null", call);
		if (!strstr(run.complained, "sabotaged call"))
			break;
		midway += shell("test -e t/.agentrun-staging/journal").exit == 0;
		const struct run after =
			shell("git -C t fsck --no-dangling --no-reflogs 2>&1 && cat t/[fg] | uniq && " APPLY
		          " set t >&2 && git -C t status --short && git -C t log --format=%%s");
		cr_assert_str_eq(after.printed, "1\ntwo\none\n", "call %d: %s%s", call, after.printed,
		                 after.complained);
	}
	cr_assert_gt(midway, 0);
}
