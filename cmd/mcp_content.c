#include "mcp_content.h"

#include <string.h>

#include "base/text/text.h"
#include "report/result_text.h"

enum { IMAGES_MAX = 10 };

struct images {
	cJSON *content;
	size_t shown, omitted, bytes;
};

void mcp_content_configure(struct request *request) {
	request->inline_bytes = MCP_IMAGE_BYTES;
	request->inlines_only_images = true;
	request->format = FORMAT_TEXT;
}

/* Goes by the file's magic number, not its name, because an invalid image can break a client. */
const char *mcp_content_image_type(const char *base64) {
	if (base64 && text_starts_with(base64, "iVBORw0KGgoAAAANSUhEU"))
		return "image/png";
	return base64 && text_starts_with(base64, "/9j/") ? "image/jpeg" : NULL;
}

static void add_image(struct images *images, const char *base64) {
	const char *type = mcp_content_image_type(base64);
	const size_t size = type ? strcspn(base64, "=") * 3 / 4 : 0;
	if (!type || images->shown == IMAGES_MAX || images->bytes + size > MCP_IMAGE_BYTES) {
		images->omitted++;
		return;
	}
	cJSON *image = json_push(images->content, json_object());
	json_put(image, "type", json_text("image"));
	json_put(image, "data", json_text(base64));
	json_put(image, "mimeType", json_text(type));
	images->shown++;
	images->bytes += size;
}

/* Files come last, since one that is left out can be read again, and a figure cannot. */
static void add_images(struct images *images, const struct result *result, const char *asked_for) {
	size_t count = 0;
	auto_free struct change **listed = changes_listed(&result->changes, &count);
	if (asked_for)
		add_image(images, asked_for);
	for (size_t i = 0; i < result->session.images.count; i++)
		add_image(images, result->session.images.items[i]);
	for (size_t i = 0; i < count; i++)
		if (changes_has_image_name(listed[i]))
			add_image(images, listed[i]->base64);
}

static void set_text(cJSON *item, const struct buffer *text) {
	json_put(item, "type", json_text("text"));
	json_put(item, "text", json_sized_text(text->data, text->size));
}

void mcp_content_with(const struct request *request, const struct result *result,
                      const struct mcp_extras *extras, struct buffer *answer) {
	auto_buffer struct buffer text = { 0 };
	auto_json cJSON *content = json_array();
	cJSON *report = json_push(content, json_object());
	struct images images = { .content = content };
	add_images(&images, result, extras->image);
	result_text(request, result, &text);
	if (request->applies && request->given_count > 0 && !result->session.name)
		buffer_add_text(
			&text,
			"note: `files` were only inputs; to change the project, have the program write\n");
	if (images.omitted > 0)
		buffer_printf(
			&text, "note: %zu of the images are not shown; up to 10 valid ones are, of 3M in all\n",
			images.omitted);
	buffer_add_text(&text, buffer_text(&extras->notes));
	set_text(report, &text);
	if (extras->text.size > 0) /* Some clients refuse an empty item. */
		set_text(json_push(content, json_object()), &extras->text);
	auto_free char *printed = json_print(content, false);
	buffer_add_text(answer, printed);
}

void mcp_content_answer(const struct request *request, const struct result *result,
                        struct buffer *answer) {
	mcp_content_with(request, result, &(struct mcp_extras){ 0 }, answer);
}

void mcp_content_error(const struct request *request, const struct error *cause,
                       struct buffer *answer) {
	auto_result struct result result;
	result_start(&result);
	result.error = *cause;
	mcp_content_answer(request, &result, answer);
}
