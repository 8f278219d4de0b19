/* Files in: the workspace, inputs, read-only paths and masks. */
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/text/text.h"
#include "harness.h"

#define FOR_EACH_MODE(mode) \
	for (const char *const *each = WORDS("copy", "overlay"), *(mode); ((mode) = *each); each++)

#define GIT "git -c user.name=T -c user.email=t@example.test -c init.defaultBranch=main"
#define TREE "find . -mindepth 1 -printf '%%y %%m %%p %%l\\n' -type f -exec cksum {} + | sort"

/* Makes ws/ anew with `setup`, and runs `script` in it, with options. */
static struct run in_workspace(const char *mode, const char *setup, const char *options,
                               const char *script) {
	setenv("SCRIPT", script, 1);
	return shell(
		"umask 022; chmod -R u+rwx ws 2>/dev/null; rm -rf ws; mkdir ws; (set -e; cd ws; %s) >&2 && "
		"agentrun -t 2m -w ws --workspace-mode %s %s -l sh -c \"$SCRIPT\"",
		setup, mode, options);
}

static void expect_host(const char *script, const char *wanted) {
	const struct run host = shell("cd ws; %s", script);
	expect_printed(host, wanted);
}

Test(workspace, is_at_its_own_path_and_is_never_written) {
	FOR_EACH_MODE(mode) {
		const struct run run = in_workspace(
			mode, "echo old >kept; echo old >edited; : >gone; : >opened", "",
			"pwd; cat kept; echo new >edited; rm gone; : >new; : >>opened; ls -A /sandbox");
		expect_ok(run, xasprintf("%s/ws\nold\n", scratch()));
		expect_files(run, "modified file edited;deleted file gone;added file new;");
		expect_host("cat edited; ls", "old\nedited\ngone\nkept\nopened\n");
	}
}

Test(workspace, a_small_one_is_copied_and_a_large_one_overlaid_where_the_kernel_can) {
	const struct run small = in_workspace("auto", ": >f", "", "true");
	expect_json(small, "audit.enforced.workspace", "\"copy\"");
	const struct run large = in_workspace("auto", "seq 1100 | xargs touch", "", "ls | wc -l");
	expect_ok(large, "1100\n");
	const bool is_recent = strverscmp(COMMAND("uname", "-r").printed, "6.6") > 0;
	expect_json(large, "audit.enforced.workspace", is_recent ? "\"overlay\"" : "\"copy\"");
}

Test(workspace, an_empty_one_stays_empty) {
	FOR_EACH_MODE(mode) {
		const struct run run = in_workspace(mode, ":", "--apply", "ls -A");
		expect_ok(run, "");
		expect_host("ls -A", "");
	}
}

Test(workspace, a_private_repository_belongs_to_the_sandboxs_user_and_new_files_to_the_caller) {
	FOR_EACH_MODE(mode) {
		const struct run run = in_workspace(mode, "chmod 700 .; umask 077; " GIT " init -q",
		                                    "--apply", "touch n; git status --short");
		expect_ok(run, "?? n\n");
		expect_host("stat -c %u n", xasprintf("%u\n", geteuid()));
	}
}

Test(workspace, commits_and_gc_go_over_whole) {
	FOR_EACH_MODE(mode) {
		const struct run run = in_workspace(
			mode, GIT " init -q; echo 1 >f; git add f; " GIT " commit -qm one; git branch a/side",
			"--apply", "echo 2 >f; git commit -qam two && git branch -qm a/side a && git gc -q");
		expect_ok(run, "");
		expect_host("git log --format=%s; git branch; git status --short; git fsck --strict 2>&1",
		            "two\none\n  a\n* main\n");
	}
}

Test(workspace, a_hosts_folder_can_be_renamed_and_removed) {
	FOR_EACH_MODE(mode) {
		const struct run run = in_workspace(mode,
		                                    "mkdir -p old/deep redo/x; echo 1 >old/deep/f; ln -s "
		                                    "deep/f old/l; chmod 555 old/deep; : >redo/x/y",
		                                    "--apply",
		                                    "perl -e 'rename(\"old\", \"new\") or die $!'; cat "
		                                    "new/l; rm -r redo; mkdir redo; : >redo/z; ls -A");
		expect_ok(run, "1\nnew\nredo\n");
		expect_files(run, "added file new/deep/f;added symlink new/l;deleted file "
		                  "old/deep/f;deleted symlink old/l;"
		                  "deleted file redo/x/y;added file redo/z;");
		expect_json(run, "denied", "[]");
		expect_host("find . | sort | xargs; stat -c %a new/deep; chmod u+w new/deep",
		            ". ./new ./new/deep ./new/deep/f ./new/l ./redo ./redo/z\n555\n");
	}
}

