/* The gateway's parts that need no network. */
#include <criterion/criterion.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/io/file.h"
#include "base/text/text.h"
#include "net/gateway/confine.h"
#include "net/gateway/http/url.h"
#include "net/gateway/secrets/scrub.h"
#include "net/gateway/sniff.h"

Test(path, has_one_normal_form_or_none) {
	static const char *const cases[][2] = {
		{ "/", "/" },
		{ "/a/b/..", "/a/" },
		{ "/a/./b/.", "/a/b/" },
		{ "/../../a", "/a" },
		{ "///a//b", "/a//b" },
		{ "/%7e%41%2f%c3%a9", "/~A%2F%C3%A9" },
		{ "/a/..b/c..", "/a/..b/c.." },
		{ "/a/%2e%2e/b", "/b" },
		{ "/a%25", "/a%25" },
		{ "a", NULL },
		{ "/a%", NULL },
		{ "/a%00", NULL },
		{ "/a#/../b", NULL },
		{ "/a/..%5cb", NULL },
		{ "/a/%c0%ae%c0%ae/b", NULL },
		{ "/%2fb", NULL },
		{ "/a/..%20/b", NULL },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		auto_free char *path = url_normalize_path(cases[i][0]);
		cr_assert(path && cases[i][1] ? text_equal(path, cases[i][1]) : path == cases[i][1],
		          "%s: %s", cases[i][0], path);
	}
}

static enum sniffed sniff_text(const char *text, bool is_web_port) {
	struct destination claimed;
	return sniff((struct reader){ (const uint8_t *)text, strlen(text) }, is_web_port, &claimed);
}

Test(sniff, takes_for_http_all_that_a_lax_server_would) {
	cr_assert_eq(sniff_text("\r\n\nget\t/\thttp/1.1", false), SNIFF_HTTP);
	cr_assert_eq(sniff_text("GET / HTT", false), SNIFF_UNDECIDED);
	cr_assert_eq(sniff_text("GET /nine\r\n", true), SNIFF_HTTP);
	cr_assert_eq(sniff((struct reader){ (const uint8_t *)"GET /?\0 ", 8 }, false, NULL),
	             SNIFF_HTTP);
	cr_assert_eq(sniff_text("<13>web: \"GET / HTTP/1.1\" 200\n", false), SNIFF_OTHER);
	cr_assert_eq(sniff_text("SSH-2.0-x\r\n", true), SNIFF_OTHER);
	cr_assert_eq(sniff_text("PRI * HTTP/2.0\r\n", false), SNIFF_OTHER);
	cr_assert_eq(sniff_text("PRI * HTTP/2.0\r\n", true), SNIFF_HTTP);
	cr_assert_eq(sniff_text("\x15\x03\x01", true), SNIFF_BAD_HELLO);
}

Test(sniff, finds_the_name_in_a_hello_of_one_byte_records) {
	static const char hello[] = "\1\0\0\x3a\3\3"
								"0123456789abcdef0123456789abcdef"
								"\0\0\2\x13\1\1\0\0\x0f\0\0\0\x0b\0\x09\0\0\6B.test";
	auto_buffer struct buffer records = { 0 };
	struct destination claimed;
	for (size_t i = 0; i < sizeof hello - 1; i++) {
		buffer_add(&records, (const char[]){ 22, 3, 1, 0, 1, hello[i] }, 6);
		cr_assert_eq(
			sniff((struct reader){ (uint8_t *)records.data, records.size }, false, &claimed),
			i < sizeof hello - 2 ? SNIFF_PART_OF_HELLO : SNIFF_HELLO);
	}
	cr_assert_str_eq(claimed.name, "b.test");
}

static size_t count_let_go(const char *text) {
	auto_strlist struct strlist forms = { 0 };
	auto_buffer struct buffer out = { 0 };
	struct scrubber scrubber = { .forms = &forms };
	scrub_add_forms(&forms, "ghp_0123456789");
	scrub_add(&scrubber, text, strlen(text), &out);
	scrub_free(&scrubber);
	return out.size;
}

Test(scrub, holds_a_right_guess_no_longer_than_a_wrong_one) {
	cr_assert_eq(count_let_go("a ghp_0123"), 2);
	cr_assert_eq(count_let_go("a ghp_9999"), 2);
	cr_assert_eq(count_let_go("a ghp_01\n"), 9);
	cr_assert_eq(count_let_go("a text"), 6);
	cr_assert_eq(count_let_go("a gh"), 2);
}

Test(scrub, finds_a_secret_whichever_of_its_signs_are_escaped) {
	static const char *const spellings[] = { "sk-a/b%2Bc%3Dd99", "sk%2da%2fb%2bc%3dd99",
		                                     "sk-a\\/b\\u002Bc\\u003dd99", "sk-a/b+c=d99" };
	auto_strlist struct strlist forms = { 0 };
	scrub_add_forms(&forms, "sk-a/b+c=d99");
	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		auto_buffer struct buffer out = { 0 };
		struct scrubber scrubber = { .forms = &forms };
		for (const char *byte = spellings[i]; *byte != '\0'; byte++)
			scrub_add(&scrubber, byte, 1, &out);
		scrub_finish(&scrubber, &out);
		scrub_free(&scrubber);
		cr_assert(out.size == strlen(spellings[i]) && strspn(out.data + 4, "*") == out.size - 4,
		          "%s", out.data);
	}
}

/* A bit for each thing that a process can do. */
static int powers(bool is_confined) {
	const pid_t child = fork();
	int status = 0;
	if (child == 0) {
		struct host_identity identity;
		struct error err;
		if (is_confined &&
		    (idmap_choose(&identity, &err) < 0 || confine_gateway(&identity, &err) < 0))
			_exit(255);
		_exit((socket(AF_INET, SOCK_STREAM, 0) >= 0) | (open("/dev/null", O_RDONLY) >= 0) << 1 |
		      (socket(AF_UNIX, SOCK_STREAM, 0) >= 0) << 2 | (kill(getpid(), 0) == 0) << 3 |
		      (execl("/", "/", NULL) < 0 && errno != EPERM) << 4 |
		      (mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) << 5);
	}
	waitpid(child, &status, 0);
	return status;
}

Test(confine, leaves_the_gateway_only_tcp) {
#ifdef __SANITIZE_ADDRESS__
	cr_skip_test("the sanitizer needs calls that the filter refuses");
#endif
	cr_assert_eq(powers(false), W_EXITCODE(63, 0));
	cr_assert_eq(powers(true), W_EXITCODE(1, 0));
}
