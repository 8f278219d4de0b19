#include "base/text/json_read.h"

#include <ctype.h>
#include <iconv.h>
#include <string.h>
#include <sys/param.h>

#include "base/text/lines.h"
#include "base/text/text.h"
#include "base/text/utf8.h"

#define NUL_IN_STRING "\xc0\x80" /* Invalid UTF-8, so no checked string contains it. */
enum { NUMBER_MAX = 40, HIGH_HALF = 0xd800, LOW_HALF = 0xdc00, HALF_BITS = 10 };

struct checker {
	const char *text; /* followed by a NUL */
	size_t size, at;
	enum json_dialect dialect;
	struct buffer copy;
	int *offsets; /* of the values, in order */
	size_t count;
	struct error *err;
};

static bool is_half(uint32_t unit, uint32_t half) {
	return unit >> HALF_BITS == half >> HALF_BITS;
}

/* An unpaired surrogate becomes the byte 0xff, which is never valid UTF-8. json_read then reports
 * its line and column, or skips it if it is in a comment. */
static void convert_utf16(struct buffer *text, const char *encoding) {
	iconv_t converter = iconv_open("UTF-8", encoding);
	if ((intptr_t)converter == -1)
		return;
	size_t left = text->size, room = 2 * left;
	auto_free char *utf8 = xrealloc(NULL, room, 1);
	char *in = text->data, *out = utf8;
	while (iconv(converter, &in, &left, &out, &room) == (size_t)-1) {
		const size_t skipped = MIN(left, 2);
		in += skipped;
		left -= skipped;
		*out++ = '\xff';
		room--;
	}
	iconv_close(converter);
	buffer_cut(text, 0);
	buffer_add(text, utf8, (size_t)(out - utf8));
}

/* iconv must be told the byte order. JSON starts with an ASCII character, so UTF-16 without a
 * byte-order mark has a NUL as its first or second byte. */
void json_decode_file(struct buffer *text) {
	if (text->size >= 2 && (text_starts_with(text->data, "\xfe\xff") || !text->data[0]))
		convert_utf16(text, "UTF-16BE");
	else if (text->size >= 2 && (text_starts_with(text->data, "\xff\xfe") || !text->data[1]))
		convert_utf16(text, "UTF-16LE");
	lines_drop_mark(text);
}

static const char *here(const struct checker *in) {
	return in->text + in->at;
}

static int fail(const struct checker *in, const char *cause, const char *fix) {
	error_set(in->err, ERROR_USAGE, "%s", cause);
	return error_hint(in->err, "%s", fix);
}

static int expected(const struct checker *in, const char *what) {
	if (in->at == in->size)
		error_set(in->err, ERROR_USAGE, "the text ends where %s should come", what);
	else
		error_set(in->err, ERROR_USAGE, "%s should come here", what);
	return error_hint(in->err, "write JSON, with keys and text in straight double quotes");
}

static int skip_space(struct checker *in) {
	for (;;) {
		in->at += strspn(here(in), " \t\r\n");
		if (in->dialect != JSON_FILE)
			return 0;
		if (text_starts_with(here(in), "//") || *here(in) == '#')
			in->at += strcspn(here(in), "\r\n");
		else if (!text_starts_with(here(in), "/*"))
			return 0;
		else if (strstr(here(in) + 2, "*/"))
			in->at = (size_t)(strstr(here(in) + 2, "*/") + 2 - in->text);
		else
			return fail(in, "this comment never ends", "end it with */");
	}
}

static void pass(struct checker *in, size_t size) {
	buffer_add(&in->copy, here(in), size);
	in->at += size;
}

static bool take_unit(struct checker *in, uint32_t *unit) {
	char digits[5] = "";
	if (!text_starts_with(here(in), "\\u"))
		return false;
	for (size_t i = 0; i < 4; i++)
		if (!isxdigit((unsigned char)(digits[i] = here(in)[2 + i])))
			return false;
	*unit = (uint32_t)strtoul(digits, NULL, 16);
	in->at += 6;
	return true;
}

