/* The audit log's chain, and the text that a model reads. */
#include <criterion/criterion.h>

#include "audit/log_append.h"
#include "audit/log_verify.h"
#include "base/io/file.h"
#include "base/strlist.h"
#include "base/text/text.h"
#include "report/plain.h"
#include "report/redact.h"

static struct secret_key secret;
static struct public_key public;
static unsigned short seed[3] = { 6 };

static size_t below(size_t limit) {
	return (size_t)nrand48(seed) % limit;
}

static struct receipt append(int fd, uint64_t start, bool is_signed) {
	auto_free char *members = xasprintf("{\"id\":\"%*s\"}", (int)below(below(8) ? 50 : 40000), "");
	struct receipt receipt;
	struct error err;
	crypto_sign_ed25519_seed_keypair(public.bytes, secret.bytes, (const unsigned char[32]){ 1 });
	cr_assert_eq(log_append(fd, "log", start, members, is_signed ? &secret : NULL, &receipt, &err),
	             0);
	return receipt;
}

static void read_log(int fd, struct buffer *text) {
	cr_assert(lseek(fd, 0, SEEK_SET) == 0 && file_read_all(fd, SIZE_MAX, text) == 0);
}

static struct verifier verify(const struct buffer *text, bool has_key, const char *head) {
	struct verifier verifier = { .key = has_key ? &public : NULL, .wanted_head = head };
	for (size_t at = 0, step; at < text->size; at += step) {
		step = 1 + below(below(2) ? 300 : 9000);
		log_verify_add(&verifier, text->data + at, step < text->size - at ? step : text->size - at);
	}
	log_verify_finish(&verifier);
	return verifier;
}

static void tamper(const struct buffer *log, struct buffer *changed) {
	auto_strlist struct strlist lines = { 0 };
	const size_t kind = below(6), at = below(log->size);
	strlist_split(&lines, log->data, "\n");
	if (kind < 3) { /* A byte is changed, added or removed. */
		buffer_add(changed, log->data, at);
		buffer_add(changed, &(char){ (char)(log->data[at] ^ (1 + below(255))) }, kind < 2);
		buffer_add(changed, log->data + at + (kind != 1), log->size - at - (kind != 1));
		return;
	}
	const size_t one = below(lines.count), other = (one + 1 + below(lines.count - 1)) % lines.count;
	for (size_t i = 0; i < lines.count; i++) { /* A line is removed, copied or swapped. */
		if (kind == 4 && i == other)
			buffer_printf(changed, "%s\n", lines.items[one]);
		if (kind != 3 || i != one)
			buffer_printf(changed, "%s\n",
			              lines.items[kind < 5     ? i
			                          : i == one   ? other
			                          : i == other ? one
			                                       : i]);
	}
}

Test(chain, any_edit_removal_insertion_or_reordering_is_found) {
	for (int round = 0; round < 8; round++) {
		const bool is_signed = round % 4 == 0;
		auto_close int fd = file_open_nameless();
		auto_buffer struct buffer log = { 0 };
		for (int pair = 0; pair < 2; pair++) {
			const uint64_t first = append(fd, 0, is_signed).seq,
						   second = append(fd, 0, is_signed).seq;
			append(fd, second, is_signed);
			append(fd, first, is_signed);
		}
		read_log(fd, &log);
		cr_assert_eq(verify(&log, is_signed, NULL).count, 0);
		for (int i = 0; i < 150; i++) {
			auto_buffer struct buffer changed = { 0 };
			tamper(&log, &changed);
			const struct verifier found = verify(&changed, is_signed && below(2), NULL);
			const size_t before_last =
				(size_t)((char *)memrchr(log.data, '\n', log.size - 1) - log.data);
			/* Only a change to the last line can look like a crash. */
			cr_assert(found.count > 0 && (found.findings[0].flaw < FLAW_TORN ||
			                              strncmp(log.data, changed.data, before_last) == 0),
			          "round %d, %d", round, i);
		}
	}
}