Test(workspace, hard_links_modes_and_times_are_kept) {
	const struct run run =
		in_workspace("auto", "echo 1 >a; ln a b; touch -d @1000000000 x; chmod 751 x", "--apply",
	                 "echo 2 >>a; cat b; stat -c '%a %Y' x; : >s; chmod 6755 s; mkdir -m 1777 t");
	expect_ok(run, "1\n2\n751 1000000000\n");
	expect_host("stat -c %h a b; stat -c %a s t", "2\n2\n755\n1777\n");
}

Test(workspace, a_file_of_a_foreign_owner_or_group_can_be_edited_and_keeps_them) {
	if (geteuid() != 0)
		cr_skip_test("only root can make such a file");
	const struct run run =
		in_workspace("auto",
	                 "for d in 1 2 3; do mkdir $d; (cd $d; seq 400 | xargs touch); done; "
	                 ": >f; chown 12:34 f; chmod 600 f",
	                 "--apply", "echo x >>f");
	expect_files(run, "modified file f;");
	expect_host("stat -c '%u %g %s' f", "12 34 2\n");
}

Test(workspace, mounts_beneath_it_show_and_take_changes) {
	scratch_file("ws/sub/covered", "");
	scratch_file("run.sh", "agentrun -w ws --workspace-mode overlay --apply -- sh -c 'cat sub/*; "
	                       "echo new >sub/inner' && "
	                       "cat ws/sub/* >&2 && ls -A ws/sub >&2 && agentrun -f raw --ro ws -- cat "
	                       "$PWD/ws/sub/inner >&2");
	const struct run run = shell("pretend mount_in_workspace sh run.sh");
	expect_that(run, text_equal(run.out, "mounted\n") &&
	                     text_equal(run.complained, "new\ninner\nnew\n"));
}

Test(workspace, a_git_worktree_finds_its_repository_but_a_forged_pointer_does_not) {
	const struct run run =
		shell(GIT " init -q main && cd main && " GIT " commit -q --allow-empty -m one && "
	              "git worktree add -q ../side && cd .. && "
	              "agentrun -w side -- sh -c 'git commit -q --allow-empty -m two; git log "
	              "--format=%%s; ls ../main'");
	expect_ok(run, "two\none\n");
	const struct run host = shell("git -C side log --format=%%s");
	expect_printed(host, "one\n");
	const struct run forged =
		shell("mkdir forged; cp side/.git forged; agentrun -w forged -- ls $PWD/main/.git");
	expect_in(forged, forged.err, "No such file");
}

Test(workspace, a_worktree_in_a_bare_repository_does_not_see_its_siblings) {
	const struct run run =
		shell(GIT " init -q src && " GIT
	              " -C src commit -q --allow-empty -m one && git clone -q --bare src r.git && "
	              "cd r.git && git worktree add -q own && git worktree add -q other && echo key "
	              ">other/.env && "
	              "agentrun -w own --apply -- sh -c 'git log --format=%%s; cat ../other/.env'");
	expect_that(run, text_equal(run.out, "one\n") && strstr(run.err, "No such file"));
}

Test(workspace, credentials_are_masked_and_the_record_says_so) {
	const char *setup = "mkdir .ssh .docker conf; for f in .env .ENV.local .env.example .ssh/id "
						".docker/config.json "
						".docker/other conf/real own; do echo $f >$f; done; ln -s conf/real .netrc";
	const char *look =
		"cat .env .ENV.local .env.example .ssh/id .docker/* conf/real own 2>/dev/null | xargs";
	FOR_EACH_MODE(mode) {
		const struct run guarded = in_workspace(mode, setup, "--hide own", look);
		expect_ok(guarded, ".env.example .docker/other\n");
		expect_files(guarded, "");
		expect_in(
			guarded, json_at(&guarded, "audit.mounts"),
			xasprintf("{\"kind\":\"mask\",\"source\":null,\"target\":\"%s/ws/.ssh\"", scratch()));
		const struct run control = in_workspace(mode, setup, "--show .env --show ./.ssh/", look);
		expect_ok(control, ".env .env.example .ssh/id .docker/other own\n");
	}
}

