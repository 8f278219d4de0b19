#include "config/stacked.h"

#include <string.h>

#include "base/text/text.h"
#include "config/options.h"
#include "config/settings.h"

/* The first layer of its own. Every policy has `default` beneath it, unless it opts out. */
static size_t first_layer(const struct policy *policy) {
	const struct builtin_policy *root = policy->layers[0].builtin;
	return policy->depth > 1 && root && text_equal(root->name, "default");
}

static bool sets(const struct policy *policy, const char *key) {
	for (size_t i = first_layer(policy); i < policy->depth; i++)
		if (json_member(policy->layers[i].settings, key))
			return true;
	return false;
}

static void list_dropped(const struct policy *policy, const struct strlist *caps,
                         struct strlist *dropped) {
	for (size_t i = first_layer(policy); i < policy->depth; i++)
		for (const cJSON *key = policy->layers[i].settings->child; key; key = key->next)
			if (!text_has_word("$schema version extends", " ", key->string) &&
			    !strlist_has(caps, key->string) && !strlist_has(dropped, key->string))
				strlist_add(dropped, key->string);
	/* A built-in policy's settings lack its calls, which are compiled already. */
	const struct builtin_policy *top = policy->layers[policy->depth - 1].builtin;
	if (top && strstr(top->text, "\"syscalls\"") && !strlist_has(dropped, "syscalls"))
		strlist_add(dropped, "syscalls");
}

static int keep_caps_of(struct request *request, const char *name, struct error *err) {
	auto_request struct request other = REQUEST_INIT;
	auto_strlist struct strlist caps = { 0 }, dropped = { 0 };
	if (policy_open(&other.policy, builtin_policies, name, err) < 0)
		return -1;
	for (const struct option_row *option = option_rows; option->name; option++) {
		if (option->lock != LOCK_LOWER)
			continue;
		strlist_adopt(&caps, option_key(option));
		const char *key = caps.items[caps.count - 1];
		if (sets(&request->policy, key) || !sets(&other.policy, key))
			continue;
		if (settings_from_policy_only(&other, option->name, err) < 0)
			return -1;
		const uint64_t value = *(const uint64_t *)(const void *)((char *)&other + option->field);
		if (value > 0 || !option->is_needed)
			*(uint64_t *)(void *)((char *)request + option->field) = value;
	}
	if (!text_equal(name, "default") && !text_equal(name, request->policy.name))
		list_dropped(&other.policy, &caps, &dropped);
	auto_free char *keys = strlist_join(&dropped, ", ");
	if (dropped.count > 0)
		strlist_adopt(&request->warnings,
		              xasprintf("A later -p keeps only the caps of %.200s, and not its %.200s; "
		                        "\"extends\" in a policy file keeps all.",
		                        name, keys));
	return 0;
}

void stacked_keep_caps(struct request *request, const struct strlist *earlier) {
	struct error err;
	for (size_t i = 0; i < earlier->count; i++)
		if (keep_caps_of(request, earlier->items[i], &err) < 0)
			strlist_adopt(&request->warnings,
			              xasprintf("An earlier -p is left out: %s.", err.message));
	request->policy_limits = request->limits;
}
