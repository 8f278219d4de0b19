agentrun-files(7)

# NAME

agentrun-files - how files get into a run, and how its changes get out

# DESCRIPTION

A run works on a private view of your project. *--apply* writes its changes back if it succeeds,
all of them or none, and *agentrun undo* takes them back:

```
agentrun -p build -w . --apply -- sh -c 'black . && git commit -qam Format'
agentrun undo --list
agentrun undo
```

# THE WORKSPACE

With *-w* _DIR_ the program works in _DIR_, and nothing is written there while it
runs. _/_ and home folders are refused. *audit.enforced.workspace* names the method:

*copy*
	For up to 1000 entries and 16M, and wherever an overlay cannot serve: Linux
	before 6.6, mounts beneath _DIR_, another owner or group among the first 3000
	entries, or, for root, a file system with no idmapped mounts. The copy lies in
	memory, outside the caps, and may have 4G and 500,000 entries. Sockets, FIFOs,
	devices and what you cannot read are left out.

*overlay*
	For the rest. It costs the same for any size. A file is copied when it is first
	written, which counts against *--disk*, and so is a folder that is renamed.

An overlay differs from a real folder in these ways, which *--workspace-mode copy* avoids:

- Writing to one of a host file's hard links parts it from the others.
- A file of another owner or group, beyond those 3000 entries, cannot be written (EACCES or
  EOVERFLOW). A hint then names the option.
- The supervisor intercepts *rename*(2), so a signal can interrupt one (EINTR).
- To rename one of the host's folders, *agentrun* pauses every other thread while it moves the
  files. It answers EXDEV, with nothing changed, if a process is in that folder or has it open, if
  there is no room, under a debugger or another seccomp listener, and behind gVisor or a VM.
  *mv* then copies the folder.
- Renaming a file onto another of its own names can give ESTALE.
- What changes on the host during the run may show inside, and a file that the host
  deletes after the program has changed it comes back as added.

A _FILE_ that lies in the workspace runs from there. Other code runs from _/run/code_,
with the workspace on *PYTHONPATH* and its _node_modules_ on *NODE_PATH*.

## Masks

A masked path is absent inside. It is never deleted or replaced on the host. By default these are masked at the top level, in any
letter case: _.env\*_ (but not _.env.example_ and its like, or a venv), _.ssh_, _.aws_,
_.netrc_, _.npmrc_ and the others in the policy's _masks_. A masked link's target in the
workspace is masked too. Secrets deeper down, in _.git/config_ or in git's history are
not: use *--hide*.

Under an overlay, credentials that you create during a run are masked too. A name that the policy
spells out, such as _.env_, is hidden from the start. One that only matches a pattern, such as
_.env.mine_, is hidden when the supervisor next looks, some 10 ms later.

*agentrun*'s own state folder is masked in every workspace, input and mount.

## Inputs

*--in* copies into the working directory, over what the workspace has there. An input
that the program leaves alone is no change. *--ro* mounts, and a relative _DEST_ starts
at the working directory. Neither masks credentials. A socket or FIFO in a mounted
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
	Any path with a piece that starts with a dot. The exceptions are _.gitignore_,
	_.gitkeep_, _.keep_, and git's data: see *GIT*.

*auto_run*
	_\*.pth_, _\*.pyc_, _AGENTS.md_ and the other names in the policy's _hold_.

*bare_repository*
	Anything in a folder that git would take for one.

*link*
	A symlink that is absolute, leaves the tree or leads to a held path, also through other links.

*incomplete_folder*
	Everything in a new folder that cannot work without a held file: a venv, or a _node_modules_
	with a _.bin_ or _.pnpm_. Trust the folder to get it.

*git_incomplete*
	The rest of a repository's data, when part of it is held.

*moved_to_held*
	The old place of a file that was moved to a held path: see *Moves*.

A new folder in which everything is held is not made.

*--trust* _GLOB_ lets those through. A glob with no slash matches a name at any depth,
and one that matches a folder matches all in it, except the settings of a repository there:
*--trust node_modules* leaves _node_modules/x/.git/hooks_ held.

Nothing lets these through: *special_file* (a socket, FIFO or device), *masked*, and *protected*
(the run's own policy, log or key, a file that its output or result goes to, the state folder, or a
link in the place of a path that the run was given).

A file that a later command of a pipeline writes, as *tee* does, is not protected: keep it elsewhere.

The rules go by name. They do not know that your _core.hooksPath_, or a link that is
already in the workspace, makes some ordinary folder special.

## Moves

A move is one change. If the new place is held, the old place stays as it was, even if the program
edited the file afterwards or put another in its place.

