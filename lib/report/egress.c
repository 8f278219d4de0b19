#include "report/egress.h"

#include <string.h>

#include "net/egress_hint.h"
#include "report/result.h"

enum { HINTS_PER_REASON = 4 };

static const char *const transport_names[TRANSPORT_COUNT] = { "tcp", "udp", "dns" };

static cJSON *attempt_json(const struct attempt *attempt, bool is_allowed) {
	cJSON *item = json_object();
	json_put(item, "host", json_text(attempt->host));
	json_put(item, "port",
	         attempt->transport == TRANSPORT_DNS ? json_null() : json_count(attempt->port));
	json_put(item, "allowed", json_bool(is_allowed));
	json_put(item, "count", json_count(attempt->count));
	json_put(item, "bytes_sent", json_count(attempt->sent));
	json_put(item, "bytes_received", json_count(attempt->received));
	json_put(item, "protocol", json_text(transport_names[attempt->transport]));
	json_put(item, "reason", json_text(egress_log_reason_name(attempt->verdict.reason)));
	json_put(item, "detail", json_text_or_null(attempt->verdict.detail));
	return item;
}

static cJSON *denial_json(const struct attempt *attempt) {
	auto_free char *what = egress_log_what(attempt);
	cJSON *item = json_object();
	json_put(item, "kind", json_text("network"));
	json_put(item, "what", json_text(what));
	json_put(item, "count", json_count(attempt->count));
	return item;
}

static uint64_t add_refused(const struct egress_log *egress, cJSON *list, bool as_denials) {
	const size_t room = RESULT_LIST_MAX - (size_t)cJSON_GetArraySize(list);
	uint64_t omitted = egress->omitted;
	for (size_t i = 0; i < egress->refused_count; i++) {
		const struct attempt *attempt = &egress->refused[i];
		if (i < room)
			json_push(list, as_denials ? denial_json(attempt) : attempt_json(attempt, false));
		else
			omitted += attempt->count;
	}
	return omitted;
}

uint64_t egress_list(const struct egress_log *egress, cJSON *list) {
	_Static_assert((int)EGRESS_LOG_MAX <= (int)RESULT_LIST_MAX, "every allowed attempt is listed");
	for (size_t i = 0; egress && i < egress->allowed_count; i++)
		json_push(list, attempt_json(&egress->allowed[i], true));
	return egress ? add_refused(egress, list, false) : 0;
}

uint64_t egress_add_denied(const struct egress_log *egress, cJSON *list) {
	return egress ? add_refused(egress, list, true) : 0;
}

static void add_hints(const struct attempt *list, size_t count, struct strlist *hints) {
	size_t given[REASON_COUNT] = { 0 };
	for (size_t i = 0; i < count; i++) {
		auto_free char *hint =
			given[list[i].verdict.reason]++ < HINTS_PER_REASON ? egress_hint(&list[i]) : NULL;
		if (hint && !strlist_has(hints, hint))
			strlist_add(hints, hint);
	}
}

void egress_add_hints(const struct egress_log *egress, struct strlist *hints) {
	if (!egress)
		return;
	add_hints(egress->allowed, egress->allowed_count, hints);
	add_hints(egress->refused, egress->refused_count, hints);
}
