#include "service/session/repl.h"

#include <string.h>

#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/text/base64.h"
#include "base/text/text.h"
#include "sandbox/serve.h"
#include "spec/layout.h"

enum { IMAGES_MAX = 10, IMAGE_BYTES = 3 << 20 }; /* MCP clients limit a message to a few MB. */

static const struct interpreter {
	const char *language, *client;
	const char *name; /* of the file in /run, and the store's, that note that it was started */
} interpreters[] = {
	{ "python", LAYOUT_REPL "/repl.py", "repl-python" },
	{ "node", LAYOUT_REPL "/repl.js", "repl-node" },
};

static const struct interpreter *interpreter_of(const struct request *request) {
	for (size_t i = 0; request->source.language && i < COUNT_OF(interpreters); i++)
		if (text_equal(request->source.language, interpreters[i].language))
			return &interpreters[i];
	return NULL;
}

int repl_prepare(struct request *request, struct error *err) {
	const struct interpreter *interpreter = interpreter_of(request);
	if (!interpreter || request->arguments.count > 0) {
		error_set(err, ERROR_USAGE, "--repl takes only python or node code, with no arguments");
		return error_hint(err, "write --repl -l python -c CODE, or leave --repl out");
	}
	char *program = xstrdup(request->argv.items[0]);
	strlist_free(&request->argv);
	strlist_adopt(&request->argv, program);
	strlist_add(&request->argv, interpreter->client);
	strlist_adopt(&request->argv, xasprintf("/run/%s", interpreter->name));
	strlist_add(&request->argv, request->source.name);
	return 0;
}

/* Other tags are the numbers of commands. */
uint64_t repl_tag(const struct request *request) {
	return (UINT64_C(1) << 48) + (uint64_t)(interpreter_of(request) - interpreters);
}

static bool exists_inside(const struct session *session, const char *folder, const char *name) {
	auto_free char *path = path_join(folder + 1, name);
	struct stat info;
	return beneath_stat(serve_root(session->sandbox), path, &info) == 0 && info.st_mode != 0;
}

/* /run does not outlast the sandbox, and the store does. */
void repl_begin(const struct session *session, struct result *result) {
	const char *name = interpreter_of(&session->request)->name;
	result->session.repl_restarted = faccessat(session->store->folder, name, F_OK, 0) == 0 &&
	                                 !exists_inside(session, "/run", name);
}

/* Returns false if there is no such figure. */
static bool take_figure(const struct session *session, size_t number, size_t *room,
                        struct result *result) {
	static const char png_start[] = "\x89PNG\r\n\x1a\n";
	auto_free char *path =
		xasprintf("%s/figure-%zu.png", session->request.session.folder + 1, number);
	auto_close int fd = beneath_open(serve_root(session->sandbox), path, O_RDONLY);
	auto_buffer struct buffer bytes = { 0 };
	struct stat info;
	if (fd < 0 || fstat(fd, &info) < 0 || !S_ISREG(info.st_mode))
		return false;
	if (number > IMAGES_MAX || file_read_all(fd, *room, &bytes) < 0 ||
	    !text_starts_with(buffer_text(&bytes), png_start)) {
		strlist_add(&result->file_hints,
		            "Some figures were left out; a call returns up to 10, of 3M in all.");
		return false;
	}
	*room -= bytes.size;
	strlist_adopt(&result->session.images, base64_encode(bytes.data, bytes.size));
	return true;
}

void repl_finish(const struct session *session, bool was_killed, struct result *result) {
	const char *name = interpreter_of(&session->request)->name;
	auto_close int run = beneath_open(serve_root(session->sandbox), "run", O_PATH | O_DIRECTORY);
	size_t room = IMAGE_BYTES;
	if (was_killed)
		unlinkat(run, name, 0);
	/* The note goes with the one in /run, so that one loss is reported once. */
	if (exists_inside(session, "/run", name))
		file_make_empty(session->store->folder, name);
	else
		unlinkat(session->store->folder, name, 0);
	result->session.repl_restarted |=
		was_killed || exists_inside(session, session->request.session.folder, "restarted");
	if (result->session.repl_restarted)
		strlist_add(&result->file_hints,
		            "The interpreter had to be restarted, so its variables are gone.");
	for (size_t number = 1; take_figure(session, number, &room, result);)
		number++;
}
