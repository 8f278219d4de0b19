/* The command means what it means in the caller's shell, and brings no more than it needs. */
#include "base/text/text.h"
#include "harness.h"

/* A Python of its own at `prefix`, with a package that only it has. */
static void install_python(const char *prefix) {
	const struct run run = shell("p=%s; v=$(basename $(readlink -f /usr/bin/python3)); mkdir -p "
	                             "$p/bin $p/lib/$v $p/etc; cp /usr/bin/$v $p/bin; "
	                             "ln -s $v $p/bin/python3; ln -s /usr/lib/$v/* $p/lib/$v; echo "
	                             "\"where = '$p'\" >$p/lib/$v/only_here.py; "
	                             "echo token >$p/etc/npmrc; echo token >$p/.netrc",
	                             prefix);
	expect_that(run, run.exit == 0);
}

#define ASK "-l python -c 'import only_here; print(only_here.where)'"

Test(toolchains, a_prefix_first_on_the_path_is_the_one_that_runs) {
	install_python("home/conda");
	const struct run run = shell(
		"ln -s conda home/current; HOME=$PWD/home PATH=$PWD/home/current/bin:$PATH agentrun " ASK);
	expect_ok(run, "home/conda\n");
	const struct run control = shell("agentrun " ASK);
	expect_in(control, control.err, "No module named");
}

Test(toolchains, only_what_it_needs_comes_and_read_only) {
	install_python("home/conda");
	scratch_file("home/.ssh/id", "key");
	scratch_file("home/bin/secrets.txt", "key");
	const struct run run =
		shell("printf '#!/bin/sh\\necho tool' >home/bin/tool; chmod +x home/bin/tool; "
	          "HOME=$PWD/home PATH=$PWD/home/conda/bin:$PWD/home/bin:$PATH agentrun --tool python3 "
	          "--tool tool -- "
	          "sh -c 'tool; cd $0; ls -A . bin conda | xargs; touch conda/bin/x' $PWD/home");
	expect_that(run, text_equal(run.out, "tool\n.: bin conda bin: tool conda: bin lib\n") &&
	                     strstr(run.err, "Read-only"));
}

Test(toolchains, a_venv_brings_its_packages_and_its_python) {
	skip_if_emulated();
	install_python("opt/py");
	static const char *const venvs[] = { "outside", "ws/.venv", "--copies ws/copied" };
	for (size_t i = 0; i < COUNT_OF(venvs); i++) {
		const struct run run = shell(
			"mkdir -p ws; opt/py/bin/python3 -m venv --without-pip %s; v=$(set -- %s; eval echo "
			"\\$$#); "
			"echo 'n = 42' >$(echo $v/lib/*/site-packages)/pkg.py; . $v/bin/activate; "
			"agentrun -w ws -- python -c 'import only_here, pkg; print(only_here.where, pkg.n)'",
			venvs[i], venvs[i]);
		expect_ok(run, "opt/py 42\n");
	}
}

Test(toolchains, a_shim_is_seen_through_and_never_run) {
	install_python(".pyenv/versions/3.9.2");
	install_python(".pyenv/versions/3.9.10");
	scratch_file(".pyenv/version", "3.9.2\n");
	scratch_file("ws/.python-version", "3.9\n");
	scratch_file(".pyenv/shims/python3", xasprintf("#!/bin/sh\ntouch %s/shim-ran", scratch()));
	const char *caller = "chmod +x .pyenv/shims/*; PATH=$PWD/.pyenv/shims:$PATH";
	const struct run global = shell("%s agentrun " ASK, caller),
					 local = shell("%s agentrun -w ws " ASK, caller);
	expect_ok(global, ".pyenv/versions/3.9.2\n");
	expect_ok(local, ".pyenv/versions/3.9.10\n");
	const struct run climbing =
		shell("echo ../../ws >ws/.python-version; %s agentrun -w ws " ASK, caller);
	expect_in(climbing, text_at(&climbing, "error.message"), "pyenv selects here is not installed");
	cr_assert_neq(shell("test -e shim-ran").exit, 0);
}

