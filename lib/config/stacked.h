/* stacked.h: what becomes of the earlier policies when -p is given several times. Runs in: the
 * supervisor. Only their caps carry over, so that `-p wide.json -p strict` grants nothing. */
#pragma once

#include "config/request.h"

/* `request` has the last policy's settings. Each cap that this policy only inherits from `default`
 * gets the value of the latest `earlier` policy that sets it. A warning names all else of theirs.
 */
void stacked_keep_caps(struct request *request, const struct strlist *earlier);
