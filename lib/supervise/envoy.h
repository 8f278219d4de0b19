/* envoy.h: does an errand with the capabilities of the sandbox's user namespace, which a process
 * cannot leave again. Runs in: a child that borrows the supervisor's memory and descriptors while
 * that waits. It is in none of the other namespaces, and is gone before the program starts. */
#pragma once

#include "base/error.h"

typedef int errand(void *context, struct error *err);

int envoy_send(int user_namespace, errand *task, void *context, struct error *err);
