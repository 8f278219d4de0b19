#include "config/cases.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/path.h"
#include "base/text/text.h"
#include "config/settings.h"
#include "config/workspace/masks.h"

static int refuse(const char *message, const char *fix, struct error *err) {
	error_set(err, ERROR_USAGE, "%s", message);
	return error_hint(err, "%s", fix);
}

static int refuse_count(struct error *err) {
	error_set(err, ERROR_USAGE, "there are more than %d cases", CASES_MAX);
	return error_hint(err, "split them over several runs");
}

static struct test_case *add_case(struct cases *cases, char *name) {
	cases->items = xgrow(cases->items, cases->count, sizeof *cases->items);
	cases->items[cases->count] = (struct test_case){ .name = name };
	return &cases->items[cases->count++];
}

/* Returns 1 if `value` is no text. The buffer never grows, which would leave a copy behind. */
static int store_contents(int store, const cJSON *value, struct case_file *file) {
	char *text = value->valuestring ?: value->child ? value->child->valuestring : NULL;
	auto_buffer struct buffer bytes = { 0 };
	if (!text)
		return cJSON_IsNull(value) ? 0 : 1;
	buffer_reserve(&bytes, strlen(text));
	const bool is_read = settings_read_contents(value, &bytes);
	*file = (struct case_file){ true, .at = lseek(store, 0, SEEK_CUR), .size = bytes.size };
	const int outcome = !is_read ? 1 : file_write_all(store, bytes.data, bytes.size);
	explicit_bzero(bytes.data, bytes.size);
	explicit_bzero(text, strlen(text));
	return outcome;
}

static int take_case(struct cases *cases, int store, const cJSON *object, struct error *err) {
	struct test_case *item =
		add_case(cases, settings_peek_id(object, "name") ?: xasprintf("%zu", cases->count + 1));
	const cJSON *wrong = cJSON_IsObject(object) ? NULL : object;
	for (const cJSON *member = object->child; member && !wrong; member = member->next) {
		struct case_file *file = text_equal(member->string, "stdin")      ? &item->input
		                         : text_equal(member->string, "expected") ? &item->answer
		                                                                  : NULL;
		auto_free char *name = settings_peek_id(object, "name");
		const int outcome =
			file ? store_contents(store, member, file)
				 : !text_equal(member->string, "name") || !(name || cJSON_IsNull(member));
		if (outcome < 0)
			return error_host(err, "keep the request's cases");
		wrong = outcome > 0 ? member : NULL;
	}
	if (!wrong)
		return 0;
	if (wrong == object)
		error_set(err, ERROR_USAGE, "case %zu is no object", cases->count);
	else
		error_set(err, ERROR_USAGE, "\"%.100s\" of case %zu is not understood", wrong->string,
		          cases->count);
	return error_hint(err,
	                  "a case may have a short \"name\", and \"stdin\" and \"expected\" as text "
	                  "or as {\"base64\": \"...\"}");
}

int cases_from_json(struct cases *cases, const cJSON *list, struct error *err) {
	if (!cJSON_IsArray(list) || !list->child)
		return refuse("\"cases\" must be an array with at least one case",
		              "write [{\"stdin\": \"1 2\", \"expected\": \"3\"}]", err);
	if (cJSON_GetArraySize(list) > CASES_MAX)
		return refuse_count(err);
	if ((cases->source = file_open_nameless()) < 0)
		return error_host(err, "keep the request's cases");
	for (const cJSON *object = list->child; object; object = object->next)
		if (take_case(cases, cases->source, object, err) < 0)
			return -1;
	return 0;
}

/* Editors and archivers leave hidden files such as ._1.in. */
static int is_input(const struct dirent *entry) {
	return *entry->d_name != '.' && text_ends_with(entry->d_name, ".in");
}

bool cases_are_in(const char *path) {
	auto_closedir DIR *folder = opendir(path);
	for (const struct dirent *entry; folder && (entry = file_next_entry(folder));)
		if (is_input(entry))
			return true;
	return false;
}