Test(toolchains, rustups_proxy_is_seen_through) {
	scratch_file(".cargo/bin/rustup", "#!/bin/sh\necho proxy");
	scratch_file(".cargo/credentials.toml", "token");
	scratch_file(".rustup/settings.toml", "default_toolchain = \"stable-x\"\n");
	scratch_file(".rustup/toolchains/stable-x/bin/cargo", "#!/bin/sh\necho stable; ls -A $1");
	scratch_file(".rustup/toolchains/1.70-x/bin/cargo", "#!/bin/sh\necho pinned");
	scratch_file("ws/rust-toolchain.toml", "[toolchain]\nchannel = \"1.70\"\n");
	const char *caller = "unset RUSTUP_HOME RUSTUP_TOOLCHAIN; HOME=$PWD PATH=$PWD/.cargo/bin:$PATH";
	shell("ln .cargo/bin/rustup .cargo/bin/cargo; chmod -R +x .cargo/bin .rustup/toolchains");
	const struct run usual = shell("%s agentrun -- cargo $PWD", caller),
					 pinned = shell("%s agentrun -w ws -- cargo", caller);
	expect_ok(usual, "stable\n.rustup\n");
	expect_ok(pinned, "pinned\n");
}

Test(toolchains, a_scripts_interpreter_comes_along_as_under_nvm) {
	scratch_file("nvm/v20/bin/fakenode", "#!/bin/sh\ncat $1 | tail -1");
	scratch_file("nvm/v20/lib/cli.js", "#!/usr/bin/env fakenode\nfrom lib\n");
	const struct run run = shell(
		"mkdir -p .local/bin; ln -s ../../nvm/v20/lib/cli.js .local/bin/cli; chmod -R +x nvm; "
		"HOME=$PWD PATH=$PWD/.local/bin:$PWD/nvm/v20/bin:$PATH agentrun -- cli");
	expect_ok(run, "from lib\n");
}

Test(toolchains, what_a_workspace_merely_points_at_is_not_mounted) {
	scratch_file("private/bin/python3", "#!/bin/sh\necho secret");
	scratch_file("private/lib/key", "secret");
	scratch_file("ws/cfg/pyvenv.cfg", xasprintf("home = %s/private/bin\n", scratch()));
	scratch_file("ws/cfg/bin/tool", xasprintf("#!/bin/sh\ncat %s/private/lib/key", scratch()));
	scratch_file("ws/line/bin/tool", xasprintf("#!%s/private/bin/python3\n", scratch()));
	shell("mkdir -p ws/link/bin; ln -s $PWD/private/bin/python3 ws/link/bin/tool; mkdir ws/folder; "
	      "ln -s python3 private/bin/tool; ln -s $PWD/private/bin ws/folder/bin; chmod -R +x ws "
	      "private");
	static const char *const pointers[] = { "cfg", "line", "link", "folder" };
	for (size_t i = 0; i < COUNT_OF(pointers); i++) {
		const struct run run =
			shell("PATH=$PWD/ws/%s/bin:$PATH agentrun -w ws -- tool", pointers[i]);
		expect_not_in(run, run.out, "secret");
		expect_not_in(run, json_at(&run, "audit.mounts"), "private");
	}
	const struct run control = shell("PATH=$PWD/private/bin:$PATH agentrun -w ws -- tool");
	expect_ok(control, "secret\n");
}

Test(toolchains, tools_keep_the_callers_order_and_leave_credentials_behind) {
	scratch_file("a/bin/both", "#!/bin/sh\necho a");
	scratch_file("b/bin/both", "#!/bin/sh\necho b");
	scratch_file("b/bin/one", "");
	scratch_file("a/bin/.env", "key");
	const struct run run = shell("chmod -R +x a b; PATH=$PWD/a/bin:$PWD/b/bin:$PATH agentrun "
	                             "--tool one --tool both -- sh -c 'both; ls -A $0' $PWD/a/bin");
	expect_ok(run, "a\nboth\n");
}

Test(toolchains, a_command_that_is_only_outside_gets_a_hint) {
	scratch_file("opt/kit/bin/mytool", "#!/bin/sh\necho ran");
	const char *caller = "chmod +x opt/kit/bin/*; PATH=$PWD/opt/kit/bin:$PATH";
	const struct run without = shell("%s agentrun -- sh -c mytool", caller);
	expect_in(without, text_at(&without, "hints.0"), "--tool mytool");
	const struct run with = shell("%s agentrun --tool mytool -- sh -c mytool", caller);
	expect_ok(with, "ran\n");
	const struct run nowhere = SH("no-such-tool");
	expect_json(nowhere, "hints", "[]");
}

Test(plots, show_leaves_a_file_for_each_figure) {
	skip_if_emulated();
	const struct run run = PYTHON(
		"import matplotlib.pyplot as p\np.plot([1]); p.figure(); p.show(); p.plot([2]); p.show()",
		"-t", "2m", "-e", "PYTHONPATH=/opt", "--inline-files", "1M");
	expect_ok(run, "");
	expect_files(run, "added file figure-1.png;added file figure-2.png;added file figure-3.png;");
	expect_that(run, text_starts_with(text_at(&run, "files.0.base64"), "iVBORw0KGgo"));
}
