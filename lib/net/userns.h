/* userns.h: runs a function with the capabilities of the sandbox's user namespace, which a process
 * cannot leave again. Runs in: a child that borrows the supervisor's memory and descriptors while
 * that waits. It is in none of the other namespaces, and is gone before the program starts. */
#pragma once

#include "base/error.h"

typedef int userns_task(void *context, struct error *err);

int userns_run(int user_namespace, userns_task *task, void *context, struct error *err);
