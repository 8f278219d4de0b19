#include "report/egress.h"

#include <string.h>

#include "base/text/text.h"
#include "report/result.h"

enum { HINTS_PER_REASON = 4 };

static const char *const transport_names[TRANSPORT_COUNT] = { "tcp", "udp", "dns" };

/* Of a hint: what comes before the verdict's detail, and after it. */
static const struct {
	const char *cause, *fix;
} wordings[REASON_COUNT] = {
	[REASON_UDP] = { "UDP goes nowhere", ", and no option changes that" },
	[REASON_PRIVATE_ADDRESS] = { "its address is private (",
	                             "); if you trust that, pin it with --resolve NAME=ADDRESS" },
	[REASON_METADATA_ADDRESS] = { "", " is a cloud's metadata address, which no option grants" },
	[REASON_WRONG_NAME] = { "it was asked for over a connection to ",
	                        "; connect to it by its own name, and grant that" },
	[REASON_BAD_REQUEST] = { "the gateway passes on no request with this fault: ", "" },
	[REASON_CLEAR_TEXT] = { "the secret ", " is never sent in clear text; use https://" },
	[REASON_TOO_MANY] = { "a run may have no more than ", "" },
	[REASON_UNRESOLVED] = { "the host's resolver found no address (",
	                        "); check the name, or pin it with --resolve NAME=ADDRESS" },
	[REASON_UNREACHABLE] = { "", "; check that the host can reach it" },
	[REASON_PROXY] = { "the proxy failed (", "); check HTTPS_PROXY, or list the host in NO_PROXY" },
	[REASON_UPSTREAM_TLS] = { "TLS to it failed (",
	                          "); for a private authority, give its certificate with --ca-file" },
	[REASON_CLIENT_TLS] = { "the program broke off TLS with the gateway (",
	                        "); it must speak HTTP/1.1 and trust the file in $SSL_CERT_FILE" },
	[REASON_SECRET_COMMAND] = { "the --secret-cmd for ", "; run it by hand to see why" },
	[REASON_BAD_RESPONSE] = { "the gateway passes on no response with this fault: ", "" },
	[REASON_UNDELIVERED] = { "the run ended before all that it sent had gone out",
	                         "; have the program wait for an answer" },
};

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

/* A hint may be pasted into a shell, so it proposes no text that a shell would act on. */
static bool is_plain(const char *text, const char *signs) {
	static const char word[] = TEXT_ALNUM "-._";
	for (; *text != '\0'; text++)
		if (!strchr(word, *text) && !strchr(signs, *text))
			return false;
	return true;
}

static char *hint_for_grant(const struct attempt *attempt, const char *what) {
	struct destination place;
	if (!host_parse_authority(what, &place))
		return xstrdup("The sandbox refused to look up what is no host name.");
	if (attempt->transport == TRANSPORT_DNS)
		return xasprintf("The sandbox refused to look up %s; to let it connect there on ports 80 "
		                 "and 443, add --allow-net %s (for another port, %s:PORT).",
		                 what, what, what);
	const char *quote = is_plain(what, ":") ? "" : "'";
	return xasprintf("The sandbox refused a connection to %s; to let it through, add --allow-net "
	                 "%s%s%s.",
	                 what, quote, what, quote);
}

static char *hint_for_request(const struct attempt *attempt, const char *what) {
	const char *request = attempt->verdict.detail, *path = strchr(request, '/');
	if (!path || strlen(request) == VERDICT_DETAIL_SIZE - 1 || !is_plain(request, " /%~@+:"))
		return xasprintf("The sandbox refused a request to %s that no --allow-http covers.", what);
	return xasprintf(
		"The sandbox refused %s at %s; to let it through, add --allow-http '%.*s%s%s'.", request,
		what, (int)(path - request), request, what, path);
}

char *egress_hint(const struct attempt *attempt) {
	const enum reason reason = attempt->verdict.reason;
	auto_free char *what = egress_log_what(attempt);
	if (reason == REASON_NOT_GRANTED)
		return hint_for_grant(attempt, what);
	if (reason == REASON_HTTP_RULE)
		return hint_for_request(attempt, what);
	if (!wordings[reason].cause)
		return NULL;
	return xasprintf("The sandbox %s %s: %s%s%s.",
	                 reason < REASON_FIRST_FAILURE ? "refused" : "could not reach", what,
	                 wordings[reason].cause, attempt->verdict.detail, wordings[reason].fix);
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
