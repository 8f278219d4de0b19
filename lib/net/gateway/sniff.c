#include "net/gateway/sniff.h"

#include <ctype.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text/text.h"

enum { FIRST_RECORD_TYPE = 20, HANDSHAKE = 22, LAST_RECORD_TYPE = 23, TLS_MAJOR = 3 };
enum { CLIENT_HELLO = 1, VERSION_AND_RANDOM = 34, SERVER_NAME = 0 };

/* Parses the server_name extension, which must list exactly one host name. */
static bool read_server_name(struct reader in, struct destination *claimed) {
	struct reader list, name;
	uint32_t type;
	if (!reader_field(&in, 2, &list) || !reader_number(&list, 1, &type) || type != 0 ||
	    !reader_field(&list, 2, &name) || in.left > 0 || list.left > 0)
		return false;
	auto_free char *text = xcheck(strndup((const char *)name.next, name.left));
	return strlen(text) == name.left && host_parse_authority(text, claimed) && claimed->port == 0;
}

static bool read_hello(struct reader hello, struct destination *claimed) {
	struct reader extensions = { 0 };
	bool has_name = false;
	*claimed = (struct destination){ 0 };
	if (!reader_take(&hello, VERSION_AND_RANDOM, NULL) ||
	    !reader_field(&hello, 1, NULL) || /* session id */
	    !reader_field(&hello, 2, NULL) || /* ciphers */
	    !reader_field(&hello, 1, NULL) || /* compression */
	    (hello.left > 0 && !reader_field(&hello, 2, &extensions)) || hello.left > 0)
		return false;
	while (extensions.left > 0) {
		struct reader body;
		uint32_t type;
		if (!reader_number(&extensions, 2, &type) || !reader_field(&extensions, 2, &body) ||
		    (type == SERVER_NAME && (has_name || !read_server_name(body, claimed))))
			return false;
		has_name |= type == SERVER_NAME;
	}
	return true;
}

/* A ClientHello may be split across any number of TLS records. */
static enum sniffed sniff_tls(struct reader in, struct destination *claimed) {
	const bool may_grow = in.left < SNIFF_MAX;
	auto_buffer struct buffer joined = { 0 };
	for (uint32_t type; reader_number(&in, 1, &type);) {
		struct reader record, hello;
		if (type != HANDSHAKE)
			return SNIFF_BAD_HELLO;
		if (!reader_take(&in, 2, NULL) || !reader_field(&in, 2, &record))
			break;
		buffer_add(&joined, record.next, record.left);
		struct reader message = { (const uint8_t *)joined.data, joined.size };
		if (!reader_number(&message, 1, &type) || type != CLIENT_HELLO)
			return SNIFF_BAD_HELLO;
		if (reader_field(&message, 3, &hello))
			return read_hello(hello, claimed) ? SNIFF_HELLO : SNIFF_BAD_HELLO;
	}
	return may_grow ? SNIFF_PART_OF_HELLO : SNIFF_BAD_HELLO;
}

/* Decides whether the first line is an HTTP request. The match is loose because servers skip empty
 * lines before a request, and some accept a malformed request line. */
static enum sniffed sniff_line(struct reader in, bool is_web_port) {
	static const char letters[] = TEXT_LETTERS "-_";
	auto_free char *text = xcheck(strndup((const char *)in.next, in.left));
	char *line = text + strspn(text, " \t\r\n");
	char *end = strchrnul(line, '\n');
	const bool is_whole = *end == '\n', is_binary = !is_whole && strlen(text) < in.left;
	*end = '\0';
	const char *gap = line + strspn(line, letters), *target = gap + strspn(gap, " \t\v\f\r");
	if (!is_web_port && (text_starts_with(line, "PRI * HTTP/2") || (target == gap && *gap != '\0')))
		return SNIFF_OTHER; /* gRPC, or no method */
	for (const char *word = line; (word = strcasestr(word, "HTTP/")); word++)
		if (word > line && isspace((unsigned char)word[-1]) && isdigit((unsigned char)word[5]))
			return SNIFF_HTTP;
	if (!is_whole && !is_binary && in.left < SNIFF_MAX)
		return SNIFF_UNDECIDED;
	/* The line has no HTTP version, but a lax server might still accept it. A complete line such as
	 * "GET /key" counts as another protocol only on a port other than 80 and 443. */
	const bool has_target = target > gap && (*target == '/' || strncasecmp(target, "http", 4) == 0);
	if (is_web_port ? has_target || (!is_whole && !is_binary) : has_target && !is_whole)
		return SNIFF_HTTP;
	return SNIFF_OTHER;
}

enum sniffed sniff(struct reader first, bool is_web_port, struct destination *claimed) {
	struct reader in = first;
	uint32_t type, major = TLS_MAJOR;
	if (!reader_number(&in, 1, &type))
		return SNIFF_UNDECIDED;
	if (is_web_port ? type >= FIRST_RECORD_TYPE && type <= LAST_RECORD_TYPE
	                : type == HANDSHAKE && (!reader_number(&in, 1, &major) || major == TLS_MAJOR))
		return sniff_tls(first, claimed);
	return sniff_line(first, is_web_port);
}
