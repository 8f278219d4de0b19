/* A libseccomp filter has one default action, and its rules cannot have exceptions. So this file
 * compiles three programs and joins them, each falling through to the next: the exceptions
 * (arg_rules_first), the allowlist, and the answers to every other call. */
#include "seccomp/filter_compile.h"

#include <stdbool.h>
#include <string.h>
#include <sys/shm.h>

#include "base/io/file.h"
#include "base/text/text.h"
#include "seccomp/arg_rules.h"
#include "seccomp/deny_rules.h"
#include "seccomp/syscalls.h"
#include "spec/protocol.h"

#define ACT_FALL_THROUGH SCMP_ACT_TRAP /* chain() turns it into a jump to the next program. */
enum { API_WITH_NOTIFY = 6, OPTIMIZE_AS_TREE = 2 };

static const struct {
	enum filter_mode mode;
	const char *calls;
} withdrawn[] = {
	{ FILTER_WATCHDOG, "memfd_create shmget msgget semget" },
	{ FILTER_PINNED, "sched_setaffinity" },
};

struct program {
	scmp_filter_ctx context;
	uint32_t otherwise;
};

static void program_free(struct program *program) {
	if (program->context)
		seccomp_release(program->context);
}

#define auto_program __attribute__((cleanup(program_free)))

static int fail(int code, const char *what, struct error *err) {
	errno = -code;
	return error_errno(err, ERROR_POLICY, "compile %s for seccomp", what);
}

static int program_start(struct program *program, uint32_t otherwise, struct error *err) {
	*program = (struct program){ seccomp_init(otherwise), otherwise };
	if (!program->context)
		return fail(-EINVAL, "the default action", err);
	/* By default libseccomp silently kills a thread that makes a call of a foreign ABI. */
	int code = seccomp_attr_set(program->context, SCMP_FLTATR_ACT_BADARCH, otherwise);
	if (code == 0)
		code = seccomp_attr_set(program->context, SCMP_FLTATR_CTL_OPTIMIZE, OPTIMIZE_AS_TREE);
	return code < 0 ? fail(code, "the attributes", err) : 0;
}

static int add_rule(struct program *program, const char *name, uint32_t action,
                    const struct scmp_arg_cmp *tests, struct error *err) {
	const int number = syscalls_number(name);
	if (number == SYSCALL_UNKNOWN)
		return error_set(err, ERROR_POLICY, "unknown system call '%s'", name);
	if (number == SYSCALL_OTHER_CPU || action == program->otherwise)
		return 0;
	unsigned count = 0;
	while (tests && count < ARG_RULE_MAX_TESTS && tests[count].op != 0)
		count++;
	const int code = seccomp_rule_add_array(program->context, action, number, count, tests);
	return code < 0 ? fail(code, name, err) : 0;
}

static int add_rules(struct program *program, const struct strlist *names, uint32_t action,
                     struct error *err) {
	for (size_t i = 0; i < names->count; i++)
		if (add_rule(program, names->items[i], action, NULL, err) < 0)
			return -1;
	return 0;
}

/* Makes `calls` fail with `errnum`, except those that the policy lists as deny, absent or
 * ignored. */
static int add_errno(struct program *program, const struct syscall_lists *lists, const char *calls,
                     int errnum, struct error *err) {
	auto_strlist struct strlist names = { 0 };
	strlist_split(&names, calls, " ");
	const struct strlist *const answered[] = { &lists->deny, &lists->absent, &lists->ignored };
	for (size_t list = 0; list < COUNT_OF(answered); list++)
		for (size_t i = 0; i < answered[list]->count; i++)
			strlist_remove(&names, answered[list]->items[i]);
	return add_rules(program, &names, SCMP_ACT_ERRNO((uint32_t)errnum), err);
}

static bool is_withdrawn(const char *name, unsigned mode) {
	for (size_t i = 0; i < COUNT_OF(withdrawn); i++)
		if ((mode & withdrawn[i].mode) && text_has_word(withdrawn[i].calls, " ", name))
			return true;
	return false;
}

static bool is_helped_rename(const char *name, unsigned mode) {
	return (mode & (FILTER_RENAMES | FILTER_NO_LISTENER)) == FILTER_RENAMES &&
	       text_starts_with(name, "rename");
}

static int allow_call(struct program *program, const char *name, unsigned mode, struct error *err) {
	/* PostgreSQL needs a tiny segment as a lock. The kernel allows 4096 segments, so those of less
	 * than a page cannot add up to much. */
	static const struct scmp_arg_cmp is_tiny[ARG_RULE_MAX_TESTS] = {
		{ 1, SCMP_CMP_MASKED_EQ, ~UINT64_C(0xff), 0 },
		{ 2, SCMP_CMP_MASKED_EQ, SHM_HUGETLB, 0 },
	};
	if (is_withdrawn(name, mode))
		return text_equal(name, "shmget") ? add_rule(program, name, SCMP_ACT_ALLOW, is_tiny, err)
		                                  : 0;
	if (is_helped_rename(name, mode)) {
		const struct scmp_arg_cmp is_inits[ARG_RULE_MAX_TESTS] = {
			{ 4, SCMP_CMP_MASKED_EQ, REBUILD_OWN_RENAME, REBUILD_OWN_RENAME },
		};
		return text_equal(name, "renameat2")
		           ? add_rule(program, name, SCMP_ACT_ALLOW, is_inits, err)
		           : 0;
	}
	bool narrowed = false;
	for (const struct arg_rule *row = arg_rules; row->calls; row++) {
		if (!text_has_word(row->calls, " ", name))
			continue;
		narrowed = true;
		if (add_rule(program, name, row->action, row->tests, err) < 0)
			return -1;
	}
	return narrowed ? 0 : add_rule(program, name, SCMP_ACT_ALLOW, NULL, err);
}

