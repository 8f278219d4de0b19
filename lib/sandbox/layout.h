/* layout.h: the names and places that a program finds inside. rootfs/skeleton and the policies
 * spell some of them out too. */
#pragma once

enum { LAYOUT_ID = 1000 }; /* its user and its group */

#define LAYOUT_HOSTNAME "sandbox"
#define LAYOUT_WORKDIR "/sandbox"
#define LAYOUT_HOME "/home/sandbox"
#define LAYOUT_COMPILED_PROGRAM \
	"/run/main"                 /* Outside the working directory, so not in `files`. \
	                             */
#define LAYOUT_CODE "/run/code" /* where code goes when there is a workspace */
#define LAYOUT_PYTHON_MODULES "/etc/agentrun/python"
#define LAYOUT_SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
