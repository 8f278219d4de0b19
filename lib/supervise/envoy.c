#include "supervise/envoy.h"

#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/wait.h>

#include "supervise/cpus.h"

enum { STACK_BYTES = 256 << 10 };

struct mission {
	int user_namespace;
	errand *task;
	void *context;
	struct error *err;
	int outcome;
};

static int envoy_main(void *argument) {
	struct mission *mission = argument;
	mission->outcome = setns(mission->user_namespace, CLONE_NEWUSER) < 0
	                       ? error_host(mission->err, "enter the sandbox's user namespace")
	                       : mission->task(mission->context, mission->err);
	return 0;
}

int envoy_send(int user_namespace, errand *task, void *context, struct error *err) {
	static alignas(16) char stack[STACK_BYTES];
	struct mission mission = { user_namespace, task, context, err, -1 };
	cpu_set_t allowed;
	sigset_t all, blocked;
	error_set(err, ERROR_HOST, "a process of the sandbox's set-up was killed");
	const bool is_pinned = cpus_stay_here(&allowed); /* Or it may queue up behind init. */
	/* Were it stopped by a Ctrl-Z, the supervisor could neither stop nor go on. */
	sigfillset(&all);
	const bool is_deaf = sigprocmask(SIG_SETMASK, &all, &blocked) == 0;
	const pid_t child =
		clone(envoy_main, stack + sizeof stack, CLONE_VM | CLONE_FILES | CLONE_VFORK, &mission);
	if (child < 0)
		error_host(err, "start a process for the sandbox's set-up");
	else
		(void)TEMP_FAILURE_RETRY(waitpid(child, NULL, __WALL));
	if (is_deaf)
		sigprocmask(SIG_SETMASK, &blocked, NULL);
	if (is_pinned)
		sched_setaffinity(0, sizeof allowed, &allowed);
	return mission.outcome;
}
