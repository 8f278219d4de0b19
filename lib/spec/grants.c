#include "spec/grants.h"

#include <string.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text/text.h"

struct grant *grants_add(struct grants *grants, enum grant_kind kind, const char *source,
                         const char *target) {
	size_t at = 0;
	for (; at < grants->count && path_compare(grants->items[at].target, target) <= 0; at++) {
		const struct grant *known = &grants->items[at];
		if (known->kind == kind && text_equal(known->target, target) &&
		    text_equal(known->source, source))
			return &grants->items[at];
	}
	grants->items = xgrow(grants->items, grants->count, sizeof *grants->items);
	memmove(grants->items + at + 1, grants->items + at,
	        (grants->count++ - at) * sizeof *grants->items);
	grants->items[at] = (struct grant){ kind, xstrdup(source), xstrdup(target), { 0 } };
	return &grants->items[at];
}

bool grants_show(const struct grants *grants, const char *path) {
	for (const struct grant *grant = grants->items; grant < grants->items + grants->count; grant++)
		if (text_equal(grant->source, grant->target) && path_is_within(grant->source, path))
			return true;
	return false;
}

void grants_free(struct grants *grants) {
	for (size_t i = 0; i < grants->count; i++) {
		free(grants->items[i].source);
		free(grants->items[i].target);
		strlist_free(&grants->items[i].masks);
	}
	free(grants->items);
	*grants = (struct grants){ 0 };
}
