#include "request/policy.h"

#include <string.h>

#include "base/text.h"

static const struct builtin_policy *find(const struct builtin_policy *known, const char *name,
                                         struct error *err) {
	auto_strlist struct strlist names = { 0 };
	for (; known->name; known++) {
		if (text_equal(known->name, name))
			return known;
		strlist_add(&names, known->name);
	}
	auto_free char *choices = strlist_join(&names, ", ");
	error_set(err, ERROR_POLICY, "there is no policy named '%.100s'", name);
	error_hint(err, "choose one of: %s", choices);
	return NULL;
}

static int add_layers(struct policy *policy, const struct builtin_policy *known,
                      const struct builtin_policy *source, size_t level, struct hasher *hasher,
                      struct error *err) {
	if (level == POLICY_MAX_DEPTH)
		return error_set(err, ERROR_POLICY, "policy %s extends itself", source->name);
	auto_json cJSON *layer = cJSON_Parse(source->settings ? source->settings : source->text);
	if (!cJSON_IsObject(layer))
		return error_set(err, ERROR_POLICY, "policy %s is no JSON object", source->name);

	const char *parent_name =
		cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(layer, "extends"));
	if (parent_name) {
		const struct builtin_policy *parent = find(known, parent_name, err);
		if (!parent || add_layers(policy, known, parent, level + 1, hasher, err) < 0)
			return -1;
	}
	hasher_add(hasher, source->text, strlen(source->text));
	policy->layers[policy->depth++] = layer;
	layer = NULL;
	return 0;
}

int policy_open(struct policy *policy, const struct builtin_policy *known, const char *name,
                struct error *err) {
	const struct builtin_policy *source = find(known, name, err);
	struct hasher hasher;
	hasher_start(&hasher);
	if (!source || add_layers(policy, known, source, 0, &hasher, err) < 0)
		return -1;
	policy->name = source->name;
	policy->filters = source->filters;
	policy->sha256 = hasher_finish(&hasher);
	return 0;
}

void policy_collect(const struct policy *policy, const char *section, const char *key,
                    struct strlist *into) {
	for (size_t i = 0; i < policy->depth; i++) {
		const cJSON *group = cJSON_GetObjectItemCaseSensitive(policy->layers[i], section);
		json_read_texts(group, key, into);
	}
}

void policy_free(struct policy *policy) {
	for (size_t i = 0; i < policy->depth; i++)
		cJSON_Delete(policy->layers[i]);
	*policy = (struct policy){ 0 };
}