Test(workspace, a_masked_file_is_neither_deleted_nor_replaced) {
	FOR_EACH_MODE(mode) {
		const struct run run =
			in_workspace(mode, "mkdir d; echo key >d/secret; : >d/plain; echo key >.env",
		                 "--hide d/secret --apply --trust '*'", "rm -r d; echo mine >.env");
		expect_files(run, "added file .env (masked);deleted file d/plain;");
		expect_host("cat .env d/*", "key\nkey\n");
	}
}

Test(workspace, sockets_and_fifos_lead_nowhere) {
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const int server = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
	shell("mkdir ws; mkfifo -m 666 ws/fifo; cp %s ws", helper_path("probe"));
	snprintf(address.sun_path, sizeof address.sun_path, "%s/ws/socket", scratch());
	cr_assert(bind(server, &address, sizeof address) == 0 && listen(server, 9) == 0);
	static const char *const grants[] = { "-w ws --workspace-mode overlay", "-w ws", "--ro ws" };
	for (size_t i = 0; i < COUNT_OF(grants); i++) {
		const struct run run =
			shell("chmod 777 ws/socket; exec 3<>ws/fifo; echo secret >&3; agentrun %s -- sh -c "
		          "'$0/probe dial_unix $0/socket; dd if=$0/fifo iflag=nonblock' $PWD/ws",
		          grants[i]);
		expect_that(run, run.out[0] == 'E' && !strstr(run.out, "secret") &&
		                     accept(server, NULL, NULL) < 0);
	}
	const struct run control = COMMAND(helper_path("probe"), "dial_unix", address.sun_path);
	expect_printed(control, "done\n");
}

Test(workspace, code_runs_in_place_or_imports_as_if_it_did) {
	scratch_file("ws/pkg/tool.sh", "echo $0");
	const struct run file = shell("agentrun -w ws ws/pkg/tool.sh");
	expect_ok(file, "pkg/tool.sh\n");
	scratch_file("ws/main.py", "answer = 42");
	const struct run code = shell("agentrun -w ws -l python -c 'import main; print(main.answer)'");
	expect_ok(code, "42\n");
}

Test(workspace, inputs_are_private_copies) {
	const struct run run = shell("mkdir -m 700 d; echo 1 >d/x; echo 2 >f; chmod 600 f; agentrun "
	                             "--in f --in d --in f:deep/g -- "
	                             "sh -c 'cat f d/x deep/g; echo 3 >f; rm d/x'; cat f d/x >&2");
	expect_that(run, text_equal(run.out, "2\n1\n2\n") && text_equal(run.complained, "2\n1\n"));
	expect_files(run, "deleted file d/x;modified file f;");
	FOR_EACH_MODE(mode) {
		const struct run both =
			in_workspace(mode, "mkdir -m 750 sub; : >sub/own",
		                 "--in f:sub/f --ro d:mnt/d --ro f:ro --apply", "cat sub/* mnt/d/x ro");
		expect_ok(both, "2\n1\n2\n");
		expect_files(both, "");
		expect_host("find . | sort | xargs", ". ./sub ./sub/own\n");
	}
}

Test(workspace, read_only_paths_need_a_grant_and_cannot_be_written) {
	const char *script = "sh -c 'cat $0/d/x /mnt/f; echo >$0/d/x; echo >/mnt/f' $PWD";
	const struct run run = shell("mkdir -m 700 d; echo 1 >d/x; echo 2 >f; chmod 600 f d/x; "
	                             "agentrun --ro d --ro f:/mnt/f -- %s",
	                             script);
	expect_that(run, text_equal(run.out, "1\n2\n") &&
	                     strstr(strstr(run.err, "Read-only") + 1, "Read-only"));
	const struct run without = shell("agentrun -- %s", script);
	expect_that(without, *without.out == '\0' && strstr(without.err, "No such file"));
}