static int check_escape(struct checker *in) {
	const size_t start = in->at;
	uint32_t unit, low;
	if (here(in)[1] != '\0' && strchr("\"\\/bfnrt", here(in)[1])) {
		pass(in, 2);
		return 0;
	}
	if (!take_unit(in, &unit))
		return fail(in, "this backslash starts no escape", "write a backslash as \\\\");
	const bool is_pair = is_half(unit, HIGH_HALF) && take_unit(in, &low) && is_half(low, LOW_HALF);
	in->at = start;
	if (is_pair || (unit != 0 && !is_half(unit, HIGH_HALF) && !is_half(unit, LOW_HALF))) {
		pass(in, is_pair ? 12 : 6);
		return 0;
	}
	if (in->dialect == JSON_FILE)
		return fail(in, "this escape is a NUL, or half a character", "take it out");
	buffer_add_text(&in->copy, unit == 0 ? NUL_IN_STRING : "\ufffd");
	in->at += 6;
	return 0;
}

static int check_string(struct checker *in) {
	for (pass(in, 1); *here(in) != '"';) {
		size_t plain = 0;
		while ((signed char)here(in)[plain] >= ' ' && here(in)[plain] != '"' &&
		       here(in)[plain] != '\\')
			plain++;
		if (plain > 0) {
			pass(in, plain);
		} else if (*here(in) == '\\') {
			if (check_escape(in) < 0)
				return -1;
		} else if ((unsigned char)*here(in) < ' ') {
			return fail(in, "a string is not closed, or holds a control character",
			            "close it with a double quote, and write a line end as \\n");
		} else {
			const struct utf8_char next = utf8_next(here(in), in->size - in->at);
			if (!next.valid)
				return fail(in, "this is not UTF-8", "save the text as UTF-8");
			pass(in, next.size);
		}
	}
	pass(in, 1);
	return 0;
}

/* Returns the length of a `lead`-byte prefix plus the digits after it, or 0 if either is
 * missing. */
static size_t digits_after(const char *text, size_t lead) {
	const size_t digits = lead > 0 ? strspn(text + lead, "0123456789") : 0;
	return digits > 0 ? lead + digits : 0;
}

static int check_number(struct checker *in) {
	const char *text = here(in);
	size_t size = *text == '-';
	if (!isdigit((unsigned char)text[size]))
		return expected(in, "a value");
	size += text[size] == '0' ? 1 : strspn(text + size, "0123456789");
	size += digits_after(text + size, text[size] == '.');
	if (text[size] == 'e' || text[size] == 'E')
		size += digits_after(text + size, text[size + 1] == '+' || text[size + 1] == '-' ? 2 : 1);
	if (size > NUMBER_MAX || isalnum((unsigned char)text[size]))
		return fail(in, "this is no plain number", "put a size or a duration in quotes: \"512M\"");
	pass(in, size);
	return 0;
}

static int check_value(struct checker *in, size_t offset, int depth);

static int check_item(struct checker *in, bool has_key, int depth) {
	const size_t offset = in->at;
	if (!has_key)
		return check_value(in, offset, depth);
	if (*here(in) != '"')
		return expected(in, "a key");
	if (check_string(in) < 0 || skip_space(in) < 0)
		return -1;
	if (*here(in) != ':')
		return expected(in, "a colon");
	pass(in, 1);
	return skip_space(in) < 0 ? -1 : check_value(in, offset, depth);
}

static int check_items(struct checker *in, char end, int depth) {
	if (depth > JSON_DEPTH_MAX)
		return fail(in, "this is nested more than 32 levels deep", "flatten it");
	pass(in, 1);
	if (skip_space(in) < 0)
		return -1;
	for (bool has_more = *here(in) != end; has_more;) {
		if (check_item(in, end == '}', depth) < 0 || skip_space(in) < 0)
			return -1;
		if (*here(in) == end)
			break;
		if (*here(in) != ',')
			return expected(in, end == '}' ? "a comma or a }" : "a comma or a ]");
		in->at++;
		if (skip_space(in) < 0)
			return -1;
		has_more = *here(in) != end || in->dialect != JSON_FILE;
		buffer_add_text(&in->copy, has_more ? "," : "");
	}
	pass(in, 1);
	return 0;
}

