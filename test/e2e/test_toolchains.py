"""The command means what it means in the caller's shell, and brings no more than it needs."""

import json

import pytest
from runs import in_python, in_shell, output, write

WHICH_PYTHON = "-l python -c 'import only_here; print(only_here.where)'"


def write_programs(folder, files):
    write(folder, files, mode=0o755)


def install_python(host, prefix):
    """A Python of its own, with a module that only it has and credentials beside it."""
    host.sh(f"""
        p={prefix}; v=$(basename "$(readlink -f /usr/bin/python3)")
        mkdir -p $p/bin $p/lib/$v $p/etc
        cp /usr/bin/$v $p/bin; ln -s $v $p/bin/python3; ln -s /usr/lib/$v/* $p/lib/$v
        echo "where = '$p'" >$p/lib/$v/only_here.py
        echo token >$p/etc/npmrc; echo token >$p/.netrc
    """)


def test_a_prefix_first_on_the_path_is_the_one_that_runs(host):
    install_python(host, "home/conda")
    host.sh("ln -s conda home/current")
    run = host.try_sh(f"HOME=$PWD/home PATH=$PWD/home/current/bin:$PATH agentrun {WHICH_PYTHON}")
    assert output(run) == "home/conda\n"
    assert "No module named" in host.try_sh(f"agentrun {WHICH_PYTHON}").stderr


def test_only_what_a_tool_needs_comes_and_read_only(host):
    install_python(host, "home/conda")
    write(host.ws, {"home/.ssh/id": "key", "home/bin/secrets.txt": "key"})
    write_programs(host.ws, {"home/bin/tool": "#!/bin/sh\necho tool"})
    run = host.try_sh(
        "HOME=$PWD/home PATH=$PWD/home/conda/bin:$PWD/home/bin:$PATH "
        "agentrun --tool python3 --tool tool -- "
        "sh -c 'tool; cd $0; ls -A . bin conda | xargs; touch conda/bin/x' $PWD/home"
    )
    assert run.stdout == "tool\n.: bin conda bin: tool conda: bin lib\n"
    assert "Read-only" in run.stderr


@pytest.mark.slow
@pytest.mark.parametrize("venv, options", [
    ("outside", ""), ("project/.venv", ""), ("project/copied", "--copies"),
])
def test_a_venv_brings_its_packages_and_its_python(host, venv, options):
    install_python(host, "opt/py")
    host.sh(f"mkdir project; opt/py/bin/python3 -m venv --without-pip {options} {venv}")
    (packages,) = (host.ws / venv).glob("lib/*/site-packages")
    write(packages, {"pkg.py": "n = 42\n"})
    run = host.try_sh(
        f". {venv}/bin/activate && "
        "agentrun -w project -- python -c 'import only_here, pkg; print(only_here.where, pkg.n)'"
    )
    assert output(run) == "opt/py 42\n"


def test_a_shim_is_seen_through_and_never_run(host):
    install_python(host, ".pyenv/versions/3.9.2")
    install_python(host, ".pyenv/versions/3.9.10")
    write(host.ws, {".pyenv/version": "3.9.2\n", "project/.python-version": "3.9\n"})
    write_programs(host.ws, {".pyenv/shims/python3": f"#!/bin/sh\ntouch {host.ws}/shim-ran"})
    caller = "PATH=$PWD/.pyenv/shims:$PATH agentrun"
    assert output(host.try_sh(f"{caller} {WHICH_PYTHON}")) == ".pyenv/versions/3.9.2\n"
    assert output(host.try_sh(f"{caller} -w project {WHICH_PYTHON}")) == ".pyenv/versions/3.9.10\n"
    write(host.ws, {"project/.python-version": "../../project\n"})
    climbing = host.try_sh(f"{caller} -w project {WHICH_PYTHON}")
    assert "pyenv selects here is not installed" in climbing.error["message"]
    assert not (host.ws / "shim-ran").exists()


