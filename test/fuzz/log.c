/* Whatever a log ends in, a run can be added to it, and then its records verify. */
#include "audit/log_append.h"
#include "audit/log_verify.h"
#include "base/io/file.h"
#include "fuzz.h"

static struct verifier verify(struct reader in, size_t step, const char *head) {
	struct verifier verifier = { .wanted_head = head };
	for (struct reader piece; next_piece(&in, step, &piece);)
		log_verify_add(&verifier, (const char *)piece.next, piece.left);
	log_verify_finish(&verifier);
	return verifier;
}

/* The fuzzer cannot find a sum, so a line that ends in $ is given its own. */
static void complete(struct reader in, struct buffer *log) {
	for (size_t i = 0, start = 0; i < in.left; i++) {
		if (in.next[i] == '$')
			buffer_printf(log, ",\"sum\":\"%s\"}",
			              digest_of(buffer_text(log) + start, log->size - start).hex);
		else
			buffer_add(log, in.next + i, 1);
		start = in.next[i] == '\n' ? log->size : start;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	auto_buffer struct buffer log = { 0 }, longer = { 0 };
	auto_close int fd = file_open_nameless();
	struct receipt receipt;
	struct error err;
	complete((struct reader){ data, size }, &log);
	const struct reader before = { (const uint8_t *)log.data, log.size };
	const struct verifier whole = verify(before, SIZE_MAX, NULL),
						  cut = verify(before, 1 + size % 300, NULL);
	require(whole.count == cut.count && strcmp(whole.head.hex, cut.head.hex) == 0);
	require(file_write_all(fd, log.data, log.size) == 0);
	if (log_append(fd, "log", 0, "{\"id\":1}", NULL, &receipt, &err) < 0)
		return 0;
	require(lseek(fd, 0, SEEK_SET) == 0 && file_read_all(fd, SIZE_MAX, &longer) == 0);
	const struct verifier after = verify(
		(struct reader){ (const uint8_t *)longer.data, longer.size }, SIZE_MAX, receipt.sha256.hex);
	require(after.has_seen_head || receipt.seq > 999999999999999999);
	for (size_t i = 0; i < after.count; i++)
		require(after.findings[i].flaw != FLAW_CHAIN || after.findings[i].line < after.lines);
	return 0;
}
