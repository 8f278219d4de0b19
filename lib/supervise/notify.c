#include "supervise/notify.h"

#include <linux/seccomp.h>
#include <sys/ioctl.h>

#include "sandbox/refusals.h"
#include "sandbox/syscalls.h"

/* Returns the errno to answer with. */
static int record(struct denials *denied, const struct seccomp_data *call) {
	for (size_t i = 0; i < denied->count; i++) {
		struct denial *known = &denied->items[i];
		if (known->arch == call->arch && known->number == call->nr) {
			known->count++;
			return known->errnum;
		}
	}
	char *name = syscalls_name(call->arch, call->nr);
	const int errnum = refusal_for(name)->errnum;
	if (denied->count == RESULT_LIST_MAX) {
		denied->omitted++;
		free(name);
		return errnum;
	}
	if (!denied->items)
		denied->items = xrealloc(NULL, RESULT_LIST_MAX, sizeof *denied->items);
	denied->items[denied->count++] = (struct denial){ name, call->arch, call->nr, errnum, 1 };
	return errnum;
}

/* ENOENT: the caller was interrupted or killed meanwhile. */
static int check(int outcome, struct error *err) {
	if (outcome >= 0 || errno == ENOENT || errno == EINTR)
		return 0;
	return error_host(err, "answer a refused system call");
}

int notify_serve(int listener, const struct emulator *emulator, struct denials *denied,
                 struct error *err) {
	struct seccomp_notif call = { 0 };
	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
		return check(-1, err);
	int errnum = emulate_call(emulator, listener, &call);
	if (errnum == EMULATE_ANSWERED)
		return 0;
	if (errnum == EMULATE_DECLINED)
		errnum = record(denied, &call.data);
	struct seccomp_notif_resp answer = { .id = call.id, .error = -errnum };
	return check((int)TEMP_FAILURE_RETRY(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer)), err);
}
