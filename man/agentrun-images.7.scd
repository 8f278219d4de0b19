agentrun-images(7)

# NAME

agentrun-images - other base systems than the host's

# SYNOPSIS

*agentrun image import* [*--max-size* _SIZE_] _NAME_ _FILE_++
*agentrun image list*++
*agentrun image remove* _NAME_++
*agentrun --rootfs* _NAME_|_DIR_ ...

# RUNNING

*--rootfs* takes *host*, an image's name, or a folder. A folder's path holds a */* or starts with a
dot, and nothing may be mounted beneath it.

The image lies read-only beneath the run's tmpfs, and nothing of the host's _/usr_ or _/etc_ is there.
The sandbox's own _/etc/passwd_, _/etc/hosts_ and their like lie on top; if the image's _/etc_, _/home_,
_/run_ or _/var_ is a link, that hides it. _/tmp_, _/var/tmp_, _/dev_ and _/sandbox_ are the run's own.

The program reads the image with your rights or, if you are root, with those of the folder's owner.
File modes apply in both cases.

Commands are found on the image's *PATH*. Its variables replace the built-in defaults, but none that
*-e* or a policy file sets to something else. Its user, *HOME*, working directory and entry point are
not used. *--tool* is refused.

*audit.rootfs* is *host*, the folder's path, or _NAME_*@sha256:*_HEX_: the digest of the image's
configuration, which is Docker's image id, or of a plain tarball once decompressed.

# IMPORTING

```
docker save python:3.12-slim | agentrun image import python:3.12 -
agentrun --rootfs python:3.12 -l python -c 'print(6*7)'
```

_NAME_ has up to 100 letters, digits, underscores, dashes, dots and colons, and is not *host*.

_FILE_ is an archive of *docker save* or *docker export*, an OCI layout or its archive, or any tarball
of a root file system; *-* is standard input. It may be compressed with gzip, zstd, xz or bzip2.
Importing needs libarchive, but not root. An archive of an image needs disk space for a copy of
itself too, until the import ends.

Digests are checked and whiteouts applied. Links are followed as if the image were the root. Owners,
attributes, set-id bits, devices, sockets and FIFOs are dropped.

An archive is refused, and leaves nothing, if it:

- is truncated or damaged, or has an entry that climbs out;
- holds several images, or one for another CPU;
- exceeds *--max-size* (16G), 2,000,000 entries or a depth of 256.

A name is never replaced, and an image that a run is using cannot be removed. Each command prints
*schema*, *ok* and either *error* or *images*, with each one's *name*, *digest*, *bytes*, *path* and *env*.
It exits with 0, 125, or 128 + _N_ after signal _N_.

# RECIPES

These are in _rootfs/_, and installed in _share/agentrun_. Each needs *mmdebstrap*, builds from Debian's packages, and imports
the result under its own name or the one given.

_busybox.sh_
	A static BusyBox and nothing else.

_datascience.sh_
	Python with NumPy, pandas, SciPy, scikit-learn and matplotlib.

# FILES

_$XDG_DATA_HOME/agentrun/images/NAME/_, by default under _~/.local/share_, holds _root/_ and _image.json_. That has *version*,
which is 1, *sha256*, *bytes* and *env*. An image of a later version is refused. A folder that starts with _.draft-_ is an import
under way; if that was killed, the next one removes it.

# SEE ALSO

*agentrun*(1), *agentrun-isolation*(7)
