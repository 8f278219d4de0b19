agentrun-images(7)

# NAME

agentrun-images - run on a container image instead of the host's system

# SYNOPSIS

*agentrun image import* [*--max-size* _SIZE_] _NAME_ _FILE_++
*agentrun image list*++
*agentrun image remove* _NAME_++
*agentrun --rootfs* _NAME_|_DIR_ ...

# DESCRIPTION

By default a sandbox uses the host's _/usr_ as its base system. To use a container image instead,
import the image once and then name it with *--rootfs*:

```
docker save python:3.12-slim | agentrun image import python:3.12 -
agentrun --rootfs python:3.12 -l python -c 'print(6*7)'
```

# RUNNING

*--rootfs* takes *host*, the name of an image, or a directory. A directory's path must contain a */*
or start with a dot, and nothing may be mounted beneath it.

The image is the read-only lower layer beneath the run's writable tmpfs. Nothing from the host's
_/usr_ or _/etc_ is visible. *agentrun* puts its own _/etc/passwd_, _/etc/hosts_ and similar files
on top of the image. If the image's _/etc_, _/home_, _/run_ or _/var_ is a symlink, the sandbox's
directory of that name hides the symlink. Each run has its own _/tmp_, _/var/tmp_, _/dev_ and
_/sandbox_.

The program reads the image with your permissions or, if you are root, with those of the directory's
owner. File modes apply in both cases.

Commands are looked up on the image's *PATH*. The image's environment variables replace *agentrun*'s
built-in defaults, but not a value that you changed with *-e* or a policy file. The image's user,
*HOME* and entry point are ignored, and *--tool* is refused.

The image's working directory, if it has one, takes the place of _/sandbox_: the command starts
there, and the result lists the changes there. *-w*, or a *-C* that leads elsewhere, overrides that.

Before Linux 6.6, an overlay cannot remove or move a folder of the image. There, an image of up to
200M and 20,000 files is copied into memory for each run instead. *--workspace-mode* *copy* or
*overlay* decides that for any size. A warm sandbox always uses the overlay.

In the result, *audit.rootfs* is *host*, the directory's path, or _NAME_*@sha256:*_HEX_. _HEX_ is
the digest of the image's configuration, which is the same as Docker's image id. For a plain tarball
it is the digest of the decompressed tarball.

# IMPORTING

_NAME_ consists of up to 100 letters, digits, underscores, dashes, dots and colons, and cannot be
*host*.

_FILE_ is an archive from *docker save* or *docker export*, an OCI layout or an archive of one, or
any tarball of a root file system. *-* means standard input. The file may be compressed with gzip,
zstd, xz or bzip2. Importing needs libarchive, but not root. While an image archive is being
imported, it needs extra disk space for a temporary copy of the archive.

The import checks digests and applies whiteouts. It resolves symlinks as if the image were the root
directory. It drops owners, attributes, set-id bits, devices, sockets and FIFOs.

The import fails, and leaves nothing behind, if the archive:

- is truncated or damaged, or has an entry whose path leads outside the image;
- contains several images, or an image for another CPU architecture;
- exceeds *--max-size* (default 16G), 2,000,000 entries or a directory depth of 256.

An import never replaces an existing image of the same name, and you cannot remove an image while a
run is using it.

Each *image* command prints a JSON object with *schema*, *ok*, and either *error* or *images*. Each
entry of *images* has *name*, *digest*, *bytes*, *path* and *env*. The exit status is 0, 125, or 128
+ _N_ after signal _N_.

# RECIPES

These scripts are in _rootfs/_ in the source, and are installed in _share/agentrun_. Each builds an
image from Debian's packages with *mmdebstrap*, and imports it under the script's name or a name
that you give.

_busybox.sh_
	A static BusyBox and nothing else.

_datascience.sh_
	Python with NumPy, pandas, SciPy, scikit-learn and matplotlib.

# FILES

Each image is stored in _$XDG_DATA_HOME/agentrun/images/NAME/_, by default under _~/.local/share_.
That directory contains _root/_ and _image.json_, and once Firecracker has used the image,
_system-1.squashfs_, which is made again if you delete it. The keys of _image.json_ are *version*, which is
1, *sha256*, *bytes*, *env* and the optional *workdir*.
*agentrun* refuses an image with a later version.

A directory whose name starts with _.draft-_ is an import in progress. If that import was killed,
the next import removes the directory.

# SEE ALSO

*agentrun*(1), *agentrun-isolation*(7)
