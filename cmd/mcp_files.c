/* The commands of the file tools. mcp_files_output.c presents what they print. */
#include "mcp_files.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "base/text/base64.h"
#include "base/text/json_read.h"
#include "base/text/text.h"
#include "config/settings.h"

enum { DEFAULT_LINES = 2000, NUMBER_MAX = 1000000000 };

/* Opening a FIFO or reading a device could last until the timeout. */
#define ONLY_REGULAR \
	"if [ -e \"$1\" ] && [ ! -f \"$1\" ]; then echo 'not a regular file' >&2; exit 1; fi; "

/* A path is only ever a quoted parameter, and starts with / or ./ so that it is no option. */
static const char *const scripts[TOOL_COUNT] = {
	[TOOL_READ] = ONLY_REGULAR "[ -e \"$1\" ] || { echo 'no such file' >&2; exit 1; }; "
							   "exec <\"$1\"; tail -n \"+$2\" | head -n \"$3\" | head -c \"$4\"",
	/* The old contents stay until all of the new ones have come and have found room. */
	[TOOL_WRITE] = ONLY_REGULAR "new=$(mktemp) || exit; trap 'rm -f \"$new\"' EXIT; "
								"cat >\"$new\" && [ \"$(wc -c <\"$new\")\" -eq \"$2\" ] && "
								"mkdir -p \"${1%/*}/\" && cat \"$new\" >\"$1\"",
	[TOOL_LIST] = "[ -d \"$1\" ] || { echo 'no such folder' >&2; exit 1; }; cd -P \"$1\" && "
				  "exec find . -mindepth 1 -maxdepth \"$2\" ! -type d -exec printf '%s\\0' {} + "
				  "-o -exec printf '%s/\\0' {} + -name .git -prune",
};

static int take_number(const cJSON *arguments, const char *key, uint64_t *number,
                       struct error *err) {
	const cJSON *member = json_member(arguments, key);
	const double value = cJSON_GetNumberValue(member);
	if (!member || cJSON_IsNull(member))
		return 0;
	if (value >= 1 && value <= NUMBER_MAX && (double)(*number = (uint64_t)value) == value)
		return 0;
	error_set(err, ERROR_USAGE, "\"%s\" is not understood", key);
	return error_hint(err, "give a whole number from 1 to %d", NUMBER_MAX);
}

static int add_path(const struct mcp_tool *tool, const cJSON *arguments, cJSON *argv,
                    struct error *err) {
	const cJSON *member = json_member(arguments, "path");
	const bool is_omitted = tool->kind == TOOL_LIST && (!member || cJSON_IsNull(member));
	const char *path = is_omitted ? "." : json_string(member);
	if (!path || *path == '\0' || strlen(path) >= PATH_MAX ||
	    (tool->kind != TOOL_LIST && text_ends_with(path, "/"))) {
		error_set(err, ERROR_USAGE, "\"path\" cannot name a %s",
		          tool->kind == TOOL_LIST ? "folder" : "file");
		return error_hint(err, "give a string of 1 to %d bytes, with no NUL", PATH_MAX - 1);
	}
	auto_free char *word = xasprintf("%s%s", *path == '/' ? "" : "./", path);
	json_push(argv, xcheck(cJSON_CreateString(word)));
	return 0;
}

static void add_number(struct request *request, uint64_t number) {
	strlist_adopt(&request->arguments, xasprintf("%" PRIu64, number));
}

/* One line and one byte beyond the limits show whether there is more. An image has its own cap, as
 * when a command writes it. */
static void finish_read(struct mcp_file_call *call, const char *path, struct request *request) {
	call->has_image_name = changes_is_image_name(path) && call->offset == 1;
	request->limits.max_output =
		MAX(call->text_max, call->has_image_name ? MCP_IMAGE_BYTES : 0) + 1;
	add_number(request, call->offset);
	add_number(request, call->has_image_name ? NUMBER_MAX : call->limit + 1);
	add_number(request, request->limits.max_output);
}

static int finish_write(struct request *request, struct error *err) {
	struct stat content;
	if (fstat(request->stdin_fd, &content) < 0)
		return error_host(err, "keep the file's contents");
	add_number(request, (uint64_t)content.st_size);
	return 0;
}

static int check_content(const cJSON *content, struct error *err) {
	auto_buffer struct buffer bytes = { 0 };
	const char *encoded = json_string(json_member(content, "base64"));
	if (!content || cJSON_IsString(content) ||
	    (encoded && !content->child->next && base64_decode(encoded, &bytes)))
		return 0;
	error_set(err, ERROR_USAGE, "\"content\" is not understood");
	return error_hint(err, "give text, or {\"base64\": \"...\"}");
}

static void copy_member(cJSON *object, const char *key, const cJSON *value) {
	if (value)
		json_put(object, key, xcheck(cJSON_Duplicate(value, true)));
}

int mcp_files_plan(const struct mcp_tool *tool, const cJSON *arguments, struct request *request,
                   struct mcp_file_call *call, struct error *err) {
	const char *const words[] = { "sh", "-c", scripts[tool->kind], tool->name };
	const cJSON *content = json_member(arguments, "content");
	auto_json cJSON *object = json_object();
	cJSON *argv = json_put(object, "argv", xcheck(cJSON_CreateStringArray(words, COUNT_OF(words))));
	*call = (struct mcp_file_call){ .kind = tool->kind,
		                            .offset = 1,
		                            .limit = DEFAULT_LINES,
		                            .depth = 1,
		                            .text_max = request->limits.max_output };
	copy_member(object, "cwd", json_member(arguments, "cwd"));
	copy_member(object, "stdin", content);
	if (add_path(tool, arguments, argv, err) < 0 || check_content(content, err) < 0 ||
	    take_number(arguments, "offset", &call->offset, err) < 0 ||
	    take_number(arguments, "limit", &call->limit, err) < 0 ||
	    take_number(arguments, "depth", &call->depth, err) < 0 ||
	    settings_from_request(request, object, err) < 0)
		return -1;
	if (tool->kind == TOOL_WRITE)
		return finish_write(request, err);
	if (tool->kind == TOOL_READ)
		finish_read(call, request->arguments.items[COUNT_OF(words)], request);
	else
		add_number(request, call->depth);
	return 0;
}
