#include "sandbox/files/lost_writes.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/io/beneath.h"
#include "base/path.h"
#include "base/text/text.h"
#include "files/walk.h"
#include "spec/layout.h"

enum { ENTRIES_SEARCHED = 200 };

struct search {
	const char *top; /* where the program saw the folder that is being searched */
	size_t entries;
	char *found;
};

/* Programs keep their own state under dot names, /run and /var. An empty file may be a mount point.
 */
static enum walk_step visit(void *context, const struct walk_entry *entry, struct error *err) {
	struct search *search = context;
	(void)err;
	if (++search->entries > ENTRIES_SEARCHED)
		return WALK_STOP;
	if (*entry->name == '.' || text_has_word("run var", " ", entry->path) ||
	    text_equal(entry->name, "__pycache__"))
		return WALK_SKIP;
	if (!S_ISREG(entry->info.st_mode) || entry->info.st_size == 0)
		return WALK_ON;
	search->found = xasprintf("%s/%s", search->top, entry->path);
	return WALK_STOP;
}

static void search_in(int scratch, const char *folder, const char *top, struct search *search) {
	auto_close int fd = search->found ? -1 : beneath_open(scratch, folder, O_PATH | O_DIRECTORY);
	search->top = top;
	search->entries = 0;
	if (fd >= 0)
		walk_tree(&(struct walk){ .top = fd, .visit = visit, .context = search }, "",
		          &(struct error){ 0 });
}

void lost_writes_find(int scratch, const struct sandbox_spec *spec, char *path, size_t size) {
	struct search search = { 0 };
	if (!spec->copies_base)
		search_in(scratch, "upper", "", &search);
	search_in(scratch, "home", LAYOUT_HOME, &search);
	/* Files in /tmp are meant to go, but not those beside a workspace that is there. */
	auto_free char *parent = path_absolute(spec->workdir, "..");
	if (text_starts_with(parent, "/tmp/"))
		search_in(scratch, parent + 1, parent, &search);
	if (search.found)
		snprintf(path, size, "%s", search.found);
	free(search.found);
}
