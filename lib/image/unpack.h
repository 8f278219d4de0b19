/* unpack.h: writes the entries of tarballs into a new tree. Runs in: `image import`.
 *
 * Every name and link is hostile. Links are followed as if the tree were the root, and by this code
 * alone: the kernel is never given one. Devices, sockets, FIFOs, owners, attributes and set-id bits
 * are dropped. */
#pragma once

#include "image/tarball.h"

struct unpacking {
	int root;
	uint64_t most_bytes;

	uint64_t bytes, entries;
	void *folders; /* a tsearch tree: the modes and times to give them at the end */
	void *fresh;   /* another: the paths that the present layer has made */
};

/* With `is_layer`, whiteouts remove what earlier layers made. Gives the plain tar's digest. */
int unpack_tarball(struct unpacking *work, struct tarball *tarball, bool is_layer,
                   struct digest *digest, struct error *err);
/* Gives the folders their modes and times, so that nothing more can be unpacked. */
int unpack_finish(struct unpacking *work, struct error *err);
void unpack_free(struct unpacking *work);
