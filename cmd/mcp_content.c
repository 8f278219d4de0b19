#include "mcp_content.h"

#include <string.h>

#include "base/text/base64.h"
#include "base/text/escape.h"
#include "base/text/text.h"
#include "report/picture.h"
#include "report/result_text.h"

enum { IMAGES_MAX = 10 };

struct images {
	cJSON *content;
	size_t shown, omitted, bytes;
	struct buffer notes;
};

void mcp_content_configure(struct request *request) {
	request->inline_bytes = MCP_IMAGE_BYTES;
	request->inlines_only_images = true;
	request->format = FORMAT_TEXT;
}

static void omit_image(struct images *images, const char *name, const char *why) {
	enum { NAME_SHOWN = 200 };
	if (images->omitted++ >= IMAGES_MAX)
		return;
	buffer_add_text(&images->notes, "note: \"");
	escape_json(&images->notes, name, strnlen(name, NAME_SHOWN));
	buffer_printf(&images->notes, "\" is not shown: %s\n", why);
}

/* `base64` is NULL if the file was too large to take along. */
static void add_image(struct images *images, const char *name, const char *base64) {
	auto_buffer struct buffer bytes = { 0 };
	if (images->shown == IMAGES_MAX || !base64 || !base64_decode(base64, &bytes) ||
	    images->bytes + bytes.size > MCP_IMAGE_BYTES) {
		omit_image(images, name, "a call returns up to 10 images, of 3M in all");
		return;
	}
	const struct picture picture =
		picture_examine((struct reader){ (const uint8_t *)bytes.data, bytes.size });
	if (picture.fault) {
		omit_image(images, name, picture.fault);
		return;
	}
	cJSON *image = json_push(images->content, json_object());
	json_put(image, "type", json_text("image"));
	json_put(image, "data", json_text(base64));
	json_put(image, "mimeType", json_text(picture.type));
	images->shown++;
	images->bytes += bytes.size;
}

/* Files come last, since one that is left out can be read again, and a figure cannot. */
static void add_images(struct images *images, const struct result *result, const char *asked_for) {
	size_t count = 0;
	auto_free struct change **listed = changes_listed(&result->changes, &count);
	if (asked_for)
		add_image(images, "the image", asked_for);
	for (size_t i = 0; i < result->session.images.count; i++)
		add_image(images, "a figure", result->session.images.items[i]);
	for (size_t i = 0; i < count; i++)
		if (changes_has_image_name(listed[i]))
			add_image(images, listed[i]->path, listed[i]->base64);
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
	buffer_add_text(&text, buffer_text(&images.notes));
	buffer_free(&images.notes);
	if (images.omitted > IMAGES_MAX)
		buffer_printf(&text, "note: %zu more images are not shown\n", images.omitted - IMAGES_MAX);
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
