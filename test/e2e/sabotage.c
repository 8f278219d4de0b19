/* sabotage supervisor|init|userns|kill N COMMAND...: makes the Nth system call of one of agentrun's
 * processes fail with EIO, unless the program has been forked by then, and names the call on
 * standard error. strace counts in every process alike, so it cannot aim at init alone.
 * `userns` is any other child of the supervisor: the one that sets up the namespaces from outside.
 * With `kill`, the first process gets SIGKILL at that call instead. */
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __x86_64__

#define REGISTER(name) offsetof(struct user, regs.name)
enum { SYSCALL_STOP = SIGTRAP | 0x80, TRACING = PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL };

static long calls_left;
static bool is_failing, kills;

/* On entry the call is replaced by a harmless one, and on exit its result by the error. With an
 * invalid number, init would wait for a seccomp listener that the supervisor does not yet have. */
static void at_call(pid_t victim) {
	struct __ptrace_syscall_info call;
	ptrace(PTRACE_GET_SYSCALL_INFO, victim, sizeof call, &call);
	if (is_failing) {
		ptrace(PTRACE_POKEUSER, victim, REGISTER(rax), (long)-EIO);
		is_failing = false;
	} else if (call.op == PTRACE_SYSCALL_INFO_ENTRY && call.entry.nr != SYS_brk &&
	           --calls_left == 0) { /* brk has no errors: -EIO would pass for an address. */
		fprintf(stderr, "sabotaged call %ld\n", (long)call.entry.nr);
		ptrace(PTRACE_POKEUSER, victim, REGISTER(orig_rax), (long)SYS_getpid);
		is_failing = true;
		if (kills)
			kill(victim, SIGKILL);
	}
}

static pid_t start_traced(char **command) {
	const pid_t child = fork();
	if (child == 0) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		_exit(execv(command[0], command));
	}
	waitpid(child, NULL, 0);
	ptrace(PTRACE_SETOPTIONS, child, 0, TRACING | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK);
	ptrace(PTRACE_SYSCALL, child, 0, 0);
	return child;
}

int main(int argc, char **argv) {
	if (argc < 4)
		return 99;
	kills = strcmp(argv[1], "kill") == 0;
	calls_left = strtol(argv[2], NULL, 10);
	alarm(100);
	const pid_t supervisor = start_traced(argv + 3);
	const char *aim = kills ? "supervisor" : argv[1];
	pid_t init = 0;
	int status;
	for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;) {
		if (!WIFSTOPPED(status) && pid == supervisor)
			return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
		const int stop = WSTOPSIG(status);
		if (init == 0 && pid != supervisor)
			ptrace(PTRACE_SETOPTIONS, init = pid, 0, TRACING | PTRACE_O_TRACEVFORKDONE);
		const char *role = pid == supervisor ? "supervisor" : pid == init ? "init" : "userns";
		if (status >> 16 == PTRACE_EVENT_VFORK_DONE)
			calls_left = 0;
		if (stop == SYSCALL_STOP && strcmp(role, aim) == 0)
			at_call(pid);
		const bool is_the_tracers = stop == SYSCALL_STOP || stop == SIGTRAP || stop == SIGSTOP;
		ptrace(PTRACE_SYSCALL, pid, 0, is_the_tracers ? 0 : stop);
	}
	return 99;
}

#else

int main(void) {
	return 99;
}

#endif
