#include "init/guest/tracer.h"

#include <elf.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "seccomp/deny_rules.h"
#include "seccomp/filter.h"
#include "spec/protocol.h"

#define OPTIONS \
	(PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | \
	 PTRACE_O_TRACEEXEC)

struct tracer {
	int reports;
	const char *denied;
	int64_t room;  /* for more tasks */
	pid_t *exited; /* Each takes up room until its parent has reaped it. */
	size_t exited_count;
};

#ifdef __x86_64__
bool tracer_is_supported(void) {
	return true;
}

/* A call whose number is changed to -1 is skipped, and returns what is in rax. */
static bool skip_call(const struct tracer *tracer, pid_t task, struct refused_call *call) {
	struct user_regs_struct registers;
	struct iovec view = { &registers, sizeof registers };
	if (ptrace(PTRACE_GETREGSET, task, NT_PRSTATUS, &view) < 0)
		return false;
	*call = (struct refused_call){ SCMP_ARCH_X86_64, (int)registers.orig_rax };
	registers.orig_rax = UINT64_MAX;
	registers.rax = -(uint64_t)deny_rule_errno(call->arch, call->number, tracer->denied);
	return ptrace(PTRACE_SETREGSET, task, NT_PRSTATUS, &view) == 0;
}
#else
bool tracer_is_supported(void) {
	return false;
}

static bool skip_call(const struct tracer *tracer, pid_t task, struct refused_call *call) {
	(void)tracer, (void)task, (void)call;
	return false;
}
#endif

static void report(const struct tracer *tracer, const struct message *message) {
	fd_list_send(tracer->reports, message, sizeof *message, NULL);
}

/* Returns whether the task may go on. */
static bool refuse(const struct tracer *tracer, pid_t task) {
	struct message message = { .kind = MESSAGE_REFUSED };
	if (!skip_call(tracer, task, &message.call)) {
		kill(task, SIGKILL);
		return false;
	}
	report(tracer, &message);
	return true;
}

static bool is_full(struct tracer *tracer) {
	for (size_t i = tracer->exited_count; tracer->room <= 0 && i-- > 0;)
		if (kill(tracer->exited[i], 0) < 0 && errno == ESRCH) {
			tracer->exited[i] = tracer->exited[--tracer->exited_count];
			tracer->room++;
		}
	return tracer->room <= 0;
}

static void note_exit(struct tracer *tracer, pid_t task) {
	tracer->exited = xgrow(tracer->exited, tracer->exited_count, sizeof task);
	tracer->exited[tracer->exited_count++] = task;
}

static void count_tasks(struct tracer *tracer, pid_t task, int event) {
	unsigned long former = 0;
	if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_CLONE) {
		tracer->room--;
		if (is_full(tracer))
			report(tracer, &(struct message){ .kind = MESSAGE_CAPS });
	} else if (event == PTRACE_EVENT_EXEC && ptrace(PTRACE_GETEVENTMSG, task, 0, &former) == 0) {
		tracer->room += (pid_t)former != task; /* It has replaced its leader, with no exit. */
	}
}

static void handle_stop(struct tracer *tracer, pid_t task, int status) {
	const int event = status >> 16, number = WSTOPSIG(status);
	count_tasks(tracer, task, event);
	if (event == PTRACE_EVENT_STOP && number != SIGTRAP) /* Job control: it waits for SIGCONT. */
		ptrace(PTRACE_LISTEN, task, 0, 0);
	else if (event != PTRACE_EVENT_SECCOMP || refuse(tracer, task))
		ptrace(PTRACE_CONT, task, 0, event == 0 ? (long)number : 0L);
}

/* The guest ends with its first process. */
static _Noreturn void trace(struct tracer *tracer, pid_t init) {
	for (;;) {
		int status = 0;
		const pid_t task = (pid_t)TEMP_FAILURE_RETRY(waitpid(-1, &status, __WALL));
		if (task < 0 || (task == init && !WIFSTOPPED(status)))
			_exit(EXIT_FAILURE);
		if (WIFSTOPPED(status))
			handle_stop(tracer, task, status);
		else
			note_exit(tracer, task);
	}
}

int tracer_start(const char *denied, uint64_t tasks, struct error *err) {
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ||
	    unshare(CLONE_NEWPID) < 0)
		return error_host(err, "make the guest's PID namespace");
	const pid_t init = fork();
	close(ends[init == 0 ? 0 : 1]);
	if (init == 0)
		return read(ends[1], &(char){ 0 }, 1) == 1 ? ends[1] : error_host(err, "await the tracer");
	if (init < 0 || ptrace(PTRACE_SEIZE, init, 0, (long)OPTIONS) < 0 || write(ends[0], "", 1) < 0)
		return error_host(err, "trace the guest's init");
	trace(&(struct tracer){ ends[0], denied, .room = (int64_t)tasks - 1 }, init);
}

/* The refused calls of a child that is not traced would go unrecorded. */
static int refuse_untraced_children(void) {
	scmp_filter_ctx rules = xcheck(seccomp_init(SCMP_ACT_ALLOW));
	/* The policy's filter answers the calls of other architectures. */
	const int outcome = seccomp_attr_set(rules, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW) ?:
		seccomp_rule_add(rules, SCMP_ACT_TRACE(0), SCMP_SYS(clone), 1,
	                     SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_UNTRACED, CLONE_UNTRACED))
			?: filter_install_rules(rules);
	seccomp_release(rules);
	errno = -outcome;
	return outcome;
}

int tracer_load_filter(struct buffer *code, struct error *err) {
	const struct filter filter = filter_in(code);
	struct sock_filter *steps = (void *)code->data;
	for (size_t i = 0; i < filter.length; i++)
		if (steps[i].code == (BPF_RET | BPF_K) && steps[i].k == SECCOMP_RET_USER_NOTIF)
			steps[i].k = SECCOMP_RET_TRACE;
	if (refuse_untraced_children() < 0 || filter_install(&filter, 0) < 0)
		return error_host(err, "load the guest's seccomp filter");
	return 0;
}
