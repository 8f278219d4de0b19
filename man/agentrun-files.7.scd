agentrun-files(7)

# NAME

agentrun-files - how files get into a run, and how its changes get out

# THE WORKSPACE

With *-w* _DIR_ the program works in _DIR_, and nothing is written there while it
runs. _/_ and home folders are refused. *audit.enforced.workspace* names the method:

*copy*
	For up to 1000 entries and 16M, and wherever an overlay cannot serve: Linux
	before 6.6, mounts beneath _DIR_, another owner or group among the first 1000
	entries, or, for root, a file system with no idmapped mounts. The copy lies in
	memory, outside the caps, and may have 4G and 500,000 entries. Sockets, FIFOs,
	devices and what you cannot read are left out.

*overlay*
	For the rest. It costs the same for any size. A file is copied when it is first
	written, which counts against *--disk*, and so is a folder that is renamed.

An overlay differs from a real folder in these ways, which *--workspace-mode copy* avoids:

- Writing to one of a host file's hard links parts it from the others.
- A file of another group, deeper in, cannot be written (EOVERFLOW).
- Renames go by the supervisor, so a signal can interrupt one (EINTR). A process whose
  current folder is renamed must enter it again. Under another seccomp listener a
  host's folder cannot be renamed (EXDEV), and *mv* copies it.
- Renaming a file onto another of its own names can give ESTALE.
- What changes on the host during the run may show inside, and a file that the host
  deletes after the program has changed it comes back as added.

A _FILE_ that lies in the workspace runs from there. Other code runs from _/run/code_,
with the workspace on *PYTHONPATH* and its _node_modules_ on *NODE_PATH*.

In a git worktree the repository comes too, if it points back at the worktree. git
works inside, but what it writes to that repository is discarded. A submodule as
the workspace has no repository: give its superproject.

## Masks

A masked path is absent inside, so git calls a tracked one deleted. It is never
deleted or replaced on the host. By default these are masked at the top level, in any
letter case: _.env\*_ (but not _.env.example_ and its like, or a venv), _.ssh_, _.aws_,
_.netrc_, _.npmrc_ and the others in the policy's _masks_. A masked link's target in the
workspace is masked too. Secrets deeper down, in _.git/config_ or in git's history are
not: use *--hide*.

## Inputs

*--in* copies into the working directory, over what the workspace has there. An input
that the program leaves alone is no change. *--ro* mounts, and a relative _DEST_ starts
at the working directory. Neither masks anything. A socket or FIFO in a mounted
folder leads nowhere. A folder with mounts beneath it is copied instead. A run may have
128 inputs and mounts.

# TOOLCHAINS

The command, a language's interpreter or compiler, and each *--tool* are found on your
*PATH*. If one lies outside the base system, *agentrun* mounts it read-only, follows
its links, _#!_ line and _pyvenv.cfg_, and puts its folder first on the *PATH* inside.

- Of a prefix such as a venv, a conda environment, an nvm version or _/opt/NAME_, it
  mounts _bin_, _lib_, _include_, _share_ and the rest of the policy's _toolchains.parts_,
  and so not _etc_ or dot files. A part with credentials at its top stays out.
- Of a home folder, _~/.local_ or _~/.cargo_, it mounts only the command's own file.
- No shim is run. The version is read as pyenv, rbenv, nodenv, goenv or rustup would
  read it, apart from *rustup override*. Another manager's shim is an error.
- What a file of the workspace or the code points at is mounted only if it is an
  installation of Python, Node, Rust, Java or Go.

Commands that the program starts are not known beforehand: name them with *--tool*. If
one is missing, a hint says so. *-e PATH=...* turns the look-up of the command off.

# HELD FILES

The main way out of a sandbox is a file that the host later runs. So *--out*, *--apply*
and *apply* hold these back, at any depth and in any letter case, deletions included.
*held* in *files* gives the reason.

*dot_path*
	Any path with a piece that starts with a dot. Exceptions are _.gitignore_,
	_.gitkeep_ and _.keep_, and git's data: _objects_, _refs_, _logs_, _index_,
	_HEAD_, _packed-refs_ and _shallow_, less alternates and replacement refs.

*auto_run*
	_\*.pth_, _\*.pyc_, _AGENTS.md_ and the other names in the policy's _hold_.

*bare_repository*
	Anything in a folder that git would take for one.

*link*
	A symlink that is absolute, leaves the tree or leads to a held path.

*git_incomplete*
	The rest of a repository's data, when part of it is held. That is so with a
	submodule's new commits, a merge or rebase under way, and the removal of _.git_.

*moved_to_held*
	A deletion whose very bytes went to a held path.

*--trust* _GLOB_ lets those through. A glob with no slash matches a name at any depth,
and one that matches a folder matches all in it. Nothing lets these through:
*special_file* (a socket, FIFO or device), *masked*, *protected* (the run's own policy, log or
key, a file that its output or result goes to, or a link in the place of a path that it was given), and *too_large* (a file whose holes
take it past *--disk*, or a large one of a cancelled run).

A file that a later command of a pipeline writes, as *tee* does, is not protected: keep it elsewhere.

The rules go by name. They do not know that your _core.hooksPath_, or a link that is
already in the workspace, makes some ordinary folder special.

# APPLYING

- If a path that the run changed has also changed on the host since the run began,
  the error is *conflict* and nothing is written. A path that is already as the run
  left it is no conflict. *--out* overwrites files instead.
- No link is followed. Set-id bits are dropped. Modes, times and hard links among the
  changed files are kept, and a replaced file keeps its owner where you may set that.
- Every new file is first written to _.agentrun-staging_ and synced, so a full disk
  changes nothing. Each is then renamed into place. A file for another mount beneath
  the folder is written there only at its turn.
- New files go in before old ones go, and git's objects before its refs. If *agentrun*
  is killed meanwhile, each file is whole and the repository is sound. Applying a saved
  set again finishes the work, and any later apply removes the staging folder.

With *--save* beside *--apply*, the set is saved first, so a conflict loses no work.

# SEE ALSO

*agentrun*(1), *agentrun-changes*(5)
