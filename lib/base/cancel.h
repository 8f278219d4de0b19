/* cancel.h: notes the signals that ask agentrun to stop. Runs in: the supervisor.
 * They interrupt blocking calls, so whoever waits looks here after EINTR. */
#pragma once

#include <stdbool.h>

/* Also undoes what the caller's dispositions and mask would break. */
void cancel_install(void);
/* The first of SIGINT, SIGTERM and SIGHUP to arrive, or 0. */
int cancel_signal(void);
/* The signals so far have ended the program. Its files are still wanted, until another one comes.
 */
void cancel_acknowledge(void);
/* Whether a signal has come and has not been acknowledged. */
bool cancel_is_pending(void);
/* After Ctrl-C, dies of it: a shell ends its loop or script only if its child did. */
void cancel_pass_on(void);
