#include "supervise/notify.h"

#include <linux/seccomp.h>
#include <sys/ioctl.h>

#include "sandbox/refusals.h"
#include "sandbox/syscalls.h"
#include "supervise/renames.h"

/* Returns the errno to answer with. */
static int record(const struct notifier *notifier, struct denials *denied,
                  const struct seccomp_data *call) {
	for (size_t i = 0; i < denied->count; i++) {
		struct denial *known = &denied->items[i];
		if (known->arch == call->arch && known->number == call->nr) {
			known->count++;
			return known->refusal->errnum;
		}
	}
	char *name = syscalls_name(call->arch, call->nr);
	const struct refusal *refusal = refusal_for(name, notifier->denied);
	if (denied->count == RESULT_LIST_MAX) {
		denied->omitted++;
		free(name);
		return refusal->errnum;
	}
	if (!denied->items)
		denied->items = xrealloc(NULL, RESULT_LIST_MAX, sizeof *denied->items);
	denied->items[denied->count++] = (struct denial){ name, call->arch, call->nr, refusal, 1 };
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

int notify_resume(struct notifier *notifier, struct error *err) {
	const struct seccomp_notif_resp go_on = { notifier->waiting,
		                                      .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
	notifier->is_waiting = false;
	return send_answer(notifier->listener, go_on, err);
}

static int help_rename(struct notifier *notifier, const struct seccomp_notif *call,
                       struct error *err) {
	struct message message = { .kind = MESSAGE_REBUILD };
	auto_parcel struct parcel folder = { { renames_find_folder(call, &message) }, 1 };
	notifier->waiting = call->id;
	/* While the call still waits, its number has gone to no other process. */
	notifier->is_waiting =
		folder.fds[0] >= 0 &&
		ioctl(notifier->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id) == 0 &&
		channel_send(notifier->rebuilder, &message, &folder, err) == 0;
	return notifier->is_waiting ? 0 : notify_resume(notifier, err);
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
		errnum = record(notifier, denied, &call.data);
	return send_answer(notifier->listener, (struct seccomp_notif_resp){ call.id, .error = -errnum },
	                   err);
}
