/* unpack.h: writes the entries of tarballs into a new tree.
 * Runs in: `image import`. Every name and link is hostile. This code resolves symlinks itself, as
 * if the tree were the root, and never lets the kernel follow one. Devices, sockets, FIFOs, owners,
 * extended attributes and set-id bits are dropped. */
#pragma once

#include "image/tarball.h"

struct unpacking {
	int root;
	uint64_t most_bytes;

	uint64_t bytes, entries;
	void *folders; /* a tsearch tree: the modes and times to give them at the end */
	void *fresh;   /* a tsearch tree: the paths that the current layer has made */
};

/* With `is_layer`, whiteouts remove what earlier layers made. Sets *digest to that of the
 * uncompressed tar. */
int unpack_tarball(struct unpacking *work, struct tarball *tarball, bool is_layer,
                   struct digest *digest, struct error *err);
/* Sets the folders' final modes and times. Nothing more can be unpacked afterwards. */
int unpack_finish(struct unpacking *work, struct error *err);
void unpack_free(struct unpacking *work);
