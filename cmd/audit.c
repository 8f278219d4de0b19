/* keygen: creates a key pair for signing the audit log. verify: checks an audit log. */
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "audit/log_verify.h"
#include "base/cancel.h"
#include "base/io/file.h"
#include "base/text/text.h"
#include "commands.h"
#include "config/cmdline.h"
#include "print.h"

struct arguments {
	const char *log, *key, *head;
	bool allows_crashes;
};

int command_keygen(char *const *words) {
	struct error err;
	if (!words[0] || words[1] || *words[0] == '-') {
		error_set(&err, ERROR_USAGE, "keygen takes the name of one new file");
		error_hint(&err, "write agentrun keygen FILE");
		return print_failure(&err);
	}
	if (keys_generate(words[0], &err) < 0)
		return print_failure(&err);
	auto_json cJSON *root = json_object();
	auto_free char *public_path = xasprintf("%s.pub", words[0]);
	json_put(root, "schema", json_count(1));
	json_put(root, "ok", json_bool(true));
	json_put(root, "key", json_text(words[0]));
	json_put(root, "public_key", json_text(public_path));
	json_put(root, "error", json_null());
	return print_report(root);
}

static int refuse(const char *message, const char *word, struct error *err) {
	error_set(err, ERROR_USAGE, "%s%.100s", message, word);
	error_hint(err, "write agentrun verify LOG [--key FILE.pub] [--head SHA256] [--allow-crashes]");
	return -1;
}

static int parse(char *const *words, struct arguments *given, struct error *err) {
	const struct cmdline_arg args[] = {
		{ "--key", .value = &given->key },
		{ "--head", .value = &given->head },
		{ "--allow-crashes", .flag = &given->allows_crashes },
		{ "LOG", .value = &given->log },
		{ 0 },
	};
	const char *stray = cmdline_scan(words, args, DASHES_STDIN);
	if (stray)
		return refuse("verify does not understand ", stray, err);
	const size_t digits = sizeof(struct digest) - 1;
	if (given->head &&
	    (strlen(given->head) != digits || strspn(given->head, "0123456789abcdefABCDEF") != digits))
		return refuse("--head takes the 64 digits of a receipt's sha256, not ", given->head, err);
	return given->log ? 0 : refuse("verify needs a log", "", err);
}

/* Feeds the log to the verifier. Other runs may be appending, so it reads only up to the size seen
 * under a shared flock, which never falls inside an append. */
static int feed(const char *path, struct verifier *verifier, struct error *err) {
	static char chunk[1 << 16];
	auto_close int fd = text_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_NOCTTY);
	struct stat info = { 0 };
	if (fd >= 0) {
		flock(fd, LOCK_SH);
		fstat(fd, &info);
		flock(fd, LOCK_UN);
	}
	ssize_t size = fd < 0 ? -1 : 1;
	for (off_t left = S_ISREG(info.st_mode) ? info.st_size : INT64_MAX; left > 0 && size > 0;
	     left -= size) {
		errno = EINTR;
		size = cancel_signal() ? -1 : read(fd, chunk, (size_t)MIN(left, (off_t)sizeof chunk));
		log_verify_add(verifier, chunk, (size_t)MAX(size, 0));
	}
	if (size < 0)
		error_errno(err, ERROR_IO, "read the log %s", path);
	log_verify_finish(verifier);
	return size < 0 ? error_hint(err, "name the file that --audit-log wrote") : 0;
}

static int report(const struct arguments *given, const struct verifier *verifier) {
	const struct log_finding *first = verifier->count > 0 ? verifier->findings : NULL;
	const bool is_ok = !first || (given->allows_crashes && first->flaw >= FLAW_TORN);
	auto_json cJSON *root = json_object();
	json_put(root, "schema", json_count(1));
	json_put(root, "ok", json_bool(is_ok));
	json_put(root, "records", json_count(verifier->records));
	json_put(root, "signatures",
	         json_text(given->key                 ? "checked"
	                   : verifier->signed_records ? "unchecked"
	                                              : "none"));
	json_put(root, "head", json_text_or_null(verifier->head.hex));
	cJSON *list = json_put(root, "problems", json_array());
	for (size_t i = 0; i < verifier->count; i++) {
		cJSON *item = json_push(list, json_object());
		json_put(item, "line", json_count(verifier->findings[i].line));
		json_put(item, "kind", json_text(log_flaw_name(verifier->findings[i].flaw)));
		json_put(item, "message", json_text(log_flaw_message(verifier->findings[i].flaw)));
	}
	json_put(root, "omitted", json_count(verifier->omitted));
	json_put(root, "error", json_null());
	const int status = print_report(root);
	if (first) {
		auto_free char *notice = xasprintf("%s, line %" PRIu64 ": %s", given->log, first->line,
		                                   log_flaw_message(first->flaw));
		print_notice(notice);
	}
	return is_ok ? status : EXIT_FAILURE;
}

int command_verify(char *const *words) {
	struct arguments given = { 0 };
	struct public_key key;
	struct error err;
	if (parse(words, &given, &err) < 0 ||
	    (given.key && keys_read_public(given.key, &key, &err) < 0))
		return print_failure(&err);
	struct verifier verifier = { .key = given.key ? &key : NULL, .wanted_head = given.head };
	return feed(given.log, &verifier, &err) < 0 ? print_failure(&err) : report(&given, &verifier);
}
