#include "sandbox/notify/notify.h"

#include <linux/seccomp.h>
#include <sys/ioctl.h>

#include "sandbox/notify/renames.h"
#include "seccomp/deny_rules.h"
#include "seccomp/syscalls.h"

int notify_record(const struct notifier *notifier, struct denials *denied,
                  const struct refused_call *call) {
	for (size_t i = 0; i < denied->count; i++) {
		struct denial *known = &denied->items[i];
		if (known->arch == call->arch && known->number == call->number) {
			known->count++;
			return known->refusal->errnum;
		}
	}
	char *name = syscalls_name(call->arch, call->number);
	const struct deny_rule *refusal = deny_rule_for(name, notifier->denied);
	if (denied->count == RESULT_LIST_MAX) {
		denied->omitted++;
		free(name);
		return refusal->errnum;
	}
	if (!denied->items)
		denied->items = xrealloc(NULL, RESULT_LIST_MAX, sizeof *denied->items);
	denied->items[denied->count++] = (struct denial){ name, call->arch, call->number, refusal, 1 };
	return refusal->errnum;
}

/* ENOENT: the caller was interrupted or killed meanwhile. */
static int check(int outcome, struct error *err) {
	if (outcome >= 0 || errno == ENOENT || errno == EINTR)
		return 0;
	return error_host(err, "answer a refused system call");
}

static int send_answer(int listener, struct seccomp_notif_resp answer, struct error *err) {
	return check((int)TEMP_FAILURE_RETRY(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer)), err);
}

int notify_resume(struct notifier *notifier, bool is_intact, struct error *err) {
	const struct seccomp_notif_resp go_on = { notifier->waiting,
		                                      .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
	if (!is_intact) {
		error_set(err, ERROR_IO,
		          "the renaming of a folder broke off halfway, so the run's changes are discarded");
		return error_hint(err, "raise --disk or --inodes, or use --workspace-mode copy");
	}
	notifier->is_waiting = false;
	freezer_end(&notifier->freezer);
	return send_answer(notifier->listener, go_on, err);
}

void notify_abandon(struct notifier *notifier, bool has_init_ended) {
	notifier->has_broken_folder |= notifier->is_waiting && !has_init_ended;
	notifier->is_waiting = false;
	freezer_end(&notifier->freezer);
}

/* Asks init to rebuild the folder being renamed. If that is not possible the rename goes ahead
 * anyway, and the kernel fails it with EXDEV and changes nothing. */
static int help_rename(struct notifier *notifier, const struct seccomp_notif *call,
                       struct error *err) {
	struct message message = { .kind = MESSAGE_REBUILD };
	auto_fd_list struct fd_list parent = { { renames_find_source(call, &message) }, 1 };
	auto_free char *path =
		parent.fds[0] < 0 ? NULL : renames_examine(parent.fds[0], message.name, notifier->files);
	notifier->waiting = call->id;
	/* If the notification is still valid, the caller is alive, so its pid has not been reused. */
	notifier->is_waiting =
		path && freezer_start(&notifier->freezer, notifier->init, (pid_t)call->pid, path) &&
		ioctl(notifier->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id) == 0 &&
		channel_send(notifier->rebuilder, &message, &parent, err) == 0;
	return notifier->is_waiting ? 0 : notify_resume(notifier, true, err);
}

int notify_serve(struct notifier *notifier, struct denials *denied, struct error *err) {
	struct seccomp_notif call = { 0 };
	if (ioctl(notifier->listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
		return check(-1, err);
	if (notifier->rebuilder >= 0 && renames_is_one(&call.data))
		return help_rename(notifier, &call, err);
	int errnum = emulate_call(&notifier->emulator, notifier->listener, &call);
	if (errnum == EMULATE_ANSWERED)
		return 0;
	if (errnum == EMULATE_DECLINED)
		errnum =
			notify_record(notifier, denied, &(struct refused_call){ call.data.arch, call.data.nr });
	return send_answer(notifier->listener, (struct seccomp_notif_resp){ call.id, .error = -errnum },
	                   err);
}
