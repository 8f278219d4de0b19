/* cases.h: the cases of --cases or of a request: an input each, and perhaps an expected answer.
 * Runs in: the supervisor. Init is a fork of it, so no answer stays in its memory. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/text/json.h"
#include "sandbox/io/compare.h"

enum { CASES_MAX = 10000, CASE_ANSWER_MAX = 256 << 20 };

/* A file of the cases' folder, or else a part of their store. */
struct case_file {
	bool exists;
	char *name;
	off_t at;
	size_t size;
};

struct test_case {
	char *name;
	struct case_file input, answer;
};

struct cases {
	const char *path, *compare; /* as the options give them; may be NULL */
	bool fails_fast;

	struct test_case *items;
	size_t count;
	char *folder; /* the real path of `path` */
	int source;   /* that folder, or the store; only while `count` is above 0 */
};

/* An answer, in memory that a fork does not inherit. */
struct case_answer {
	char *bytes;
	size_t size;
};

struct request;

/* Takes a request's "cases", and wipes the answers in `list`. */
int cases_from_json(struct cases *cases, const cJSON *list, struct error *err);
/* Whether `path` is a folder with a case in it. */
bool cases_are_in(const char *path);
/* Once the grants are known: lists the folder, hides its answers, and checks the other options. */
int cases_prepare(struct request *request, struct error *err);
/* Returns a descriptor to read it from. */
int cases_open_input(const struct cases *cases, const struct test_case *item, struct error *err);
int cases_load_answer(const struct cases *cases, const struct test_case *item,
                      struct case_answer *answer, struct error *err);
void cases_drop_answer(struct case_answer *answer);
void cases_free(struct cases *cases);
