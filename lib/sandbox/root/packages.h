/* packages.h: what the databases of dpkg, rpm and pacman say that the installed packages ship.
 * Runs in: a short-lived child of the supervisor, whose exit frees it all. */
#pragma once

#include "base/buffer.h"

/* One of these changes whenever a package does. */
#define PACKAGES_DATABASES \
	"/var/lib/dpkg/status /var/lib/rpm/rpmdb.sqlite /var/lib/rpm/Packages /var/lib/pacman/local"

struct packages;

struct packages *packages_read(void);
/* Whether any package has a file with these contents. For a folder, whose `contents` are NULL, and
 * for an empty file, it is the path in /etc that a package must have. */
bool packages_ship(struct packages *packages, const char *path, const struct buffer *contents);
