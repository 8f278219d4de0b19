/* shares.h: mounts the spec's grants. Runs in: init, privileged, on the staging tmpfs. A host
 * folder comes through an overlay or as a copy, so the program cannot reach host processes through
 * sockets or FIFOs in it. */
#pragma once

#include "init/init_state.h"

/* Opens each source that the supervisor has not opened. Call it before the stage covers /tmp, where
 * a source may be. */
int shares_open(struct init_state *init, struct error *err);
/* Makes each share in the stage. One whose overlay the kernel refuses becomes SHARE_COPY. */
int shares_stage(struct init_state *init, struct error *err);
/* Once the supervisor has made the copies: moves each share to its place in root/. */
int shares_place(const struct init_state *init, struct error *err);

#define SHARES_BASE "image" /* in the stage */
#define SHARES_FILE "file"  /* a SHARE_FILE_COPY's name in its folder */

/* The folder of the scratch space that holds a share's copy or upper layer. */
struct share_folder {
	char name[16];
};
struct share_folder shares_folder(const struct grants *grants, size_t index);
/* The folder that holds an overlay's layer of masks. Its name is empty if there is no such
 * layer. */
struct share_folder shares_mask_folder(const struct grants *grants, size_t index);
/* The folder of the stage at which an overlay is mounted. */
struct share_folder shares_overlay_folder(size_t index);
