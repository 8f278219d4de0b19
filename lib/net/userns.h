/* userns.h: runs a function with the capabilities of the sandbox's user namespace. A process cannot
 * leave a user namespace, so the supervisor does not join it itself.
 * Runs in: a child that shares the supervisor's memory and descriptors while the supervisor waits.
 * It joins none of the sandbox's other namespaces, and exits before the program starts. */
#pragma once

#include "base/error.h"

typedef int userns_task(void *context, struct error *err);

int userns_run(int user_namespace, userns_task *task, void *context, struct error *err);
