/* store.h: the caller's imported images, in $XDG_DATA_HOME/agentrun/images. NAME/, which only the
 * caller can enter, holds root/, image.json and the file of disk.h. A run holds a shared lock on
 * NAME/, and a folder whose name starts with a dot is an import or a removal that is under way, or
 * was killed. */
#pragma once

#include "base/digest.h"
#include "base/error.h"
#include "base/strlist.h"

struct image {
	char *name, *root; /* the path of its tree */
	struct digest digest;
	uint64_t bytes;
	struct strlist env;
	char *workdir; /* absolute, or NULL */
	int lock;
};

#define IMAGE_INIT ((struct image){ .lock = -1 })

/* An import's folder, until it is published. */
struct draft {
	int store, folder;
	char name[32];
};

/* The image cannot be removed until image_free. */
int store_open(const char *name, struct image *image, struct error *err);
/* Lists the images' names, sorted. */
int store_list(struct strlist *names, struct error *err);
int store_remove(const char *name, struct error *err);
void image_free(struct image *image);

/* Fails at once if `name` is taken. */
int store_draft(const char *name, struct draft *draft, struct error *err);
/* The draft must hold root/, and nothing else. */
int store_publish(const struct draft *draft, const struct image *image, struct error *err);
/* Removes it, unless it was published. */
void store_close_draft(struct draft *draft);
