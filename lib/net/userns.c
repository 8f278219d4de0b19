#include "net/userns.h"

#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/wait.h>

#include "base/cpus.h"

enum { STACK_BYTES = 256 << 10 };

struct call {
	int user_namespace;
	userns_task *task;
	void *context;
	struct error *err;
	int outcome;
};

static int helper_main(void *argument) {
	struct call *call = argument;
	call->outcome = setns(call->user_namespace, CLONE_NEWUSER) < 0
	                    ? error_host(call->err, "enter the sandbox's user namespace")
	                    : call->task(call->context, call->err);
	return 0;
}

int userns_run(int user_namespace, userns_task *task, void *context, struct error *err) {
	static alignas(16) char stack[STACK_BYTES];
	struct call call = { user_namespace, task, context, err, -1 };
	cpu_set_t allowed;
	sigset_t all, blocked;
	error_set(err, ERROR_HOST, "a process of the sandbox's set-up was killed");
	const bool is_pinned =
		cpus_stay_here(&allowed); /* Otherwise the helper may wait for init's CPU. */
	/* If Ctrl-Z stopped the helper, the supervisor would be stuck in its vfork wait. */
	sigfillset(&all);
	const bool is_blocked = sigprocmask(SIG_SETMASK, &all, &blocked) == 0;
	const pid_t child =
		clone(helper_main, stack + sizeof stack, CLONE_VM | CLONE_FILES | CLONE_VFORK, &call);
	if (child < 0)
		error_host(err, "start a process for the sandbox's set-up");
	else
		(void)TEMP_FAILURE_RETRY(waitpid(child, NULL, __WALL));
	if (is_blocked)
		sigprocmask(SIG_SETMASK, &blocked, NULL);
	if (is_pinned)
		sched_setaffinity(0, sizeof allowed, &allowed);
	return call.outcome;
}