/* The folder may be a stranger's, so a link can lead only to another file in it. */
static int open_file(const struct cases *cases, const char *name, size_t *size, struct error *err) {
	auto_free char *path = path_absolute(cases->folder, name), *real = realpath(path, NULL);
	if (real && !path_is_within(cases->folder, real)) {
		error_set(err, ERROR_USAGE, "%.200s/%.200s leads out of its folder", cases->path, name);
		return error_hint(err, "put a copy of the file in the link's place");
	}
	const char *below = real ? real + strlen(cases->folder) : NULL;
	auto_close int fd = below ? beneath_open(cases->source, below + (*below == '/'),
	                                         O_RDONLY | O_NONBLOCK | O_NOCTTY)
	                          : -1;
	struct stat info = { 0 };
	if (fd >= 0 && fstat(fd, &info) == 0 && S_ISREG(info.st_mode)) {
		*size = (size_t)info.st_size;
		return take_fd(&fd);
	}
	if (fd >= 0)
		error_set(err, ERROR_USAGE, "%.200s/%.200s is no regular file", cases->path, name);
	else
		error_errno(err, ERROR_USAGE, "open %s/%s", cases->path, name);
	return error_hint(err, "it must be a file that you can read, or a link to one in that folder");
}

static int find_file(const struct cases *cases, const char *stem, const char *extension,
                     struct case_file *file, struct error *err) {
	auto_free char *name = xasprintf("%s.%s", stem, extension);
	struct stat info;
	if (file->exists || fstatat(cases->source, name, &info, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;
	*file = (struct case_file){ true, .name = xstrdup(name) };
	auto_close int fd = open_file(cases, name, &file->size, err);
	return fd < 0 ? -1 : 0;
}

static int take_files(struct cases *cases, const char *input, struct error *err) {
	struct test_case *item = add_case(cases, xcheck(strndup(input, strlen(input) - strlen(".in"))));
	if (find_file(cases, item->name, "in", &item->input, err) < 0 ||
	    find_file(cases, item->name, "ans", &item->answer, err) < 0 ||
	    find_file(cases, item->name, "out", &item->answer, err) < 0)
		return -1;
	if (item->answer.size <= CASE_ANSWER_MAX)
		return 0;
	error_set(err, ERROR_USAGE, "the answer %.300s is larger than 256M", item->answer.name);
	return error_hint(err, "have the program print a checksum");
}

static int list_folder(struct cases *cases, struct error *err) {
	struct dirent **names = NULL;
	cases->folder = realpath(cases->path, NULL);
	const int count = cases->folder ? scandir(cases->folder, &names, is_input, versionsort) : -1;
	int outcome = count > CASES_MAX ? refuse_count(err) : 0;
	if (count < 0 || (count > 0 && outcome == 0 &&
	                  (cases->source = open(cases->folder, O_PATH | O_CLOEXEC)) < 0))
		outcome = error_errno(err, ERROR_USAGE, "list --cases %s", cases->path);
	else if (count == 0)
		outcome = error_set(err, ERROR_USAGE, "--cases %.400s has no NAME.in", cases->path);
	if (count <= 0)
		error_hint(err, "name the folder that itself holds each NAME.in, and NAME.ans or NAME.out");
	for (int i = 0; i < count; i++) {
		outcome = outcome < 0 ? -1 : take_files(cases, names[i]->d_name, err);
		free(names[i]);
	}
	free(names);
	return outcome;
}

static int hide(struct request *request, const char *real, struct error *err) {
	const struct grant *grant = masks_hide_everywhere(request, real);
	if (!grant)
		return 0;
	error_set(err, ERROR_USAGE, "%.400s would show the program the expected answers",
	          grant->source);
	return error_hint(err, "keep the cases in a folder of their own, and leave that out");
}

/* A folder that the program may need for more than the cases has only its answers hidden. */
static int hide_answers(struct request *request, struct error *err) {
	const struct cases *cases = &request->cases;
	auto_free char *code = request->file ? realpath(request->file, NULL) : NULL;
	bool is_needed = code && path_is_within(cases->folder, code);
	for (size_t i = 0; i < request->grants.count; i++)
		is_needed |= path_is_within(cases->folder, request->grants.items[i].source);
	if (!is_needed)
		return hide(request, cases->folder, err);
	for (size_t i = 0; i < 2 * cases->count; i++) {
		auto_free char *name = xasprintf("%s.%s", cases->items[i / 2].name, i % 2 ? "out" : "ans");
		auto_free char *path = path_absolute(cases->folder, name), *target = realpath(path, NULL);
		if (target && (hide(request, path, err) < 0 || hide(request, target, err) < 0))
			return -1;
	}
	return 0;
}

static int check_options(const struct request *request, struct error *err) {
	if (request->session.name || request->is_shell)
		return refuse("each case runs in a fresh sandbox, and so in no session or shell",
		              "leave out the cases, or -s", err);
	if (request_writes_changes(request))
		return refuse("a run with cases has no changes to write",
		              "leave out --apply, --out and --save", err);
	if (request->format == FORMAT_RAW)
		return refuse("-f raw cannot tell cases apart", "use -f json or -f text", err);
	if (request->stdin_path || (request->cases.count > 0 && request->stdin_fd >= 0))
		return refuse("each case has its own input", "leave the run's own stdin out", err);
	return 0;
}

int cases_prepare(struct request *request, struct error *err) {
	struct cases *cases = &request->cases;
	if (cases->path || cases->count > 0)
		return check_options(request, err) < 0 || (cases->path && (list_folder(cases, err) < 0 ||
		                                                           hide_answers(request, err) < 0))
		           ? -1
		           : 0;
	/* A server's options are for those of its requests that have cases. */
	if ((cases->compare || cases->fails_fast) && !request->service.name)
		return refuse("--compare and --fail-fast need cases", "add --cases DIR", err);
	return 0;
}

int cases_open_input(const struct cases *cases, const struct test_case *item, struct error *err) {
	size_t left = item->input.size;
	off_t at = item->input.at;
	if (item->input.name)
		return open_file(cases, item->input.name, &left, err);
	auto_close int copy = file_open_nameless();
	for (ssize_t size = 1; copy >= 0 && left > 0 && size > 0; left -= size > 0 ? (size_t)size : 0)
		size = sendfile(copy, cases->source, &at, left);
	if (copy < 0 || left > 0 || lseek(copy, 0, SEEK_SET) < 0)
		return error_host(err, "keep the input of the case %s", item->name);
	return take_fd(&copy);
}

int cases_load_answer(const struct cases *cases, const struct test_case *item,
                      struct case_answer *answer, struct error *err) {
	const struct case_file *file = &item->answer;
	auto_close int own = file->name ? open_file(cases, file->name, &(size_t){ 0 }, err) : -1;
	if (file->name && own < 0)
		return -1;
	char *bytes =
		mmap(NULL, file->size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (bytes != MAP_FAILED)
		*answer = (struct case_answer){ bytes, file->size };
	if (bytes == MAP_FAILED || madvise(bytes, file->size + 1, MADV_DONTFORK) < 0 ||
	    file_read_exactly(file->name ? own : cases->source, bytes, file->size, file->at) < 0)
		return error_errno(err, ERROR_IO, "read the answer of the case %s", item->name);
	return 0;
}

void cases_drop_answer(struct case_answer *answer) {
	if (answer->bytes)
		munmap(answer->bytes, answer->size + 1);
	*answer = (struct case_answer){ 0 };
}

void cases_free(struct cases *cases) {
	if (cases->count > 0)
		drop_fd(&cases->source);
	for (size_t i = 0; i < cases->count; i++) {
		free(cases->items[i].name);
		free(cases->items[i].input.name);
		free(cases->items[i].answer.name);
	}
	free(cases->items);
	free(cases->folder);
}
