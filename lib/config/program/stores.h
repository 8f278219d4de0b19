/* stores.h: points package managers at a store that suits the workspace. Runs in: the supervisor.
 */
#pragma once

#include "config/request.h"

void stores_prepare(struct request *request);