def test_rustups_proxy_is_seen_through(host):
    write(host.ws, {
        ".cargo/credentials.toml": "token",
        ".rustup/settings.toml": 'default_toolchain = "stable-x"\n',
        "project/rust-toolchain.toml": '[toolchain]\nchannel = "1.70"\n',
    })
    write_programs(host.ws, {
        ".cargo/bin/rustup": "#!/bin/sh\necho proxy",
        ".rustup/toolchains/stable-x/bin/cargo": "#!/bin/sh\necho stable; ls -A $1",
        ".rustup/toolchains/1.70-x/bin/cargo": "#!/bin/sh\necho pinned",
    })
    host.sh("ln .cargo/bin/rustup .cargo/bin/cargo")
    caller = "HOME=$PWD PATH=$PWD/.cargo/bin:$PATH agentrun"
    assert output(host.try_sh(f"{caller} -- cargo $PWD")) == "stable\n.rustup\n"
    assert output(host.try_sh(f"{caller} -w project -- cargo")) == "pinned\n"


def test_a_scripts_interpreter_comes_along_as_under_nvm(host):
    write_programs(host.ws, {
        "nvm/v20/bin/fakenode": "#!/bin/sh\ncat $1 | tail -1",
        "nvm/v20/lib/cli.js": "#!/usr/bin/env fakenode\nfrom lib\n",
    })
    host.sh("mkdir -p .local/bin; ln -s ../../nvm/v20/lib/cli.js .local/bin/cli")
    run = host.try_sh("HOME=$PWD PATH=$PWD/.local/bin:$PWD/nvm/v20/bin:$PATH agentrun -- cli")
    assert output(run) == "from lib\n"


@pytest.mark.parametrize("pointer", ["cfg", "line", "link", "folder"])
def test_what_a_workspace_merely_points_at_is_not_mounted(host, pointer):
    private = host.ws / "private"
    write_programs(host.ws, {
        "private/bin/python3": "#!/bin/sh\necho secret",
        "private/lib/key": "secret",
        "project/cfg/pyvenv.cfg": f"home = {private}/bin\n",
        "project/cfg/bin/tool": f"#!/bin/sh\ncat {private}/lib/key",
        "project/line/bin/tool": f"#!{private}/bin/python3\n",
    })
    host.sh("""
        mkdir -p project/link/bin project/folder; ln -s python3 private/bin/tool
        ln -s $PWD/private/bin/python3 project/link/bin/tool
        ln -s $PWD/private/bin project/folder/bin
    """)
    run = host.try_sh(f"PATH=$PWD/project/{pointer}/bin:$PATH agentrun -w project -- tool")
    assert "secret" not in run.stdout and "private" not in json.dumps(run.audit["mounts"])
    control = host.try_sh("PATH=$PWD/private/bin:$PATH agentrun -w project -- tool")
    assert output(control) == "secret\n"


def test_tools_keep_the_callers_order_and_leave_credentials_behind(host):
    write_programs(host.ws, {
        "a/bin/both": "#!/bin/sh\necho a",
        "a/bin/.env": "key",
        "b/bin/both": "#!/bin/sh\necho b",
        "b/bin/one": "",
    })
    run = host.try_sh(
        "PATH=$PWD/a/bin:$PWD/b/bin:$PATH "
        "agentrun --tool one --tool both -- sh -c 'both; ls -A $0' $PWD/a/bin"
    )
    assert output(run) == "a\nboth\n"


def test_a_command_that_is_only_outside_gets_a_hint(host):
    write_programs(host.ws, {"opt/kit/bin/mytool": "#!/bin/sh\necho ran"})
    caller = "PATH=$PWD/opt/kit/bin:$PATH agentrun"
    assert "--tool mytool" in host.try_sh(f"{caller} -- sh -c mytool").hints[0]
    assert output(host.try_sh(f"{caller} --tool mytool -- sh -c mytool")) == "ran\n"
    assert in_shell(host, "no-such-tool").hints == []


