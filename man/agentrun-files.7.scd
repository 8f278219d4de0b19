agentrun-files(7)

# NAME

agentrun-files - how files get into a run, and how its changes get out

# DESCRIPTION

With *-w*, a run works on a private view of your project, called the workspace. If the run succeeds,
*--apply* writes its changes back, either all of them or none. *agentrun undo* reverts them:

```
agentrun -p build -w . --apply -- sh -c 'black . && git commit -qam Format'
agentrun undo --list
agentrun undo
```

# THE WORKSPACE

With *-w* _DIR_ the program works in _DIR_, but nothing is written to the real _DIR_ while it runs.
_DIR_ cannot be _/_ or a home directory. *agentrun* uses one of two methods, and
*audit.enforced.workspace* in the result says which:

*copy*
	Used for a workspace of up to 1000 entries and 16M. It is also used wherever an overlay
	cannot work: on Linux before 6.6; if something is mounted beneath _DIR_; if any of the first
	3000 entries has another owner or group; or if the caller is root and the file system has no
	idmapped mounts. The copy is kept in memory and does not count toward the caps. It may have
	up to 4G and 500,000 entries. It leaves out sockets, FIFOs, devices and files that you
	cannot read.

*overlay*
	Used for every other workspace. Setting it up takes the same time whatever the size of the
	workspace. A file is copied when the program first writes to it, and a directory when the
	program renames it. These copies count toward *--disk*.

An overlay differs from a real directory in the following ways. *--workspace-mode copy* avoids all
of them.

- If a host file has several hard links, writing to one of them does not change the others.
- A file with another owner or group, if it was not among those first 3000 entries, cannot be
  written (EACCES or EOVERFLOW). A hint in the result then names the option to use.
- *agentrun* intercepts *rename*(2), so a signal can interrupt the call (EINTR).
- When the program renames a directory that came from the host, *agentrun* pauses all other threads
  in the sandbox while it moves the files. The call fails with EXDEV and changes nothing if a
  process has that directory open or as its working directory, if there is not enough space, under a
  debugger or another seccomp listener, and behind another wall. *mv* then falls back to copying
  the directory.
- Renaming a file onto another hard link to the same file can fail with ESTALE.
- Changes made on the host during the run may be visible in the sandbox. If the host deletes a file
  after the program has changed it, the file is reported as added.

A source _FILE_ inside the workspace runs from its place there. Any other code runs from
_/run/code_, with the workspace on *PYTHONPATH* and the workspace's _node_modules_ on *NODE_PATH*.

## Masks

A masked path does not exist in the sandbox, and *agentrun* never deletes or replaces it on the
host. By default these names are masked at the top level of the workspace, in any letter case:
_.env\*_, _.ssh_, _.aws_, _.netrc_, _.npmrc_ and the others in the policy's _masks_. Templates such
as _.env.example_ are not masked, and neither is a venv. If a masked name is a symlink to a path in
the workspace, that path is masked too. Secrets in subdirectories, in _.git/config_ or in git's
history are not masked: use *--hide* for them.

With an overlay, credential files that you create on the host during a run are masked too. A name
that the policy lists exactly, such as _.env_, is hidden from the start. A name that only matches a
pattern, such as _.env.mine_, is hidden when *agentrun* next checks the directory, about 10 ms
later.

*agentrun*'s own state directory is masked in every workspace, input and mount.

## Inputs

*--in* copies a file or directory into the working directory, replacing what the workspace has at
that path. An input that the program does not modify is not reported as a change.

*--ro* mounts a file or directory read-only. A relative _DEST_ starts at the working directory. A
socket or FIFO in a mounted directory is not connected to the one on the host. A directory that has
other mounts beneath it is copied instead of mounted.

Neither option masks credentials. A run may have 128 inputs and mounts in total.

# TOOLCHAINS

*agentrun* looks on your *PATH* for the command, for a language's interpreter or compiler, for each
*--tool*, and for the usual commands that a shell or a Makefile may start, such as *python3*, *node*,
*cargo* and *go*. If one is outside the base system, *agentrun* mounts it read-only and puts its
directory on the sandbox's *PATH*, in your order. It also follows the command's symlinks, _#!_ line
and _pyvenv.cfg_ to find what else the command needs. It does so for a venv at the top of the
workspace or of *-C*, but without its base Python's _site-packages_; and for *JAVA_HOME*, *VIRTUAL_ENV* and *CONDA_PREFIX*, which it passes on.

- If the command is in an installation prefix, such as a venv, a conda environment, an nvm version
  or _/opt/NAME_, *agentrun* mounts _bin_, _lib_, _include_, _share_ and the other subdirectories in
  the policy's _toolchains.parts_. It does not mount _etc_ or dot files, or a subdirectory that has
  credential files at its top level.
