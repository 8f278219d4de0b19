#include "spec/egress_log.h"

#include <arpa/nameser.h>
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/text/text.h"

static void make_printable(char *text, size_t room) {
	text[room - 1] = '\0';
	for (; *text != '\0'; text++)
		if (!isprint((unsigned char)*text))
			*text = '?';
}

struct verdict verdict_of(enum reason reason, const char *format, ...) {
	struct verdict verdict = { .reason = reason };
	va_list args;
	va_start(args, format);
	vsnprintf(verdict.detail, sizeof verdict.detail, format, args);
	va_end(args);
	make_printable(verdict.detail, sizeof verdict.detail);
	return verdict;
}

struct egress_log *egress_log_create(void) {
	void *memory = mmap(NULL, sizeof(struct egress_log), PROT_READ | PROT_WRITE,
	                    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	return xcheck(memory == MAP_FAILED ? NULL : memory);
}

void egress_log_free(struct egress_log *egress) {
	if (egress)
		munmap(egress, sizeof *egress);
}

static struct attempt *entry_for(struct egress_log *egress, const char *host, uint16_t port,
                                 enum transport transport, const struct verdict *verdict) {
	struct attempt *list = verdict->reason ? egress->refused : egress->allowed;
	size_t *count = verdict->reason ? &egress->refused_count : &egress->allowed_count;
	for (struct attempt *known = list; known < list + *count; known++)
		if (known->port == port && known->transport == transport &&
		    (!verdict->reason || known->verdict.reason == verdict->reason) &&
		    (verdict->reason != REASON_HTTP_RULE ||
		     text_equal(known->verdict.detail, verdict->detail)) &&
		    strncmp(known->host, host, sizeof known->host - 1) == 0)
			return known;
	if (*count == EGRESS_LOG_MAX)
		return NULL;
	struct attempt *entry = &list[*count];
	*entry = (struct attempt){ .port = port, .transport = transport, .verdict = *verdict };
	snprintf(entry->host, sizeof entry->host, "%s", host);
	++*count;
	return entry;
}

struct attempt *egress_log_enter(struct egress_log *egress, const struct destination *place) {
	return entry_for(egress, host_label(place).text, place->port, TRANSPORT_TCP, &VERDICT_NONE);
}

struct attempt *egress_log_allow(struct egress_log *egress, const struct destination *place) {
	struct attempt *entry = egress_log_enter(egress, place);
	if (entry)
		entry->count++;
	return entry;
}

bool egress_log_allow_lookup(struct egress_log *egress, const char *name) {
	struct attempt *entry = entry_for(egress, name, 0, TRANSPORT_DNS, &VERDICT_NONE);
	if (entry)
		entry->count++;
	return entry != NULL;
}

struct attempt egress_log_describe(enum transport transport, const struct destination *place,
                                   const struct verdict *verdict) {
	const struct host_label label = host_label(place);
	const bool is_misnamed = verdict->reason == REASON_WRONG_NAME;
	struct attempt attempt = {
		.port = place->port,
		.transport = transport,
		.verdict = is_misnamed ? verdict_of(verdict->reason, "%s", label.text) : *verdict,
	};
	snprintf(attempt.host, sizeof attempt.host, "%s", is_misnamed ? verdict->detail : label.text);
	return attempt;
}

void egress_log_refuse(struct egress_log *egress, enum transport transport,
                       const struct destination *place, const struct verdict *verdict) {
	const struct attempt attempt = egress_log_describe(transport, place, verdict);
	struct attempt *entry =
		entry_for(egress, attempt.host, place->port, transport, &attempt.verdict);
	++*(entry ? &entry->count : &egress->omitted);
}

void egress_log_refuse_lookup(struct egress_log *egress, const char *name, uint32_t type,
                              const struct verdict *verdict) {
	char normal[HOST_NAME_SIZE];
	if (type == ns_t_ptr &&
	    (text_ends_with(name, ".in-addr.arpa") || text_ends_with(name, ".ip6.arpa")))
		return;
	const char *host = host_normalize(name, strlen(name), normal) ? normal : name;
	struct attempt *entry = entry_for(egress, *host ? host : ".", 0, TRANSPORT_DNS, verdict);
	if (!entry) {
		egress->omitted++;
		return;
	}
	const bool completes_pair = (type == ns_t_a && entry->unpaired_type == ns_t_aaaa) ||
	                            (type == ns_t_aaaa && entry->unpaired_type == ns_t_a);
	entry->unpaired_type = completes_pair ? 0 : type;
	entry->count += !completes_pair;
}

static void sanitize_list(struct attempt *list, size_t *count) {
	*count = MIN(*count, EGRESS_LOG_MAX);
	for (struct attempt *entry = list; entry < list + *count; entry++) {
		make_printable(entry->host, sizeof entry->host);
		make_printable(entry->verdict.detail, sizeof entry->verdict.detail);
		entry->transport %= TRANSPORT_COUNT;
		entry->verdict.reason %= REASON_COUNT;
	}
}

void egress_log_sanitize(struct egress_log *egress) {
	sanitize_list(egress->allowed, &egress->allowed_count);
	sanitize_list(egress->refused, &egress->refused_count);
}

/* Returns how many entries it kept. That of an open connection which did nothing is left out. */
static size_t move_list(const struct attempt *from, volatile size_t *count, struct attempt *into) {
	const size_t claimed = *count; /* Read once: the other process could change it. */
	size_t kept = 0;
	for (size_t i = 0; i < MIN(claimed, EGRESS_LOG_MAX); i++)
		if (from[i].count || from[i].sent || from[i].received || from[i].verdict.reason)
			into[kept++] = from[i];
	*count = 0;
	return kept;
}

void egress_log_move(struct egress_log *from, struct egress_log *into) {
	into->allowed_count = move_list(from->allowed, &from->allowed_count, into->allowed);
	into->refused_count = move_list(from->refused, &from->refused_count, into->refused);
	into->omitted = from->omitted;
	from->omitted = 0;
	into->hit_net_max = *(const uint8_t *)&from->hit_net_max != 0; /* It may hold any byte. */
	egress_log_sanitize(into);
}

static void merge_list(struct egress_log *into, const struct attempt *list, size_t count,
                       bool is_allowed) {
	for (const struct attempt *attempt = list; attempt < list + count; attempt++) {
		struct attempt *entry = entry_for(into, attempt->host, attempt->port, attempt->transport,
		                                  is_allowed ? &VERDICT_NONE : &attempt->verdict);
		*(entry ? &entry->count : &into->omitted) += attempt->count;
		if (!entry)
			continue;
		entry->sent += attempt->sent;
		entry->received += attempt->received;
		if (entry->verdict.reason == REASON_NONE)
			entry->verdict = attempt->verdict;
	}
}

void egress_log_merge(struct egress_log *into, const struct egress_log *from) {
	merge_list(into, from->allowed, from->allowed_count, true);
	merge_list(into, from->refused, from->refused_count, false);
	into->omitted += from->omitted;
	into->hit_net_max |= from->hit_net_max;
}

const char *egress_log_reason_name(enum reason reason) {
	static const char *const names[REASON_COUNT] = {
		[REASON_NOT_GRANTED] = "not_granted",
		[REASON_UDP] = "udp",
		[REASON_PRIVATE_ADDRESS] = "private_address",
		[REASON_METADATA_ADDRESS] = "metadata_address",
		[REASON_WRONG_NAME] = "wrong_name",
		[REASON_HTTP_RULE] = "http_rule",
		[REASON_BAD_REQUEST] = "bad_request",
		[REASON_CLEAR_TEXT] = "clear_text",
		[REASON_TOO_MANY] = "too_many",
		[REASON_NET_MAX] = "net_max",
		[REASON_UNRESOLVED] = "unresolved",
		[REASON_UNREACHABLE] = "unreachable",
		[REASON_PROXY] = "proxy",
		[REASON_UPSTREAM_TLS] = "upstream_tls",
		[REASON_CLIENT_TLS] = "client_tls",
		[REASON_SECRET_COMMAND] = "secret_command",
		[REASON_BAD_RESPONSE] = "bad_response",
		[REASON_UNDELIVERED] = "undelivered",
	};
	return names[reason];
}

char *egress_log_what(const struct attempt *attempt) {
	return attempt->transport == TRANSPORT_DNS ? xstrdup(attempt->host)
	                                           : host_with_port(attempt->host, attempt->port);
}
