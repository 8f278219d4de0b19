#include "sandbox/template/nest.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/io/file.h"
#include "net/userns.h"
#include "spec/layout.h"

enum { STACK_BYTES = 8 << 20 }; /* Init goes on using its copy. */

struct nesting {
	const struct template *template;
	const struct host_identity *identity;
	nest_cloner *cloner;
	void *context;
	char *stack;
	pid_t helper, init;
	int pidfd, errnum;
};

/* Only a user that a namespace maps may make another in it, and the template's does not map root.
 * The change of ids marks the shared memory as not dumpable, which would close init's id maps. */
static bool become_templates_user(void) {
	const int dumpable = prctl(PR_GET_DUMPABLE);
	return setresgid(LAYOUT_ID, LAYOUT_ID, LAYOUT_ID) == 0 &&
	       setresuid(LAYOUT_ID, LAYOUT_ID, LAYOUT_ID) == 0 && prctl(PR_SET_DUMPABLE, dumpable) == 0;
}

static int clone_init(void *argument) {
	struct nesting *nesting = argument;
	if ((!nesting->identity->is_callers && !become_templates_user()) ||
	    nesting->cloner(nesting->context, CLONE_PARENT | CLONE_PIDFD, &nesting->pidfd) < 0)
		nesting->errnum = errno;
	return 0;
}

/* setns(2) gives a PID namespace only to the caller's children, and only a process that is in one
 * can make another beneath it. Hence the second helper. */
static int enter_template(void *argument, struct error *err) {
	struct nesting *nesting = argument;
	if (setns(nesting->template->fds[TEMPLATE_PID_NAMESPACE], CLONE_NEWPID) < 0 ||
	    (nesting->helper = clone(clone_init, nesting->stack + STACK_BYTES,
	                             CLONE_VM | CLONE_FILES | CLONE_VFORK | CLONE_PARENT, nesting)) < 0)
		return error_host(err, "enter the template's namespaces");
	errno = nesting->errnum;
	if (nesting->pidfd < 0)
		return error_host(err, "create the sandbox's namespaces in the template's");
	/* The helper knew init only by its number in the template's namespace. */
	auto_free char *info = xasprintf("/proc/self/fdinfo/%d", nesting->pidfd);
	const int64_t pid = file_field(AT_FDCWD, info, "Pid:");
	if (pid <= 0)
		return error_host(err, "read %s", info);
	nesting->init = (pid_t)pid;
	return idmap_write_nested(nesting->init, nesting->identity, &nesting->template->identity, err);
}

int nest_start_init(const struct template *template, const struct host_identity *identity,
                    nest_cloner *cloner, void *context, pid_t *init, struct error *err) {
	struct nesting nesting = { template, identity, cloner, context, .pidfd = -1, .errnum = ESRCH };
	nesting.stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
	                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	if (nesting.stack == MAP_FAILED)
		return error_host(err, "make a stack for the sandbox's init");
	const int outcome =
		userns_run(template->fds[TEMPLATE_USER_NAMESPACE], enter_template, &nesting, err);
	if (nesting.helper > 0)
		(void)TEMP_FAILURE_RETRY(waitpid(nesting.helper, NULL, __WALL));
	munmap(nesting.stack, STACK_BYTES);
	drop_fd(&nesting.pidfd);
	*init = nesting.init;
	return outcome;
}
