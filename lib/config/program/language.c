#include "config/program/language.h"

#include <string.h>

#include "base/path.h"
#include "base/text/text.h"
#include "config/program/rootfs.h"
#include "config/program/shims.h"
#include "spec/layout.h"

enum { SHEBANG_MAX_BYTES = 256 }; /* The kernel reads no more of a #! line. */

static bool row_lists(const cJSON *row, const char *key, const char *word,
                      int (*compare)(const char *, const char *)) {
	const cJSON *list = json_member(row, key), *item;
	cJSON_ArrayForEach(item, list) {
		if (compare(item->valuestring, word) == 0)
			return true;
	}
	return false;
}

/* The last layer's definition of the language in `row`. A redefined language is still found by its
 * earlier aliases and extensions. */
static const cJSON *latest(const struct policy *policy, const cJSON *row) {
	for (size_t i = 0; i < policy->depth; i++)
		row = json_member(json_member(policy->layers[i].settings, "languages"), row->string) ?: row;
	return row;
}

/* `key` is "aliases" or "extensions". The last row to claim the word wins. */
static const cJSON *find_row(const struct policy *policy, const char *key, const char *word) {
	const cJSON *found = NULL;
	for (size_t i = 0; i < policy->depth; i++) {
		const cJSON *table = json_member(policy->layers[i].settings, "languages"), *row;
		cJSON_ArrayForEach(row, table) {
			if (row_lists(row, key, word, strcasecmp) ||
			    (text_equal(key, "aliases") && strcasecmp(row->string, word) == 0))
				found = row;
		}
	}
	return found ? latest(policy, found) : NULL;
}

char *language_names(const struct policy *policy) {
	auto_strlist struct strlist names = { 0 };
	for (size_t i = 0; i < policy->depth; i++) {
		const cJSON *table = json_member(policy->layers[i].settings, "languages"), *row;
		cJSON_ArrayForEach(row, table) {
			if (!strlist_has(&names, row->string))
				strlist_add(&names, row->string);
		}
	}
	return strlist_join(&names, ", ");
}

const char *language_name(const struct policy *policy, const char *alias) {
	const cJSON *row = find_row(policy, "aliases", alias);
	return row ? row->string : NULL;
}

int language_check(const struct policy *policy, const char *name, struct error *err) {
	if (find_row(policy, "aliases", name))
		return 0;
	auto_free char *names = language_names(policy);
	error_set(err, ERROR_USAGE, "unknown language '%.100s'", name);
	return error_hint(err, "choose one of %s; or run a command with agentrun -- COMMAND", names);
}

/* The interpreter must start with "/", so that Rust's #![attribute] is not taken for a #! line. */
void language_read_shebang(const char *text, struct strlist *words) {
	if (!text_starts_with(text, "#!") || text[2 + strspn(text + 2, " \t")] != '/')
		return;
	const size_t length = strcspn(text + 2, "\r\n");
	if (length > SHEBANG_MAX_BYTES)
		return;
	auto_free char *line = xcheck(strndup(text + 2, length));
	auto_strlist struct strlist all = { 0 };
	strlist_split(&all, line, " \t");
	size_t first = 0;
	if (all.count > 2 && text_equal(all.items[1], "-S") && strpbrk(line, "\"'\\$")) {
		/* Leave the quoted arguments of `env -S` for env to split. */
		strlist_add(words, all.items[0]);
		strlist_add(words, strstr(line + strlen(all.items[0]), "-S"));
		return;
	}
	if (all.count > 1 && text_equal(basename(all.items[0]), "env"))
		first = text_equal(all.items[1], "-S") ? 2 : 1;
	if (first == all.count || strchr(all.items[first], '=') || all.items[first][0] == '-')
		first = 0; /* env has options or assignments, so env itself must run. */
	for (size_t i = first; i < all.count; i++)
		strlist_add(words, all.items[i]);
}

/* The row of an interpreter such as python3.11. */
static const cJSON *find_interpreter(const struct policy *policy, const char *path) {
	auto_free char *stem = xstrdup(basename(path));
	stem[strcspn(stem, "0123456789")] = '\0';
	const cJSON *row = find_row(policy, "aliases", stem);
	return json_member(row, "compile") ? NULL : row;
}