@pytest.mark.slow
def test_showing_plots_leaves_a_file_for_each_figure(host):
    code = "import matplotlib.pyplot as p\np.plot([1]); p.figure(); p.show(); p.plot([2]); p.show()"
    run = in_python(host, code, "-t", "2m", "-e", "PYTHONPATH=/opt", "--inline-files", "1M")
    assert output(run) == ""
    assert run.changes == [f"added file figure-{number}.png" for number in (1, 2, 3)]
    assert run.files[0]["base64"].startswith("iVBORw0KGgo")


@pytest.mark.parametrize("command", ["bash -c '{}'", "bash -lc '{}'", "make -s", "env {}"])
def test_a_shell_or_a_makefile_gets_the_callers_python(host, command):
    install_python(host, "opt/py")
    line = "python3 where.py"
    write(host.ws / "project", {
        "Makefile": f"all:;{line}", "where.py": "import only_here; print(only_here.where)",
    })
    run = host.try_sh(f"PATH=$PWD/opt/py/bin:$PATH agentrun -w project -- {command.format(line)}")
    assert output(run) == "opt/py\n"


def test_a_tool_late_on_the_path_hides_none_of_the_systems(host):
    write_programs(host.ws, {"opt/bin/deno": "#!/bin/sh\necho deno", "opt/bin/cat": "#!/bin/false"})
    write(host.ws, {"opt/package.json": ""})
    run = host.try_sh("PATH=$PATH:$PWD/opt/bin agentrun -- sh -c 'deno | cat'")
    assert output(run) == "deno\n"


@pytest.mark.slow
def test_a_venv_of_the_workspace_works_from_a_shell(host):
    install_python(host, "opt/py")
    host.sh("ln -s py opt/alias; opt/alias/bin/python3 -m venv --without-pip project/.venv")
    script = ". .venv/bin/activate; python -c 'import only_here; print(only_here.where)'"
    assert output(in_shell(host, script, "-w", "project")) == "opt/py\n"


def test_java_home_comes_with_what_it_names(host):
    write_programs(host.ws, {"opt/jdk/bin/java": "#!/bin/sh\necho mine"})
    run = host.try_sh("JAVA_HOME=$PWD/opt/jdk agentrun -- sh -c '$JAVA_HOME/bin/java'")
    assert output(run) == "mine\n"


@pytest.mark.parametrize("root, folders, file, text", [
    (".pyenv", "versions/3.13.1 versions/3.13.2t versions/3.13.3rc1", ".python-version", "3.13"),
    (".pyenv", "versions/3.13.1", ".python-version", "\ufeffpython-3.13.1\r\n"),
    (".pyenv", "versions/3.13.1/envs/a", ".python-version", "3.13.1/envs/a"),
    (".nodenv", "versions/20.1.0", ".node-version", "v20.1.0"),
    (".rbenv", "versions/3.2.2", ".ruby-version", "ruby-3.2.2"),
    (".asdf", "installs/nodejs/20.1 installs/nodejs/22.0", ".tool-versions", "a 1\nnodejs 20.1"),
    ("mise", "installs/node/20.1.0 installs/node/22.0.0", "mise.toml", '[tools]\nnode = "20" # a'),
])
def test_each_way_of_naming_a_version_is_understood(host, root, folders, file, text):
    write_programs(host.ws / root, {
        "shims/node": "#!/bin/false",
        **{f"{each}/bin/node": f"#!/bin/sh\necho {each}" for each in folders.split()},
    })
    write(host.ws, {f"project/{file}": text})
    caller = f"PATH=$PWD/{root}/shims:$PATH agentrun -w project -- sh -c 'node -v'"
    assert output(host.try_sh(caller)) == folders.split()[0] + "\n"
    write(host.ws, {f"project/{file}": text.replace("3", "4").replace("20", "21")})
    assert "Any node in the sandbox is the system's" in host.try_sh(caller).all_hints


