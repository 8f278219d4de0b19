#include "report/redact.h"

#include <ctype.h>
#include <string.h>

#include "base/text/text.h"

#define WORD TEXT_ALNUM "_-"
#define BASE64 TEXT_ALNUM "+/="

static const struct {
	const char *start, *letters;
	size_t least; /* of those letters, after the start */
	const char *name;
} shapes[] = {
	{ "AKIA", TEXT_UPPER TEXT_DIGITS, 16, "AWS key" },
	{ "ASIA", TEXT_UPPER TEXT_DIGITS, 16, "AWS key" },
	{ "ghp_", TEXT_ALNUM, 30, "GitHub token" },
	{ "gho_", TEXT_ALNUM, 30, "GitHub token" },
	{ "ghu_", TEXT_ALNUM, 30, "GitHub token" },
	{ "ghs_", TEXT_ALNUM, 30, "GitHub token" },
	{ "ghr_", TEXT_ALNUM, 30, "GitHub token" },
	{ "github_pat_", WORD, 22, "GitHub token" },
	{ "glpat-", WORD, 20, "GitLab token" },
	{ "sk-ant-", WORD, 20, "API key" },
	{ "sk-proj-", WORD, 20, "API key" },
	{ "sk-svcacct-", WORD, 20, "API key" },
	{ "sk-or-", WORD, 30, "API key" },
	{ "sk-", TEXT_ALNUM, 32, "API key" },
	{ "sk_live_", TEXT_ALNUM, 16, "Stripe key" },
	{ "sk_test_", TEXT_ALNUM, 16, "Stripe key" },
	{ "rk_live_", TEXT_ALNUM, 16, "Stripe key" },
	{ "xoxb-", WORD, 10, "Slack token" },
	{ "xoxp-", WORD, 10, "Slack token" },
	{ "xoxa-", WORD, 10, "Slack token" },
	{ "xapp-", WORD, 20, "Slack token" },
	{ "AIza", WORD, 35, "Google key" },
	{ "ya29.", WORD ".", 30, "Google token" },
	{ "npm_", TEXT_ALNUM, 36, "npm token" },
	{ "pypi-AgE", WORD, 40, "PyPI token" },
	{ "hf_", TEXT_ALNUM, 30, "Hugging Face token" },
	{ "hvs.", WORD, 24, "Vault token" },
};

/* The credential is `size` bytes, after `lead` bytes that stay. */
struct find {
	const char *name; /* NULL if there is none */
	size_t lead, size;
};

static struct find find_shape(const char *text) {
	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		if (*text != *shapes[i].start || !text_starts_with(text, shapes[i].start))
			continue;
		const size_t start = strlen(shapes[i].start),
					 rest = strspn(text + start, shapes[i].letters);
		if (rest >= shapes[i].least)
			return (struct find){ shapes[i].name, 0, start + rest };
	}
	return (struct find){ 0 };
}

static struct find find_web_token(const char *text) {
	const size_t header = text_starts_with(text, "eyJ") ? strspn(text, TEXT_ALNUM) : 0;
	if (header < 10 || !text_starts_with(text + header, ".eyJ"))
		return (struct find){ 0 };
	return (struct find){ "JSON web token", 0, strspn(text, WORD ".") };
}

static struct find find_aws_secret(const char *text) {
	static const char *const names[] = { "aws_secret_access_key", "SecretAccessKey" };
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		size_t lead = strlen(names[i]);
		if (strncasecmp(text, names[i], lead) != 0)
			continue;
		lead += strspn(text + lead, " \"':=");
		if (strspn(text + lead, BASE64) >= 40)
			return (struct find){ "AWS secret", lead, strspn(text + lead, BASE64) };
	}
	return (struct find){ 0 };
}

/* Matches a PEM private key's body up to its END line, or as far as it goes if that is missing.
 * Inside a JSON string, its newlines appear as escapes. */
static struct find find_private_key(const char *text) {
	static const char begin[] = "-----BEGIN ";
	if (!text_starts_with(text, begin))
		return (struct find){ 0 };
	const size_t label = strspn(text + strlen(begin), TEXT_UPPER " ");
	if (!memmem(text + strlen(begin), label, "PRIVATE KEY", strlen("PRIVATE KEY")))
		return (struct find){ 0 };
	const size_t lead = strlen(begin) + label + strspn(text + strlen(begin) + label, "-");
	const char *next = strstr(text + lead, "-----");
	const bool has_end = next && text_starts_with(next, "-----END");
	/* Stop at a quote or an escaped quote, so that surrounding JSON stays valid. */
	const char *at = text + lead;
	while (at != next && *at != '\0' &&
	       (strchr(BASE64 "\n \t", *at) || (has_end && strchr(":,-", *at)) ||
	        text_starts_with(at, "\\n") || text_starts_with(at, "\\r")))
		at++;
	const size_t size = (size_t)(at - text) - lead;
	return (struct find){ size >= 16 ? "private key" : NULL, lead, size };
}

static struct find find_password(const char *text) {
	if (!text_starts_with(text, "://"))
		return (struct find){ 0 };
	const size_t lead = 3 + strcspn(text + 3, ":@/ \t\n\"'") + 1;
	const size_t size = text[lead - 1] == ':' ? strcspn(text + lead, "@/ \t\n\"'") : 0;
	return (struct find){ size > 0 && text[lead + size] == '@' ? "password" : NULL, lead, size };
}

static struct find find_at(const char *text, bool starts_word) {
	static struct find (*const in_words[])(const char *) = { find_shape, find_web_token,
		                                                     find_aws_secret };
	struct find found = *text == ':' ? find_password(text) : find_private_key(text);
	for (size_t i = 0; starts_word && !found.name && i < COUNT_OF(in_words); i++)
		found = in_words[i](text);
	return found;
}

size_t redact_add(struct buffer *out, const char *text) {
	size_t count = 0;
	const char *copied = text;
	for (const char *at = text; *at != '\0';) {
		const bool starts_word =
			at == text || !isalnum((unsigned char)at[-1]) || (at > text + 1 && at[-2] == '\\');
		const struct find found = find_at(at, starts_word);
		if (!found.name) {
			at++;
			continue;
		}
		buffer_add(out, copied, (size_t)(at + found.lead - copied));
		buffer_printf(out, "[masked %s]", found.name);
		copied = at += found.lead + found.size;
		count++;
	}
	buffer_add_text(out, copied);
	return count;
}
