/* order.h: what a session's worker asks of its supervisor, and the answer.
 * Runs in: both. A worker is a fork of the supervisor, so the two trust each other, and a struct
 * crosses as its bytes, followed by what it points to. */
#pragma once

#include "files/changes.h"
#include "spec/outcome.h"

enum order_kind {
	ORDER_FINISH, /* a command has ended: list its changes, and apply if the session does that */
	ORDER_DIFF,
	ORDER_APPLY,
	ORDER_REVERT,
};

struct order {
	enum order_kind kind;
	bool is_stuck;          /* its processes could not be ended, so all must be */
	bool forces;            /* in a conflict, the session's version wins */
	struct strlist paths;   /* from the top of the workspace; empty for all */
	struct strlist trusted; /* globs, besides the session's own */
	struct strlist guarded; /* host paths that must not be replaced, such as the caller's output */
	struct strlist label;   /* for an undo record: the run's id, and its command */
};

struct answer {
	struct error error;
	struct change_set changes; /* it has no source */
	struct strlist hints, conflicts;
	bool is_applied, has_undo_record;
	struct sandbox_report report; /* only its hits, refused calls and network log */
	int64_t memory_kills;
};

#define ANSWER_INIT ((struct answer){ .changes = CHANGE_SET_INIT })

/* Sends the order, and waits for the answer. Any failure is in answer->error. */
void order_ask(int supervisor, const struct order *order, struct answer *answer);
/* `file` came with a MESSAGE_ORDER. */
int order_read(int file, struct order *order, struct error *err);
int order_reply(int worker, const struct answer *answer, struct error *err);
void order_free(struct order *order);
void answer_free(struct answer *answer);

#define auto_order __attribute__((cleanup(order_free)))
#define auto_answer __attribute__((cleanup(answer_free)))