- If the prefix is a home directory, _~/.local_ or _~/.cargo_, it mounts only the command's own
  file.
- A usual command that you did not name brings its prefix only if that looks like an installation.
  A script of your own is left out, and a hint says so.
- If the command is in _/nix/store_, and always on NixOS, it mounts the whole store.
- It never runs a version manager's shim. It works out the selected version as pyenv, rbenv, nodenv,
  goenv, jenv, asdf, mise or rustup would. If that is not installed, or the shim is another
  manager's, the run is refused; or, for a command that it did not name, gets a hint.
- If the code or a file in the workspace points to a path outside, that path is mounted only if it
  is an installation of Python, Node, Rust, Java or Go.

Name any other command that the program will start with *--tool*. If one is missing, a hint says so.
If you set *-e PATH=...*, *agentrun* does not look commands up on the host. A compiled program with
*--cases*, or a command such as *cat* that starts no other, brings only what it names. A locked run, *batch* and
*mcp* without a session bring only each *--tool*; the two servers say what they leave out.

Stores of packages, such as _~/.m2_ and _~/.cargo/registry_, may hold private code and are not
mounted; use *--ro* or *--in*. pnpm gets an empty store at the path that _node_modules_ came from.

# HELD FILES

The main way for a program to escape a sandbox is to leave a file that the host runs later. *--out*,
*--apply* and *agentrun apply* therefore _hold_ the changes below: they report them but do not write
them. The rules apply at any depth and in any letter case, and to deletions too. In the result, the
*held* key of an entry in *files* gives the reason:

*dot_path*
	Any path with a component that starts with a dot. The exceptions are _.gitignore_,
	_.gitkeep_, _.keep_, and git's data: see *GIT*.

*auto_run*
	_\*.pth_, _\*.pyc_, _AGENTS.md_ and the other names in the policy's _hold_.

*bare_repository*
	Anything in a directory that git would treat as a bare repository.

*link*
	A symlink that is absolute, points outside the tree or points to a held path, whether
	directly or through other symlinks.

*incomplete_folder*
	Everything in a new directory that cannot work without a held file: a venv, or a
	_node_modules_ that contains _.bin_ or _.pnpm_. To have it written, name the directory with
	*--trust*.

*git_incomplete*
	The rest of a repository's data, when part of that data is held.

*moved_to_held*
	The old path of a file that was moved to a held path: see *Moves*.

If everything in a new directory is held, the directory is not created.

*--trust* _GLOB_ releases matching files that are held for the reasons above. A glob with no slash
matches a name at any depth. A glob that matches a directory matches everything in it, except the
settings of a git repository inside it: *--trust node_modules* leaves _node_modules/x/.git/hooks_
held.

*--trust* never releases files that are held for these reasons:

*special_file*
	A socket, FIFO or device.

*masked*
	A masked path.

*protected*
	The run's own policy, audit log, key, *--runtime* or *--kernel*; a file that the run's output
	or result is written to; *agentrun*'s state directory; or a symlink that would replace a path
	given in the run's options.

A file that a later command in a pipeline writes, as *tee* does, is not protected, so keep it
outside the workspace.

The rules look at names. They cannot tell that your _core.hooksPath_, or a symlink that is already
in the workspace, gives an ordinary directory a special meaning.

## Moves

*agentrun* treats a move as one change. If the new path is held, the host keeps the original file at
the old path, even if the program edited the file after moving it or created another file at the old
path.

*agentrun* recognises a renamed file by its inode. It keeps track of up to 8192 renamed files even
after an editor has replaced them with new inodes. A file can also be moved by copying and deleting
it, as *mv* does by way of _/tmp_. *agentrun* recognises such a move if the contents are the same,
if the paths are the same apart from leading dots, or if most of the file's lines appear in held
files. It does not recognise a file that was compressed or encoded into a held file. The original is
then deleted, and only *agentrun undo* can restore it.

An overlay can lose track of where a renamed file came from. If such a file is held and the apply
would remove any other file, the apply fails with the error *held* and writes nothing.

# APPLYING

An apply is all or nothing. If it cannot finish, it rolls back what it had done, and *applied* is
false in the result. If *agentrun* could not list and read all of the changes, it does not apply,
save or copy out any of them.

- The apply fails with the error *conflict* if a path that the run changed has also changed on the
  host since the run began, or if the workspace was moved or replaced. A path that already matches
  what the run left is not a conflict. *--out* does not check for conflicts, and overwrites files.
  On a network file system, *agentrun* touches the workspace's folder to read the server's clock.
