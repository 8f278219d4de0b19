/* prune.h: drops the steps of a filter that cannot change its answer, since the kernel compiles
 * each one at every start. Runs in: wherever filter_compile.h does. */
#pragma once

#include "base/buffer.h"

void prune_filter(struct buffer *code);