/* Whether to run exactly the interpreter that a #! line names: yes if it has a version (python3.11)
 * or exists in the base system. Any other name for the language, such as `python` or a path in the
 * author's home, is replaced by the language table's command. */
static bool keeps_interpreter(const struct request *request, const char *path) {
	const struct policy *policy = &request->policy;
	if (text_starts_with(path, "/usr/") || text_starts_with(path, "/bin/"))
		if (path_is_plain(path + 1) && rootfs_has_program(request, path))
			return true;
	return !find_row(policy, "aliases", basename(path));
}

static const char *extension_of(const char *path) {
	const char *dot = strrchr(basename(path), '.');
	return dot ? dot + 1 : "";
}

/* A file keeps its name, for tracebacks, unless its tool would refuse that name. */
static char *name_source(const cJSON *row, const char *path) {
	const bool needs_extension = cJSON_IsTrue(json_member(row, "needs_extension"));
	if (path && (!needs_extension || row_lists(row, "extensions", extension_of(path), strcmp)))
		return xstrdup(basename(path));
	return xstrdup(json_member(row, "file")->valuestring);
}

/* The file's path from the top of the workspace, if it can run from there as it is; or NULL. */
static char *find_in_workspace(const struct request *request, const char *name) {
	const struct source *source = &request->source;
	auto_free char *real =
		source->path_in_session ? path_absolute(request->workdir, source->path_in_session)
		: request->file && !request->session.is_started ? realpath(request->file, NULL)
														: NULL;
	if (!real || request->session.repl || !path_is_within(request->workdir, real) ||
	    !text_equal(basename(request->file), name) || source->text.size != source->given_bytes)
		return NULL;
	const char *path = real + strlen(request->workdir) + 1;
	return path_is_within_any(&request->masks, path) ? NULL : xstrdup(path);
}

static void place_source(struct request *request, const cJSON *row) {
	struct source *source = &request->source;
	auto_free char *name = name_source(row, request->file);
	const bool keeps_files = request->workspace || request->session.is_started;
	source->name = keeps_files               ? find_in_workspace(request, name)
	               : request->works_in_image ? NULL
	                                         : xstrdup(name);
	source->place = !keeps_files && source->name ? SOURCE_IN_WORKDIR
	                : source->name               ? SOURCE_IN_PLACE
	                                             : SOURCE_APART;
	/* Inline code is named given_main.py, not main.py, so that it does not shadow the workspace's
	 * own module in `import main`. */
	if (!source->name)
		source->name = xasprintf("%s/%s%s", request->session.folder ?: LAYOUT_CODE,
		                         request->file ? "" : "given_", name);
}

/* The code's path as the command must name it. The caller frees it. */
static char *source_path(const struct request *request) {
	const char *name = request->source.name;
	const bool is_elsewhere =
		request->start_dir && !text_equal(request->start_dir, request->workdir);
	return is_elsewhere ? path_absolute(request->workdir, name) : xstrdup(name);
}

static void add_source_name(const struct request *request, struct strlist *command) {
	auto_free char *name = source_path(request);
	const bool reads_as_option = strchr("-+@", name[0]) != NULL;
	strlist_adopt(command, xasprintf("%s%s", reads_as_option ? "./" : "", name));
}

/* Appends the words of a row's command from `first` on, with the placeholders filled in. */
static void expand(const struct request *request, const cJSON *words, int first,
                   struct strlist *command) {
	auto_free char *name = source_path(request);
	const char *folder = request->session.folder;
	for (const cJSON *word = cJSON_GetArrayItem(words, first); word; word = word->next) {
		if (text_equal(word->valuestring, "{file}"))
			add_source_name(request, command);
		else if (text_equal(word->valuestring, "{path}"))
			/* Prefixed with "./", for tools that take a bare name for a package. */
			strlist_adopt(command, xasprintf("%s%s", *name == '/' ? "" : "./", name));
		else if (text_equal(word->valuestring, "{program}"))
			strlist_adopt(command,
			              folder ? xasprintf("%s/main", folder) : xstrdup(LAYOUT_COMPILED_PROGRAM));
		else
			strlist_add(command, word->valuestring);
	}
}

