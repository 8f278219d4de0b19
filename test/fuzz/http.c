/* What the gateway sends on is one message, which reads the same a second time. */
#include <ctype.h>

#include "config/network.h"
#include "fuzz.h"
#include "net/gateway/http/http.h"
#include "net/gateway/http/lenient.h"
#include "net/gateway/http/rules.h"
#include "net/gateway/secrets/vault.h"

static struct terms terms;
static struct vault vault;

static void set_up(void) {
	static struct network network;
	static struct network_options options;
	struct error err;
	strlist_add(&options.requests, "GET,POST a.test/ok/*");
	strlist_add(&options.secrets, "TOKEN@a.test");
	clearenv();
	setenv("TOKEN", "s3cret", true);
	require(network_prepare(&network, &options, &err) == 0);
	memcpy(network.secrets[0].stand_in, "STANDIN", sizeof "STANDIN");
	require(
		rules_check_connection(&network, &(struct destination){ "a.test", .port = 443 }, &terms));
	vault_open(&vault, &network, -1);
}

static bool allow(struct head *request) {
	struct secrets_sent sent;
	struct verdict failure;
	return !rules_check_request(&terms, request).reason &&
	       vault_substitute(&vault, &terms.place, request, &sent, &failure) == SUBSTITUTION_DONE;
}

/* Returns whether a whole message was passed. */
static bool pass(struct reader *in, size_t step, llhttp_type_t type, bool judges, bool is_lenient,
                 struct buffer *out, struct buffer *body) {
	struct http_reader reader = { 0 };
	struct lenient lenient = { 0 };
	enum http_event event = HTTP_NEEDS_MORE;
	http_start(&reader, type);
	while (event == HTTP_HAS_HEAD || (event == HTTP_NEEDS_MORE && in->left > 0)) {
		auto_buffer struct buffer piece = { 0 }, framed = { 0 };
		struct reader part = { in->next, MIN(step, in->left) };
		const size_t offered = part.left;
		event = is_lenient ? lenient_read(&lenient, &reader, &part, &piece)
		                   : http_read(&reader, &part, &piece);
		require(reader_take(in, offered - part.left, NULL));
		if (event == HTTP_HAS_HEAD && judges && !allow(&reader.head))
			event = HTTP_IS_BAD;
		if (event == HTTP_HAS_HEAD)
			head_write(&reader.head, out);
		const struct buffer *sent = http_frame(&reader, event, &piece, &framed);
		buffer_add(out, sent->data, sent->size);
		buffer_add(body, piece.data, piece.size);
	}
	http_free(&reader);
	lenient_free(&lenient);
	return event == HTTP_HAS_ENDED;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	auto_buffer struct buffer first = { 0 }, body = { 0 }, second = { 0 }, same_body = { 0 };
	struct reader in = { data, size };
	uint32_t step;
	if (!terms.network)
		set_up();
	if (!reader_number(&in, 1, &step))
		return 0;
	const llhttp_type_t type = in.left > 1 && in.next[1] == 'T' ? HTTP_RESPONSE : HTTP_REQUEST;
	const bool is_lenient = type == HTTP_REQUEST && step % 2 == 0;
	if (!pass(&in, step + 1, type, type == HTTP_REQUEST, is_lenient, &first, &body) || size > 600)
		return 0;
	struct reader sent = { (const uint8_t *)first.data, first.size };
	bool is_ascii = true; /* Nothing else that is sent may need leniency. */
	for (const char *byte = first.data; *byte != '\r'; byte++)
		is_ascii &= isascii(*byte) != 0;
	require(pass(&sent, SIZE_MAX, type, false, is_lenient && !is_ascii, &second, &same_body) &&
	        sent.left == 0);
	require(same_bytes(&body, &same_body));
	const size_t head = (size_t)(strstr(first.data, "\r\n\r\n") - first.data);
	require(strncmp(first.data, second.data, head + 4) == 0);
	require(type == HTTP_RESPONSE || strncmp(strchr(first.data, ' '), " /ok/", 5) == 0);
	return 0;
}
