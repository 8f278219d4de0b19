/* cancel.h: notes the signals that ask agentrun to stop. Runs in: the supervisor.
 * They interrupt blocking calls, so whoever waits looks here after EINTR. */
#pragma once

/* Also undoes what the caller's dispositions and mask would break. */
void cancel_install(void);
/* The first of SIGINT, SIGTERM and SIGHUP to arrive, or 0. */
int cancel_signal(void);
/* After Ctrl-C, dies of it: a shell ends its loop or script only if its child did. */
void cancel_pass_on(void);
