/* changes_json.h: a change set as the `files` of a result. */
#pragma once

#include "base/text/json.h"
#include "files/changes.h"

/* *omitted counts the changes that did not fit. */
cJSON *changes_json(const struct change_set *set, uint64_t *omitted);
const char *changes_kind_name(enum change_kind kind);
