/* image: imports, lists and removes root file systems. Each prints one JSON object. */
#include "base/cancel.h"
#include "base/text/json.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "commands.h"
#include "config/cmdline.h"
#include "image/import.h"
#include "print.h"
#include "progress.h"

#define DEFAULT_MOST_BYTES (UINT64_C(16) << 30)
#define auto_image __attribute__((cleanup(image_free)))

static int refuse_usage(struct error *err) {
	error_set(err, ERROR_USAGE, "the words after agentrun image are not understood");
	return error_hint(err, "write agentrun image import [--max-size SIZE] NAME FILE, agentrun "
	                       "image list, or agentrun image remove NAME");
}

static cJSON *image_json(const struct image *image) {
	auto_free char *digest = xasprintf("sha256:%s", image->digest.hex);
	cJSON *object = json_object();
	json_put(object, "name", json_text(image->name));
	json_put(object, "digest", json_text(digest));
	json_put(object, "bytes", json_count(image->bytes));
	json_put(object, "path", json_text(image->root));
	json_put(object, "env", json_texts(&image->env));
	return object;
}

static int describe(const char *name, cJSON *images, struct error *err) {
	auto_image struct image image = IMAGE_INIT;
	if (store_open(name, &image, err) < 0)
		return -1;
	json_push(images, image_json(&image));
	return 0;
}

static void show_progress(const struct import_progress *reporter) {
	struct progress *progress = reporter->context;
	if (progress_is_due(progress)) {
		auto_free char *unit = xasprintf("MiB %s", reporter->step);
		progress_show(progress, reporter->done >> 20, 0,
		              reporter->total > 0 ? (reporter->total >> 20) + 1 : 0, unit);
	}
}

static int import(char *const *words, cJSON *images, struct error *err) {
	auto_image struct image image = IMAGE_INIT;
	auto_strlist struct strlist sizes = { 0 }, operands = { 0 };
	const struct cmdline_arg args[] = {
		{ "--max-size", .values = &sizes },
		{ "NAME FILE", .values = &operands },
		{ 0 },
	};
	const char *stray = cmdline_scan(words, args, DASHES_SINGLE);
	uint64_t most_bytes = DEFAULT_MOST_BYTES;
	for (size_t i = 0; i < sizes.count; i++) {
		if (units_parse(UNIT_BYTES, sizes.items[i], &most_bytes) != UNITS_OK || most_bytes == 0) {
			error_set(err, ERROR_USAGE, "--max-size '%.100s' is not understood", sizes.items[i]);
			return error_hint(err, "give %s", units_examples(UNIT_BYTES));
		}
	}
	if (stray || operands.count != 2)
		return refuse_usage(err);
	struct progress progress;
	struct import_progress reporter = { .show = show_progress, .context = &progress };
	progress_start(&progress);
	image.name = xstrdup(operands.items[0]);
	const int outcome = import_image(operands.items[1], most_bytes, &reporter, &image, err);
	progress_clear(&progress);
	if (outcome < 0 && cancel_signal())
		error_set(err, ERROR_IO, "the import was cancelled, and has left nothing");
	return outcome < 0 ? -1 : describe(image.name, images, err);
}

/* A damaged image is reported on stderr, and the listing continues. */
static int list(cJSON *images, struct error *err) {
	auto_strlist struct strlist names = { 0 };
	if (store_list(&names, err) < 0)
		return -1;
	for (size_t i = 0; i < names.count; i++)
		if (describe(names.items[i], images, err) < 0)
			print_error(err);
	return 0;
}

static int act(char *const *words, cJSON *images, struct error *err) {
	const char *verb = words[0] ?: "";
	if (text_equal(verb, "import"))
		return import(words + 1, images, err);
	if (text_equal(verb, "list") && !words[1])
		return list(images, err);
	if (text_equal(verb, "remove") && words[1] && !words[2])
		return store_remove(words[1], err);
	return refuse_usage(err);
}

int command_image(char *const *words) {
	auto_json cJSON *root = json_object();
	struct error err;
	if (words[0] && words[1] && text_has_word("-h --help", " ", words[1]))
		return command_help();
	json_put(root, "schema", json_count(1));
	json_put(root, "ok", json_bool(true));
	if (act(words, json_put(root, "images", json_array()), &err) == 0)
		return print_report(root);
	print_failure(&err);
	return cancel_signal() ? EXIT_SIGNALED + cancel_signal() : EXIT_AGENTRUN_ERROR;
}