static bool is_inside(const struct request *request, const char *command) {
	auto_strlist struct strlist folders = { 0 };
	strlist_split(&folders, strchr(command, '/') ? "/" : request_variable(request, "PATH"), ":");
	for (size_t i = 0; i < folders.count; i++) {
		auto_free char *path = path_absolute(folders.items[i], command);
		auto_free char *real = access(path, X_OK) == 0 ? realpath(path, NULL) : NULL;
		if (request->base ? rootfs_has_program(request, path)
		                  : real && (path_is_within("/usr", real) || path_is_within("/bin", real) ||
		                             grants_show(&request->grants, real)))
			return true;
	}
	return false;
}

/* Whether `command` will exist in the sandbox once toolchain_prepare, which runs later, has added
 * its grants. */
static bool will_be_inside(const struct request *request, const char *command) {
	auto_free char *found = NULL;
	struct error ignored;
	for (size_t i = 0; i < request->tools.count; i++)
		if (text_equal(basename(request->tools.items[i]), command))
			return true;
	return is_inside(request, command) ||
	       (!request->is_locked && !request->session.is_started && !request->base &&
	        shims_which(command, request->workdir, &found, &ignored) == 0 && found);
}

static const cJSON *run_command_of(const struct request *request, const cJSON *row) {
	const cJSON *usual = json_member(row, "run"), *fallback = json_member(row, "fallback");
	return fallback && fallback->child && !will_be_inside(request, usual->child->valuestring) &&
	               will_be_inside(request, fallback->child->valuestring)
	           ? fallback
	           : usual;
}

static void plan_from_row(struct request *request, const cJSON *row) {
	struct source *source = &request->source;
	source->language = xstrdup(row->string);
	place_source(request, row);
	expand(request, json_member(row, "compile"), 0, &request->compile);
	expand(request, run_command_of(request, row), 0, &request->argv);
}

static void plan_from_shebang(struct request *request, const struct strlist *words) {
	struct source *source = &request->source;
	const char *interpreter = words->items[0];
	const cJSON *row = find_interpreter(&request->policy, interpreter);
	source->language = xstrdup(row ? row->string : basename(interpreter));
	place_source(request, row);
	if (row && !keeps_interpreter(request, interpreter))
		interpreter = json_member(row, "run")->child->valuestring;
	source->names_command = interpreter == words->items[0];
	strlist_add(&request->argv, interpreter);
	for (size_t i = 1; i < words->count; i++)
		/* Drop "--", since the row's options follow. */
		if (!row || !text_equal(words->items[i], "--"))
			strlist_add(&request->argv, words->items[i]);
	if (row)
		expand(request, json_member(row, "run"), 1, &request->argv);
	else
		add_source_name(request, &request->argv);
}

int language_plan(struct request *request, struct error *err) {
	const struct policy *policy = &request->policy;
	auto_strlist struct strlist shebang = { 0 };
	if (!request->language)
		language_read_shebang(request->source.text.data, &shebang);
	if (shebang.count > 0) {
		plan_from_shebang(request, &shebang);
		return 0;
	}
	const cJSON *row = request->language
	                       ? find_row(policy, "aliases", request->language)
	                       : find_row(policy, "extensions", extension_of(request->file));
	if (row) {
		plan_from_row(request, row);
		return 0;
	}
	auto_free char *names = language_names(policy);
	error_set(err, ERROR_USAGE,
	          "cannot tell the language of %.400s: it has no #! line and no known extension",
	          request->file);
	return error_hint(err, "put -l LANG before the file, with one of %s", names);
}

void language_list_usable(const struct request *request, struct strlist *names) {
	auto_free char *all = language_names(&request->policy);
	auto_strlist struct strlist known = { 0 };
	strlist_split(&known, all, ", ");
	for (size_t i = 0; i < known.count; i++) {
		const cJSON *row = find_row(&request->policy, "aliases", known.items[i]);
		const cJSON *first = cJSON_GetArrayItem(json_member(row, "compile"), 0)
		                         ?: cJSON_GetArrayItem(run_command_of(request, row), 0);
		if (first && is_inside(request, first->valuestring))
			strlist_add(names, known.items[i]);
	}
}

const char *language_caveat(const struct request *request) {
	const struct buffer *module = &request->source.text;
	if (!request->source.language || !text_equal(request->argv.items[0], "wasmer") ||
	    !memmem(module->data, module->size, "path_open", strlen("path_open")))
		return NULL;
	return "Under wasmer, a module can create, rename or delete a file only by a path that starts "
		   "with /sandbox/; any other such change is lost.";
}