static int check_value(struct checker *in, size_t offset, int depth) {
	static const char *const words[] = { "true", "false", "null" };
	if (in->count == JSON_VALUES_MAX)
		return fail(in, "there are more than 200000 values", "give fewer");
	in->offsets = xgrow(in->offsets, in->count, sizeof *in->offsets);
	in->offsets[in->count++] = (int)offset;
	if (*here(in) == '{' || *here(in) == '[')
		return check_items(in, *here(in) == '{' ? '}' : ']', depth + 1);
	if (*here(in) == '"')
		return check_string(in);
	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (text_starts_with(here(in), words[i])) {
			pass(in, strlen(words[i]));
			return 0;
		}
	}
	return check_number(in);
}

static int by_key_and_place(const void *a, const void *b) {
	const cJSON *left = *(cJSON *const *)a, *right = *(cJSON *const *)b;
	return strcmp(left->string, right->string) ?: left->valueint - right->valueint;
}

/* Stores each value's offset in `valueint`, which nothing else reads, and refuses duplicate
 * keys. */
static int finish(struct checker *in, cJSON *value, size_t *seen) {
	auto_free cJSON **members = NULL;
	size_t count = 0;
	value->valueint = *seen < in->count ? in->offsets[(*seen)++] : 0;
	for (cJSON *child = value->child; child; child = child->next) {
		if (finish(in, child, seen) < 0)
			return -1;
		if (child->string) {
			members = xgrow(members, count, sizeof(cJSON *));
			members[count++] = child;
		}
	}
	if (count > 1)
		qsort(members, count, sizeof(cJSON *), by_key_and_place);
	for (size_t i = 1; i < count; i++) {
		if (text_equal(members[i - 1]->string, members[i]->string)) {
			in->at = json_offset(members[i]);
			error_set(in->err, ERROR_USAGE, "the key \"%.100s\" is a duplicate",
			          members[i]->string);
			return error_hint(in->err, "give it once; several values go in one array");
		}
	}
	return 0;
}

cJSON *json_read(const struct buffer *text, enum json_dialect dialect, size_t *fault_at,
                 struct error *err) {
	struct checker in = { buffer_text(text), text->size, .dialect = dialect, .err = err };
	cJSON *value = NULL;
	/* The one copy is wiped, so that a later fork does not find an expected answer in it. */
	buffer_reserve(&in.copy, text->size);
	if (skip_space(&in) == 0 && check_value(&in, in.at, 0) == 0 && skip_space(&in) == 0 &&
	    (in.at == in.size || fail(&in, "more text follows the value", "take it out") == 0))
		value = xcheck(cJSON_Parse(in.copy.data));
	if (value && finish(&in, value, &(size_t){ 0 }) < 0) {
		cJSON_Delete(value);
		value = NULL;
	}
	*fault_at = in.at;
	explicit_bzero(in.copy.data, in.copy.size);
	buffer_free(&in.copy);
	free(in.offsets);
	return value;
}

size_t json_offset(const cJSON *value) {
	return (size_t)value->valueint;
}

struct json_place json_place_at(const char *text, size_t offset) {
	size_t line = 1, start = 0;
	for (size_t at = 0; at < offset; at++) {
		if (text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n')) {
			line++;
			start = at + 1;
		}
	}
	return (struct json_place){ line, 1 + utf8_length(text + start, offset - start) };
}

const cJSON *json_member(const cJSON *object, const char *key) {
	return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const char *json_string(const cJSON *value) {
	const char *text = cJSON_GetStringValue(value);
	return text && !strstr(text, NUL_IN_STRING) ? text : NULL;
}

void json_bytes(const cJSON *string, struct buffer *into) {
	const char *rest = string->valuestring;
	for (const char *nul; (nul = strchr(rest, NUL_IN_STRING[0]));
	     rest = nul + strlen(NUL_IN_STRING)) {
		buffer_add(into, rest, (size_t)(nul - rest));
		buffer_add(into, "", 1);
	}
	buffer_add_text(into, rest);
}
