#include <criterion/criterion.h>
#include <iconv.h>
#include <string.h>

#include "base/text/escape.h"
#include "base/text/json.h"
#include "base/text/text.h"
#include "base/text/utf8.h"

/* Bytes from the edges of UTF-8's ranges, where decoders go wrong. */
static size_t awkward_bytes(unsigned short *seed, char *out, size_t room) {
	static const char edges[] =
		"a\"\\\n\x01\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xdf\xe0\xe2\xed\xef\xf0\xf4\xf5";
	const size_t size = (size_t)nrand48(seed) % room;
	for (size_t i = 0; i < size; i++)
		out[i] = edges[(size_t)nrand48(seed) % (sizeof edges - 1)];
	out[size] = '\0';
	return size;
}

static bool iconv_accepts(iconv_t converter, char *bytes, size_t size) {
	char wide[64], *out = wide;
	size_t room = sizeof wide;
	return iconv(converter, &bytes, &size, &out, &room) != (size_t)-1;
}

Test(utf8, validity_agrees_with_iconv) {
	iconv_t converter = iconv_open("UTF-16LE", "UTF-8");
	unsigned short seed[3] = { 2 };
	for (int i = 0; i < 50000; i++) {
		char bytes[6];
		const size_t size = awkward_bytes(seed, bytes, sizeof bytes);
		if (utf8_is_valid(bytes, size) != iconv_accepts(converter, bytes, size))
			cr_assert_fail("they differ in round %d", i);
	}
	cr_assert(utf8_is_valid("\xf4\x8f\xbf\xbf", 4));
	iconv_close(converter);
}

Test(escape, any_bytes_become_a_json_string_with_as_many_characters) {
	unsigned short seed[3] = { 3 };
	for (int i = 0; i < 2000; i++) {
		char bytes[16];
		const size_t size = awkward_bytes(seed, bytes, sizeof bytes);
		auto_json cJSON *raw = json_text(bytes);
		auto_json cJSON *parsed = cJSON_ParseWithOpts(raw->valuestring, NULL, true);
		const char *back = cJSON_GetStringValue(parsed);
		cr_assert(back && utf8_is_valid(back, strlen(back)), "%s", raw->valuestring);
		cr_assert_eq(utf8_length(back, strlen(back)), utf8_length(bytes, size));
		cr_assert_eq(text_equal(back, bytes), utf8_is_valid(bytes, size));
	}
}

Test(escape, a_line_shows_what_a_terminal_would_act_on) {
	auto_buffer struct buffer line = { 0 };
	escape_line(&line, "\"a\"\x1b\r\xc2\x9b\xe2\x80\x8b\xc3\xa9");
	cr_assert_str_eq(line.data, "\"a\"\\u001b\\r\\u009b\\u200b\xc3\xa9");
}

Test(json, numbers_are_exact) {
	auto_json cJSON *list = json_array();
	json_push(list, json_count(UINT64_C(1000000000000000)));
	json_push(list, json_thousandths(2050));
	json_push(list, json_thousandths(10000));
	json_push(list, json_thousandths(-1));
	json_push(list, json_measure(0));
	auto_free char *text = json_print(list, false);
	cr_assert_str_eq(text, "[1000000000000000,2.05,10,null,0]");
}

Test(text, a_field_is_found_only_at_the_start_of_a_line) {
	const char *status = "Name:\tRssAnon: 1\nRssAnon:\t  20 kB\noom_kill 3\nmax max\n";
	cr_assert_eq(text_field(status, "RssAnon:"), 20);
	cr_assert_eq(text_field(status, "oom "), -1);
	cr_assert_eq(text_field(status, "max "), -1);
	cr_assert_eq(text_field("42\n", ""), 42);
}

Test(text, words_match_whole) {
	cr_assert(text_has_word("rw,cpu,cpuacct", ",", "cpu"));
	cr_assert_not(text_has_word("rw,cpuset,cpuacct", ",", "cpu"));
}
