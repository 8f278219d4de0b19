#include "backend/self.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/alloc.h"

struct listing {
	struct strlist *sources, *targets;
};

static int add_object(struct dl_phdr_info *object, size_t size, void *context) {
	const struct listing *listing = context;
	const char *path = object->dlpi_name;
	(void)size;
	if (*path != '\0' && !strchr(path, '/')) /* the vDSO */
		return 0;
	strlist_add(listing->sources, *path ? path : "/proc/self/exe");
	if (object->dlpi_addr != getauxval(AT_BASE)) {
		strlist_adopt(listing->targets,
		              xasprintf(SELF_FOLDER "/%s", *path ? basename(path) : "agentrun"));
		return 0;
	}
	strlist_add(listing->targets, SELF_LOADER);
	return 1; /* Stop here: objects after the loader were loaded by dlopen(3). */
}

void self_list(struct strlist *sources, struct strlist *targets) {
	dl_iterate_phdr(add_object, &(struct listing){ sources, targets });
}