Test(workspace, bad_paths_name_their_cause_and_their_fix) {
	static const char *const cases[][3] = {
		{ "-w /", "whole home", "own folder" },
		{ "-w $HOME", "whole home", "own folder" },
		{ "-w missing", "No such file", "exists" },
		{ "-w ws/f", "not a folder", "--in" },
		{ "-w /etc", "sandbox's own", "something in it" },
		{ "--apply", "needs a workspace", "-w DIR" },
		{ "-w ws --hide typo", "names nothing", "from the top" },
		{ "-w ws --hide ..", "names nothing", "from the top" },
		{ "--in ws/f:../x", "place in the working directory", "relative" },
		{ "--ro /dev/null", "neither a regular file", "--stdin" },
		{ "--ro ws:/proc/x", "sandbox's own", "/mnt" },
		{ "--ro ws:/usr/lib/new", "Read-only", "/mnt" },
		{ "--tool no-such-tool", "not a command", "command -v" },
		{ "--out ws/f/x", "Not a directory", "write to" },
		{ "--save missing/x", "No such file", "write to" },
	};
	scratch_file("ws/f", "");
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct run run = shell("export HOME=$PWD; agentrun %s -- echo ran", cases[i][0]);
		expect_that(run, text_equal(run.status, "error") && *run.out == '\0');
		expect_in(run, text_at(&run, "error.message"), cases[i][1]);
		expect_in(run, text_at(&run, "error.hint"), cases[i][2]);
	}
}

Test(workspace, random_operations_give_the_same_tree_as_they_do_natively) {
	const char *shuffle = xasprintf("perl %s", helper_path("shuffle.pl"));
	const int seeds = *setting("STRESS") ? 300 : *setting("EMULATED") ? 1 : 12;
	for (int seed = 1; seed <= seeds; seed++) {
		FOR_EACH_MODE(mode) {
			/* An overlay parts the hard links that the host already has. */
			const char *setup = xasprintf(
				"%s %d 200 %s; rm -rf ../native ../again; cp -a . ../native; cp -a . ../again",
				shuffle, -seed - 1000, text_equal(mode, "overlay") ? "nolinks" : "");
			const char *script = xasprintf("%s %d 150", shuffle, seed);
			const struct run run = in_workspace(
				mode, setup, xasprintf("--ro %s --apply --save set", helper_path("shuffle.pl")),
				script);
			const struct run native = shell("umask 022; cd native; %s", script);
			expect_ok(run, native.printed);
			const struct run same =
				shell("%s apply set again >&2; for d in native ws again; do (cd $d; " TREE
			          ") >$d.txt; done; "
			          "diff native.txt ws.txt && diff native.txt again.txt",
			          helper_path("agentrun"));
			cr_assert_eq(same.exit, 0, "seed %d, %s:\n%s%s", seed, mode, same.printed,
			             same.complained);
		}
	}
}

Test(workspace, extreme_trees_give_a_right_result_or_a_clear_refusal) {
	skip_if_emulated();
	const struct run deep =
		in_workspace("auto", ":", "--apply", ": >f; perl -e 'mkdir(1), chdir(1) for 1..5000'");
	expect_in(deep, text_at(&deep, "error.message"), "too long");
	expect_host("ls", "");
	const struct run deep_in =
		in_workspace("copy", "perl -e 'mkdir(1), chdir(1) for 1..5000'", "", "true");
	expect_in(deep_in, text_at(&deep_in, "error.message"), "4096 bytes");
	const struct run holes =
		in_workspace("copy", "truncate -s 1T old", "--apply", "stat -c %s old; truncate -s 1T new");
	expect_ok(holes, "1099511627776\n");
	expect_files(holes, "added file new;");
	const struct run links = in_workspace(
		"auto", ":", "--apply", "head -c 9M /dev/urandom >0; perl -e 'link 0, $_ for 1..49999'");
	expect_json(links, "omitted", "{\"files\":49000}");
	expect_host("stat -c %h 0", "50000\n");
}

Test(workspace, agentrun_builds_and_tests_itself_inside) {
	skip_if_emulated();
	const struct run run =
		AGENTRUN("-p", "build", "-w", helper_path("source"), "--", "sh", "-c",
	             "meson setup -Doptimization=0 -Ddebug=false build >/dev/null && "
	             "ninja -C build agentrun test/unit-tests >/dev/null && build/test/unit-tests");
	expect_that(run, text_equal(run.status, "ok") && strstr(run.err, "Failing: 0"));
}