static int export(const struct program *program, struct buffer *code, struct error *err) {
	auto_close int fd = file_open_nameless();
	const int outcome = fd < 0 ? -errno : seccomp_export_bpf(program->context, fd);
	if (outcome < 0)
		return fail(outcome, "the rules", err);
	if (lseek(fd, 0, SEEK_SET) < 0 ||
	    file_read_all(fd, BPF_MAXINSNS * sizeof(struct sock_filter), code) < 0)
		return fail(-errno, "the rules", err);
	return 0;
}

static int compile_exceptions(struct buffer *code, struct error *err) {
	auto_program struct program program = { 0 };
	if (program_start(&program, ACT_FALL_THROUGH, err) < 0)
		return -1;
	for (const struct arg_rule *row = arg_rules_first; row->calls; row++) {
		auto_strlist struct strlist names = { 0 };
		strlist_split(&names, row->calls, " ");
		for (size_t i = 0; i < names.count; i++)
			if (add_rule(&program, names.items[i], row->action, row->tests, err) < 0)
				return -1;
	}
	return export(&program, code, err);
}

static int compile_allowlist(const struct strlist *names, unsigned mode, struct buffer *code,
                             struct error *err) {
	auto_program struct program program = { 0 };
	if (program_start(&program, ACT_FALL_THROUGH, err) < 0)
		return -1;
	for (size_t i = 0; i < names->count; i++)
		if (allow_call(&program, names->items[i], mode, err) < 0)
			return -1;
	return export(&program, code, err);
}

static int compile_answers(const struct syscall_lists *lists, unsigned mode, struct buffer *code,
                           struct error *err) {
	const bool listens = !(mode & FILTER_NO_LISTENER);
	auto_program struct program program = { 0 };
	if (program_start(&program, listens ? SCMP_ACT_NOTIFY : SCMP_ACT_ERRNO(ENOSYS), err) < 0 ||
	    add_rules(&program, &lists->absent, SCMP_ACT_ERRNO(ENOSYS), err) < 0 ||
	    add_rules(&program, &lists->ignored, SCMP_ACT_ERRNO(0), err) < 0 ||
	    add_errno(&program, lists, arg_rules_unrecorded, EPERM, err) < 0 ||
	    (!listens && add_rules(&program, &lists->deny, SCMP_ACT_ERRNO(EPERM), err) < 0))
		return -1;
	for (const struct deny_rule *row = deny_rules; !listens && row->calls; row++)
		if (add_errno(&program, lists, row->calls, row->errnum, err) < 0)
			return -1;
	return export(&program, code, err);
}

static void chain(const struct buffer *part, struct buffer *code) {
	const size_t length = part->size / sizeof(struct sock_filter);
	for (size_t i = 0; i < length; i++) {
		struct sock_filter step;
		memcpy(&step, part->data + i * sizeof step, sizeof step);
		if (step.code == (BPF_RET | BPF_K) && step.k == ACT_FALL_THROUGH)
			step = (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, (uint32_t)(length - i - 1));
		buffer_add(code, &step, sizeof step);
	}
}

int filter_compile(const struct syscall_lists *lists, unsigned mode, struct buffer *code,
                   struct error *err) {
	auto_buffer struct buffer exceptions = { 0 }, allowlist = { 0 }, answers = { 0 };
	seccomp_api_set(API_WITH_NOTIFY); /* Do not probe this kernel: another may load the filter. */
	if (compile_exceptions(&exceptions, err) < 0 ||
	    compile_allowlist(&lists->allow, mode, &allowlist, err) < 0 ||
	    compile_answers(lists, mode, &answers, err) < 0)
		return -1;
	chain(&exceptions, code);
	chain(&allowlist, code);
	chain(&answers, code);
	return 0;
}

int filter_compile_missing(const struct syscall_lists *lists, unsigned mode, struct filter_set *set,
                           struct error *err) {
	struct buffer code = { 0 };
	struct filter *filter = &set->by_mode[mode];
	if (filter->code)
		return 0;
	if (filter_compile(lists, mode, &code, err) < 0)
		return -1;
	*filter = filter_in(&code);
	return 0;
}

unsigned filter_helps(const struct syscall_lists *lists) {
	static const struct {
		enum filter_help help;
		const char *calls; /* the program's, and those that init makes for it */
	} rows[] = {
		{ HELP_RENAMES, "rename renameat renameat2 linkat mkdirat unlinkat getdents64 fcntl fchmod "
		                "fchmodat utimensat getuid fstat" },
		{ HELP_MEMORY_FILES, "memfd_create" },
		{ HELP_AFFINITY, "sched_setaffinity" },
		{ HELP_DEBUGGERS, "ptrace" },
	};
	unsigned helps = 0;
	for (size_t row = 0; row < COUNT_OF(rows); row++) {
		auto_strlist struct strlist missing = { 0 };
		strlist_split(&missing, rows[row].calls, " ");
		for (size_t i = 0; i < lists->allow.count; i++)
			strlist_remove(&missing, lists->allow.items[i]);
		helps |= missing.count == 0 ? rows[row].help : 0U;
	}
	return helps;
}

void filter_free_lists(struct syscall_lists *lists) {
	strlist_free(&lists->allow);
	strlist_free(&lists->deny);
	strlist_free(&lists->absent);
	strlist_free(&lists->ignored);
}