- The apply follows no symlink and drops set-id bits. It preserves modes, times, holes, and hard
  links among the changed files. A replaced file keeps its owner, if you are permitted to set that
  owner.
- Applies to the same directory run one at a time, using *flock*(2) on the directory. An apply waits
  up to 10 s for that lock, or about 5 minutes while other applies are at work. It then fails with
  *conflict*, and the error names the process that holds the lock.
- New files are first written to _.agentrun-staging_ and synced to disk. Until then, a signal
  cancels the apply. The remaining steps are all renames, and a signal no longer interrupts them.
- If *agentrun* is killed during the renames, the next *--apply*, *apply* or *undo* in that
  directory first completes them, or rolls them back if it cannot. It skips any path that you have
  changed since. In the meantime, no file is partly written and the git repository is not corrupt.
  After a power cut, this relies on a file system that keeps renames in order, as ext4, XFS and
  btrfs do.

If the disk is too full even to store the apply's list of steps, an apply that only deletes files
deletes them directly, and cannot be undone.

If you give both *--save* and *--apply*, the change set is saved first, so a failed apply loses no
work.

# UNDO

Each apply keeps the files that it replaced or deleted in an undo record. *agentrun undo* [_DIR_]
reverts the latest apply to _DIR_. Run it again to revert the one before. It skips an apply that
kept no record. An undo is also all or nothing, fails with *conflict* if a file has changed since
the apply, and cannot itself be undone.

Files are restored with their owner, mode, time and extended attributes. Undo does not remove a
directory that you have since put files in. It does not remove a commit's objects if a git ref or
index has been written since the apply. If a file has other hard links, it is restored as a link to
the same inode, so it includes any edit made through the other links.

Records are kept for *--undo-keep*. When their total size exceeds *--undo-max*, the oldest are
removed first. If no record can be kept, the apply still happens, *undo* in the result is false, and
a hint says why. *--out* keeps no record. *agentrun-undo*(5) describes how records are stored.

# GIT

After you run a git command with *--apply*, the host's HEAD, index and tracked files are either
exactly as the command would have left them without a sandbox, or untouched. Commits, switches,
merges and rebases (whether finished or stopped at a conflict), cherry-picks and stashes need no
*--trust*.

If the repository would be inconsistent without a held file, nothing is written. An example is a
switch between two branches whose tracked _.vscode/settings.json_ differs. The error is *held*, and
its hint gives the options that would let the apply succeed. The exception is a run that changed no
git data and whose command or code does not contain the word *git*: then only that file is held, and
the rest is written.

Changes inside _.git_ are handled as follows:

- Objects, refs, reflogs, the index and the state of an operation in progress are written.
- _config_ is written if only a branch's upstream changed. A new repository's _config_ is written if
  it contains only what *git init* and an HTTPS or local *git clone* write, plus a user name and
  email address.
- Hooks, any other change to _config_, and unknown files are held. The other changes are written
  without them.
- The following are held and make the whole apply fail: alternates, replacement refs, reftables, a
  rebase with an *exec* line or a merge strategy, *git am* or *git bisect* in progress, a merge's
  autostash, a sparse checkout, a submodule that is added or removed, and another worktree's files.
  The apply also fails if a stash removes or restores a held file.

*git status* may rewrite the index just to refresh its cached timestamps. That counts as neither a
change nor a conflict, whether it happens on the host or in the sandbox. These are conflicts: a git
lock file exists on the host; the run removed objects, and the host wrote a ref during the run; or
the run changed a ref, and the host packed its refs during the run.

*Linked worktrees*
	If the workspace is a linked worktree and its repository points back to it, the repository
	is available in the sandbox too. Changes to the repository are listed, matched by *--trust*
	and applied as paths under _.git/_.

*A subdirectory of a repository, or a submodule*
	git finds no repository, because the repository's data is outside the workspace. A hint
	names the directory to give to *-w*.

*Masked files*
	git treats masked files that it tracks as unchanged. A git command that would change or
	remove one gives the error *held*, and so does *git commit* with a path that includes one.
	If the repository uses a split index, any change to the index gives that error.

*Your settings*
	git in the sandbox gets your name and email address, your ignore list and attributes, and
	your settings for line ends, merging and rebasing. It gets no credential, helper, alias,
	remote, signing key or global hook, so commits made there are unsigned. *agentrun* reads the
	settings by running the system's *git config*, which must be version 2.26 or later.

*Filters*
	A filter or merge driver that the workspace's attributes name runs in the sandbox. If its
	program is not available there, git fails instead of continuing without it. Add the program
	with *--tool*.

# SEE ALSO

*agentrun*(1), *agentrun-changes*(5), *agentrun-undo*(5)
