#include "service/keepers.h"

#include "base/cancel.h"
#include "service/warm.h"

#define RETRY_PAUSE (10 * SECOND)

const struct template *keepers_template(const struct keepers *keepers) {
	return keepers->current ? &keepers->template : NULL;
}

static void drop_template(struct keepers *keepers) {
	for (size_t i = 0; keepers->current && i < TEMPLATE_FD_COUNT; i++)
		drop_fd(&keepers->template.fds[i]);
	keepers->current = NULL;
}

static void note_failure(struct keepers *keepers, const struct error *cause) {
	drop_template(keepers);
	keepers->error = *cause;
	keepers->renew_at = clock_now() + RETRY_PAUSE;
}

void keepers_handle(struct keepers *keepers, struct child *child) {
	const struct worker_status status = child_receive_status(child);
	if (status.kind == WORKER_READY) {
		drop_template(keepers);
		child->is_ready = true;
		keepers->current = child;
		keepers->template = status.template;
		keepers->renew_at = clock_now() + WARM_MAX_AGE;
		return;
	}
	if (!child->is_ready) {
		note_failure(keepers, &status.cause);
	} else if (child == keepers->current) {
		drop_template(keepers);
		keepers->renew_at = clock_now();
	}
	child_reap(child);
}

int64_t keepers_renew(struct keepers *keepers, const struct spawner *spawner) {
	struct child *unused = NULL;
	struct error cause;
	if (keepers->renew_at == 0)
		return INT64_MAX;
	if (clock_now() < keepers->renew_at)
		return keepers->renew_at;
	for (struct child *child = keepers->children; child < keepers->children + KEEPER_COUNT;
	     child++) {
		if (child->pid == 0)
			unused = child;
		else if (!child->is_ready) /* It is being built. */
			return INT64_MAX;
	}
	if (!unused || child_spawn(unused, spawner, WORKER_KEEPER, NULL, &cause) == 0)
		return INT64_MAX;
	note_failure(keepers, &cause);
	return keepers->renew_at;
}

void keepers_start(struct keepers *keepers, const struct spawner *spawner) {
	struct child *first = &keepers->children[0];
	if (child_spawn(first, spawner, WORKER_KEEPER, NULL, &keepers->error) == 0 &&
	    cancel_poll(&(struct pollfd){ first->socket, POLLIN, 0 }, 1, INT64_MAX) > 0)
		keepers_handle(keepers, first);
	if (!keepers->current)
		keepers->renew_at = 0;
}

void keepers_stop(struct keepers *keepers) {
	drop_template(keepers);
	for (size_t i = 0; i < KEEPER_COUNT; i++) {
		child_cancel(&keepers->children[i]);
		child_reap(&keepers->children[i]);
	}
}
