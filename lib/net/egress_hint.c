#include "net/egress_hint.h"

#include <string.h>

#include "base/text/text.h"

/* The text of a hint before the verdict's detail, and after it. */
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
	if (reason == REASON_CLIENT_TLS && text_equal(attempt->verdict.detail, VERDICT_HTTP2))
		return xasprintf(
			"The client for %s speaks only HTTP/2, as gRPC does, and a host with a secret or an "
			"HTTP rule gets HTTP/1.1; use its REST transport, or a plain --allow-net.",
			what);
	if (!wordings[reason].cause)
		return NULL;
	return xasprintf("The sandbox %s %s: %s%s%s.",
	                 reason < REASON_FIRST_FAILURE ? "refused" : "could not reach", what,
	                 wordings[reason].cause, attempt->verdict.detail, wordings[reason].fix);
}