A renamed file is known by its inode, and up to 8192 of them even after an editor has replaced them. A file that was copied and then deleted, as *mv* does by way
of _/tmp_, is known by its bytes, by its name less the dots, or by having most of its lines in held
files. One that was compressed or encoded into a held file is not recognised, and only
*agentrun undo* brings it back.

An overlay can forget where a renamed file came from. If such a file is held and the apply would
remove any other, the error is *held* and nothing is written.

# APPLYING

An apply is all or nothing. If it cannot finish, it puts back what it had done, and *applied* is
false. Changes that could not all be listed and read are never applied, saved or copied out.

- If a path that the run changed has also changed on the host since the run began, or the workspace
  was moved or replaced, the error is *conflict*. A path that is already as the run
  left it is no conflict. *--out* overwrites files instead.
- No link is followed. Set-id bits are dropped. Modes, times, holes and hard links among the
  changed files are kept, and a replaced file keeps its owner where you may set that.
- Applies to one folder take turns, by *flock*(2) on it. After 10 s behind any other holder of that
  lock, the error is *conflict* and names the process.
- New files are first written to _.agentrun-staging_ and synced. A signal until then cancels the
  apply. After that there are only renames, and a signal no longer stops them.
- If *agentrun* is killed during the renames, the next *--apply*, *apply* or *undo* in that folder
  first finishes them, or rolls them back if it cannot. It leaves alone any path that you have changed
  since. Until then each file is whole and the repository is sound. After a power cut this relies on
  a file system that keeps renames in order, as ext4, XFS and btrfs do.

On a disk with no room even for the list of steps, an apply that only deletes does so outright, and
cannot be undone.

With *--save* beside *--apply*, the set is saved first, so an error loses no work.

# UNDO

Each apply keeps the files that it replaced or deleted. *agentrun undo* [_DIR_] takes back the latest
apply to _DIR_, and the one before that if you run it again. An undo is itself all or nothing, gives
*conflict* if a file has changed since, and cannot be undone. It passes over an apply that kept no record.

Files come back with their owner, mode, time and extended attributes. A folder that you have since put
files in stays, and so do a commit's objects if a ref or an index has been set since. A file that has other
hard links comes back as one of them, with any edit made through them.

Records last for *--undo-keep*, and the oldest go first past *--undo-max*. If none can be kept, the
apply still happens, *undo* in the result is false, and a hint says why. *--out* keeps none. See
*agentrun-undo*(5) for the store.

# GIT

After a git command under *--apply*, the host's HEAD, index and tracked files are as that command
would have left them with no sandbox, or they are untouched. Commits, switches, merges and rebases
(finished or stopped at a conflict), cherry-picks and stashes need no *--trust*.

If the repository needs a held file, such as a tracked _.vscode/settings.json_ that differs between two
branches, nothing is written. The error is *held*, and its hint gives the options that would do. If git
left no trace and the command does not have the word *git* in it, only that one file is held.

In _.git_:

- Objects, refs, reflogs, the index and the state of an operation under way are written. So is
  _config_, if it changes only in a branch's upstream; and a new repository's, if it has only what
  *git init* and an HTTPS or local *git clone* write, and a name and address.
- Hooks, any other change to _config_, and unknown files are held, and the rest is written without them.
- These are held, and so stop the apply: alternates, replacement refs, reftables, a rebase with an
  *exec* line or a merge strategy, *git am* or *git bisect* under way, a merge's autostash, a sparse
  checkout, a submodule that comes or goes, and another worktree's files. So is a held file that a
  stash takes away or brings back.

An index in which *git status* only refreshed the cached times is no change and no conflict, whichever
side ran it. A git lock on the host is a conflict. So is removing objects after the host has set a ref,
and setting a ref after the host has packed them.

*Linked worktrees*
	The repository comes too, if it points back at the worktree. Its changes are listed, trusted and
	applied as paths under _.git/_.

*A folder below the top, or a submodule*
	git finds no repository, since the history above was not given. A hint names the folder to give.

*Masked files*
	git takes the tracked ones for unchanged. A command that would change or
	remove one gives the error *held*, as does *git commit* with a path that covers one. With a split index, any change to the index does.

*Your settings*
	git inside gets your name and address, your ignore list and attributes, and your choices for line
	ends, merging and rebasing. It gets no credential, helper, alias, remote, signing key or global
	hook, so your commits are unsigned. *agentrun* asks the system's *git config*, 2.26 or later.

*Filters*
	A filter or merge driver that the workspace's attributes name runs inside. If its program is not
	there, git fails rather than go on without it: add *--tool*.

# SEE ALSO

*agentrun*(1), *agentrun-changes*(5), *agentrun-undo*(5)