def test_rustups_override_is_obeyed(host):
    overrides = f'default_toolchain = "stable"\n[overrides]\n"{host.ws}/project" = "nightly"\n'
    write(host.ws, {".rustup/settings.toml": overrides, "project/a/b": ""})
    write_programs(host.ws, {
        ".cargo/bin/rustup": "#!/bin/false",
        ".cargo/bin/cargo": "#!/bin/false",
        ".rustup/toolchains/nightly-x86/bin/cargo": "#!/bin/sh\necho latest",
        ".rustup/toolchains/nightly-2024-01-01-x86/bin/cargo": "#!/bin/sh\necho dated",
    })
    run = host.try_sh("HOME=$PWD PATH=$PWD/.cargo/bin:$PATH agentrun -w project/a -- cargo")
    assert output(run) == "latest\n"


def test_a_server_says_which_of_the_callers_tools_it_leaves_out(host):
    install_python(host, "opt/py")
    server = "PATH=$PWD/opt/py/bin:$PATH agentrun batch"
    assert "your own python3" in host.try_sh(server).complained
    assert "python3" not in host.try_sh(f"{server} --tool python3").complained


@pytest.mark.parametrize("record", ["storeDir: /s/pnpm/v3\n", '{\n  "storeDir": "/s/pnpm/v10",\n}'])
def test_pnpm_is_pointed_at_the_store_that_the_project_was_installed_from(host, record):
    write(host.ws, {"node_modules/.modules.yaml": record})
    script = "mkdir -p $npm_config_store_dir; echo $npm_config_store_dir"
    assert output(in_shell(host, script, "-w", ".")) == "/s/pnpm\n"


@pytest.mark.parametrize("named", ["$PWD", "."])
def test_a_workspace_is_there_under_the_name_that_the_caller_knows(host, named):
    host.sh("mkdir -p disk/project; ln -s disk link; echo text >disk/project/f")
    assert output(host.try_sh(f"cd link/project; agentrun -w {named} -- cat $PWD/f")) == "text\n"


def test_a_script_of_the_callers_comes_only_if_it_is_named(host):
    write_programs(host.ws, {"own/bin/make": "#!/bin/sh\necho own", "own/bin/deploy": "canary"})
    caller = "PATH=$PWD/own/bin:$PATH agentrun"
    script = f"make -v | head -c 3; ls {host.ws}/own/bin"
    run = host.try_sh(f"{caller} -- sh -c '{script}'")
    assert run.stdout == "GNU" and "--tool make" in run.all_hints
    assert output(host.try_sh(f"{caller} --tool make -- sh -c '{script}'")) == "owndeploy\nmake\n"


def test_a_workspace_gets_a_python_only_through_a_venv_and_without_its_packages(host):
    install_python(host, "opt/py")
    (library,) = host.ws.glob("opt/py/lib/python3*")
    write(library, {"site-packages/private.py": ""})
    host.sh(f"""
        mkdir -p project/a/bin project/b/bin; ln -s $PWD/opt/py project/link
        ln -s $PWD/opt/py/bin/python3 project/a/bin
        echo '#!{host.ws}/opt/py/bin/python3' >project/b/bin/python3
        : >project/b/pyvenv.cfg
    """)
    script = f"cd {library} && ls only_here.py site-packages/private.py"
    assert in_shell(host, script, "-w", "project").stdout == ""
    write(host.ws, {"project/a/pyvenv.cfg": ""})
    assert in_shell(host, script, "-w", "project").stdout == "only_here.py\n"
    assert in_shell(host, script, "-w", "project", "--hide", "a").stdout == ""


def test_the_version_is_the_one_chosen_where_the_command_starts(host):
    for version in "1", "2":
        prefix = host.ws / ".pyenv/versions" / version
        write_programs(prefix, {"bin/python3": f"#!/bin/sh\necho {version}"})
    write_programs(host.ws, {".pyenv/shims/python3": "#!/bin/false"})
    write(host.ws, {"project/.python-version": "1", "project/sub/.python-version": "2"})
    run = host.try_sh("PATH=$PWD/.pyenv/shims:$PATH agentrun -w project -C sub -- python3")
    assert output(run) == "2\n"
