/* Presents what the commands of read_file and list_files have printed. */
#include <inttypes.h>
#include <string.h>

#include "base/path.h"
#include "base/text/base64.h"
#include "base/text/escape.h"
#include "base/text/text.h"
#include "base/text/utf8.h"
#include "mcp_files.h"
#include "report/picture.h"

static bool take_image(const struct buffer *bytes, struct mcp_extras *extras) {
	if (!picture_examine((struct reader){ (const uint8_t *)bytes->data, bytes->size }).type)
		return false;
	if (bytes->size > MCP_IMAGE_BYTES)
		buffer_add_text(&extras->notes, "note: the image is over 3M; make a smaller copy\n");
	else
		extras->image = base64_encode(bytes->data, bytes->size);
	return true;
}

/* The size of the whole lines that fit the call's limits. A file's last line may have no newline.
 */
static size_t measure_lines(const struct mcp_file_call *call, const struct buffer *bytes,
                            uint64_t *lines) {
	size_t size = 0;
	for (*lines = 0; *lines < call->limit && size < bytes->size; ++*lines) {
		const char *newline = memchr(bytes->data + size, '\n', bytes->size - size);
		const size_t end = newline ? (size_t)(newline - bytes->data) + 1 : bytes->size;
		if (end > call->text_max)
			break;
		size = end;
	}
	return size;
}

static bool has_hidden(const char *text, size_t size) {
	for (size_t at = 0; at < size;) {
		const struct utf8_char next = utf8_next(text + at, size - at);
		if (!strchr("\t\r\n", text[at]) && utf8_is_hidden(next.point))
			return true;
		at += next.size;
	}
	return false;
}

static void add_contents(const char *bytes, size_t size, struct mcp_extras *extras) {
	if (memchr(bytes, '\0', size) || !utf8_is_valid(bytes, size)) {
		auto_free char *base64 = base64_encode(bytes, size);
		buffer_add_text(&extras->text, base64);
		buffer_add_text(&extras->notes, "note: it is not UTF-8 text, so it is in base64\n");
		return;
	}
	buffer_add(&extras->text, bytes, size);
	if (has_hidden(bytes, size))
		buffer_add_text(&extras->notes, "note: it has control or invisible characters\n");
	if (memmem(bytes, size, "\r\n", 2))
		buffer_add_text(&extras->notes, "note: it has lines that end with CR LF\n");
}

static void take_lines(const struct mcp_file_call *call, const struct buffer *bytes,
                       struct mcp_extras *extras) {
	uint64_t lines;
	size_t size = measure_lines(call, bytes, &lines);
	if (bytes->size == 0) {
		buffer_add_text(&extras->notes, call->offset == 1 ? "the file is empty\n"
		                                                  : "the file ends before that offset\n");
		return;
	}
	if (lines == 0) {
		size = call->text_max - utf8_broken_end(bytes->data, call->text_max);
		buffer_printf(&extras->notes,
		              "only the first %zu bytes of line %" PRIu64
		              " follow; read the rest with run_command\n",
		              size, call->offset);
	} else {
		buffer_printf(&extras->notes, "lines %" PRIu64 " to %" PRIu64 " follow", call->offset,
		              call->offset + lines - 1);
		if (size < bytes->size)
			buffer_printf(&extras->notes, "; there is more, from offset %" PRIu64 "\n",
			              call->offset + lines);
		else
			buffer_add_text(&extras->notes, ", to the end of the file\n");
	}
	add_contents(bytes->data, size, extras);
}

/* The list goes back into the stream, so that the report delimits it. */
static void rewrite_list(const struct buffer *bytes, struct buffer *out) {
	auto_strlist struct strlist paths = { 0 };
	const char *at = buffer_text(bytes), *const end = at + bytes->size;
	for (; at + strlen(at) < end; at += strlen(at) + 1) /* A path that was cut has no NUL. */
		strlist_add(&paths, text_starts_with(at, "./") ? at + 2 : at);
	if (paths.count > 0)
		qsort(paths.items, paths.count, sizeof *paths.items, path_order);
	for (size_t i = 0; i < paths.count; i++) {
		escape_json(out, paths.items[i], strlen(paths.items[i]));
		buffer_add_text(out, "\n");
	}
}

void mcp_files_present(const struct mcp_file_call *call, struct result *result,
                       struct mcp_extras *extras) {
	auto_buffer struct buffer bytes = result->out.head;
	const bool is_cut = result->out.dropped > 0, is_ok = result->status == STATUS_OK;
	buffer_free(&result->out.tail);
	result->out.head = (struct buffer){ 0 };
	result->out.dropped = 0;
	if (call->kind == TOOL_READ && is_ok && !(call->has_image_name && take_image(&bytes, extras)))
		take_lines(call, &bytes, extras);
	if (call->kind != TOOL_LIST)
		return;
	rewrite_list(&bytes, &result->out.head);
	if (is_cut)
		buffer_add_text(&extras->notes,
		                "note: this is only a part; list a smaller folder, or fewer levels\n");
	else if (is_ok && bytes.size == 0)
		buffer_add_text(&extras->notes, "the folder is empty\n");
}