Test(chain, a_record_written_anew_needs_the_key) {
	auto_close int fd = file_open_nameless();
	auto_buffer struct buffer log = { 0 };
	const struct receipt start = append(fd, 0, true);
	struct secret_key other;
	crypto_sign_ed25519_seed_keypair((unsigned char[32]){ 0 }, other.bytes,
	                                 (const unsigned char[32]){ 2 });
	auto_buffer struct buffer line = { 0 };
	log_write_line(&(struct log_link){ 2, start.sha256, .start = 1 }, "{\"id\":1}", &other, &line);
	read_log(fd, &log);
	buffer_printf(&log, "%s\n", line.data);
	cr_assert_eq(verify(&log, false, NULL).count, 0);
	cr_assert_eq(verify(&log, true, NULL).findings[0].flaw, FLAW_SIGNATURE);
}

Test(chain, crashes_at_any_byte_lose_nothing_and_pass_for_no_tampering) {
	for (int round = 0; round < 100; round++) {
		auto_close int fd = file_open_nameless();
		auto_buffer struct buffer log = { 0 };
		struct receipt kept = { 0 };
		if (round % 4)
			kept = append(fd, append(fd, 0, true).seq, true);
		for (size_t crashes = 1 + below(3); crashes > 0; crashes--) {
			const off_t before = lseek(fd, 0, SEEK_END);
			append(fd, 0, true);
			const size_t added = (size_t)(lseek(fd, 0, SEEK_END) - before);
			cr_assert_eq(
				ftruncate(fd, before + (off_t)(below(4) ? below(added) : added - 1 - below(2))), 0);
		}
		auto_buffer struct buffer torn = { 0 };
		read_log(fd, &torn);
		append(fd, append(fd, 0, true).seq, true);
		read_log(fd, &log);
		for (int is_resumed = 0; is_resumed < 2; is_resumed++) {
			const struct verifier found =
				verify(is_resumed ? &log : &torn, true, kept.seq ? kept.sha256.hex : NULL);
			cr_assert(found.count == 0 || found.findings[0].flaw >= FLAW_TORN, "round %d, %d",
			          round, is_resumed);
		}
	}
}

Test(plain, takes_out_escapes_and_nothing_else) {
	static const char *const cases[][2] = {
		{ "a\033[1;31mb\033[0m\tc\r\n", "ab\tc\n" },
		{ "\033]8;;url\033\\link\033]8;;\a", "link" },
		{ "\033]open\nnext", "open\nnext" },
		{ "a\033(Bb\0337\033", "ab" },
		{ "1%\r2%", "1%\n2%" },
		{ "\u00e9\u200b\U000e0041\b\xff", "\u00e9\ufffd" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		auto_buffer struct buffer out = { 0 };
		plain_add(&out, cases[i][0], strlen(cases[i][0]));
		cr_assert_str_eq(out.data, cases[i][1], "case %zu: %s", i, out.data);
	}
}

/* The samples are put together here, so that no scanner takes this file for a leak. */
Test(redact, masks_known_shapes_and_leaves_their_look_alikes) {
	static const char *const cases[][3] = {
		{ "key=AKIA", ".", "key=[masked AWS key]." },
		{ "\"a\\nghp_", "\"", "\"a\\n[masked GitHub token]\"" },
		{ "sk-ant-api03-", "", "[masked API key]" },
		{ "AWS_SECRET_ACCESS_KEY=", "", "AWS_SECRET_ACCESS_KEY=[masked AWS secret]" },
		{ "postgres://me:", "@db/x", "postgres://me:[masked password]@db/x" },
		{ "eyJhbGciOiJIUzI1NiJ9.eyJ", ".a-b c", "[masked JSON web token] c" },
		{ "-----BEGIN RSA PRIVATE KEY-----\n", "\n-----END",
		  "-----BEGIN RSA PRIVATE KEY-----[masked private key]-----END" },
		{ "-----BEGIN PRIVATE KEY-----", "\\\"",
		  "-----BEGIN PRIVATE KEY-----[masked private key]\\\"" },
		{ "-----BEGIN PRIVATE KEY-----\nDEK-Info: A,B\n", "-----END",
		  "-----BEGIN PRIVATE KEY-----[masked private key]-----END" },
		{ "task-", "", NULL },
		{ "sk-learn-", "", NULL },
		{ "http://host:80/", "@x", NULL },
		{ "-----BEGIN CERTIFICATE-----\n", "", NULL },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		auto_free char *text = xasprintf("%s%040d%s", cases[i][0], 7, cases[i][1]);
		auto_buffer struct buffer out = { 0 };
		cr_assert_eq(redact_add(&out, text), cases[i][2] != NULL, "%s", text);
		cr_assert_str_eq(out.data, cases[i][2] ?: text, "%s", out.data);
	}
}
