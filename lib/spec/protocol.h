/* protocol.h: the messages between the supervisor and init, over a SOCK_SEQPACKET pair.
 * Runs in: both. The program never holds an end.
 *
 *     supervisor   MAPPED     LAID_OUT      (COPIED) BUILD (NETWORK)     START      (STOP)
 *     init               STAGE        (STAGED)                         READY   (COMPILED) ENDED
 *
 * Each works while the other does. While the program runs, each REBUILD is answered by a REBUILT.
 *
 * A warm sandbox waits for no files, and sends HANDLES before READY. If it preloads, a
 * first START is answered by PRELOADED, and a second one starts the request.
 *
 * Init may answer FAILED at any point, and then exits.
 *
 * With a network grant, init sends the gateway each POST and then LINKED, over a second pair, and
 * is answered READY or FAILED. The supervisor sends it STOP over a third. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/io/fd_list.h"
#include "spec/grants.h"

enum message_kind {
	MESSAGE_MAPPED,
	MESSAGE_STAGE, /* with the staging folder */
	MESSAGE_LAID_OUT,
	MESSAGE_BUILD,   /* with the `tasks` file of each v1 cgroup to join */
	MESSAGE_NETWORK, /* with that namespace; only if no network is granted */
	MESSAGE_STAGED,  /* with the scratch space; only if the request brings files */
	MESSAGE_COPIED,
	MESSAGE_HANDLES, /* with the descriptors of enum handle_fd */
	MESSAGE_READY,   /* with the descriptors of enum ready_fd */
	MESSAGE_START,   /* for a warm sandbox's request, with the file of orders.h */
	MESSAGE_PRELOADED,
	MESSAGE_COMPILED,
	MESSAGE_REBUILD, /* with the folder that holds `name` */
	MESSAGE_REBUILT,
	MESSAGE_STOP,
	MESSAGE_ENDED,
	MESSAGE_FAILED,
	MESSAGE_LISTENER, /* with a socket */
	MESSAGE_LINKED,   /* with the files of enum roots_fd, if the run adds roots */
};

/* After these come a shell's pty and then the listener, each if there is one. */
enum ready_fd { READY_SCRATCH, READY_WORKDIR, READY_PROC, READY_MOUNTS, READY_FIXED };
enum handle_fd { HANDLE_SCRATCH, HANDLE_SCRATCH_CONTROL, HANDLE_COVERS, HANDLE_ROOT, HANDLE_COUNT };

enum listener_kind { LISTENER_TCP, LISTENER_DNS, LISTENER_PACKETS };
enum roots_fd { ROOTS_ALL, ROOTS_ADDED, ROOTS_JAVA };

/* How a grant gets inside. */
enum share_method {
	SHARE_NONE, /* an input, which is no mount */
	SHARE_OVERLAY,
	SHARE_COPY,
	SHARE_BIND, /* of one file */
	SHARE_FILE_COPY,
	SHARE_LINK,
};

/* The parts of set-up that a host can forbid, each for its own reasons. */
enum stage {
	STAGE_OTHER,
	STAGE_NAMESPACES,
	STAGE_IDENTITY,
	STAGE_MOUNTS,
	STAGE_PROC,
	STAGE_FILTER
};

struct build_order {
	unsigned filter_mode;
	bool limits_processes; /* by RLIMIT_NPROC, for want of a cgroup */
	bool is_watched;       /* the supervisor needs a /proc that hides nothing from it */
	bool has_cgroup2;
};

struct readiness {
	int landlock_abi; /* 0 without Landlock */
	bool base_is_bound;
	bool blocks_core_dumps;
	bool needs_rebuilds; /* the program can write to an overlay of a host folder */
};

struct start {
	int64_t deadline;
	uint64_t cpu_time_ms, pids;
};

/* What a virtual machine's kernel saw. Any byte is a sound value of a flag. */
struct guest_caps {
	uint8_t memory, pids, disk, inodes;
	int64_t memory_peak; /* above 0 if it was measured */
};

struct ending {
	int wait_status;
	int64_t at;
	int64_t cpu_time; /* of the processes that were waited for */
	int64_t max_rss;
	struct guest_caps guest;
};

struct failure {
	enum stage stage;
	struct error error;
};

struct message {
	enum message_kind kind;
	union {
		struct build_order build;
		struct readiness ready;
		enum share_method methods[GRANTS_MAX];
		char name[NAME_MAX + 1];
		uint8_t is_intact; /* whether a REBUILT folder still has all its files */
		enum listener_kind listener;
		struct start start;
		int64_t deadline;
		struct ending ending;
		struct failure failure;
	};
};

/* `fds` may be NULL. Both fail with errnum EPIPE once the other side is gone. */
int channel_send(int channel, const struct message *message, const struct fd_list *fds,
                 struct error *err);
int channel_receive(int channel, struct message *message, struct fd_list *fds, struct error *err);
