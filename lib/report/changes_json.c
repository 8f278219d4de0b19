#include "report/changes_json.h"

#include <string.h>

#include "base/text/base64.h"
#include "base/text/utf8.h"
#include "files/hold/hold.h"
#include "report/result.h"

enum { LISTED_PATH_BYTES = 256 << 10 }; /* Escaping can make a path six times as long. */

const char *changes_kind_name(enum change_kind kind) {
	static const char *const names[] = { "added", "modified", "deleted" };
	return names[kind];
}

static const char *type_name(mode_t mode) {
	switch (mode & S_IFMT) {
	case S_IFREG:
		return "file";
	case S_IFDIR:
		return "directory";
	case S_IFLNK:
		return "symlink";
	case S_IFIFO:
		return "fifo";
	case S_IFSOCK:
		return "socket";
	default:
		return "device";
	}
}

static cJSON *change_json(const struct change *change) {
	const bool is_file = S_ISREG(change->after.mode);
	const bool has_hash = is_file && change->after.method == HASH_BYTES;
	cJSON *item = json_object();
	json_put(item, "path", json_text(change->path));
	if (!utf8_is_valid(change->path, strlen(change->path))) {
		auto_free char *exact = base64_encode(change->path, strlen(change->path));
		json_put(item, "path_base64", json_text(exact));
	}
	json_put(item, "change", json_text(changes_kind_name(change->kind)));
	json_put(item, "type", json_text(type_name(change->after.mode ?: change->old_mode)));
	json_put(item, "bytes", json_measure(is_file ? change->after.size : NOT_MEASURED));
	json_put(item, "sha256", json_text_or_null(has_hash ? change->after.sha256.hex : ""));
	json_put(item, "held", json_text(hold_name(change->held)));
	if (change->link)
		json_put(item, "target", json_text(change->link));
	if (change->base64)
		json_put(item, "base64", json_text(change->base64));
	return item;
}

cJSON *changes_json(const struct change_set *set, uint64_t *omitted) {
	size_t count = 0, shown = 0, bytes = 0;
	auto_free struct change **listed = changes_listed(set, &count);
	cJSON *list = json_array();
	for (; shown < count && shown < RESULT_LIST_MAX && bytes < LISTED_PATH_BYTES; shown++) {
		json_push(list, change_json(listed[shown]));
		bytes += strlen(listed[shown]->path) + strlen(listed[shown]->link ?: "");
	}
	*omitted = set->unnamed + count - shown;
	return list;
}
