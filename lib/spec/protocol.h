/* protocol.h: the messages between the supervisor and init, over a SOCK_SEQPACKET pair.
 * Runs in: both. The program never holds an end of it.
 *
 * Set-up, in which each side works while the other does:
 *
 *     supervisor   MAPPED     LAID_OUT        (COPIED) BUILD (NETWORK)
 *     init               STAGE        (STAGED)                        (ENTRANCE) HANDLES READY
 *
 * Then any number of commands, one at a time:
 *
 *     supervisor   EXEC           (CONTINUE) (KILL)
 *     init              (STOPPED)                   EXITED
 *
 * For a command that a template has forked, ADOPT takes the place of EXEC and STOPPED.
 *
 * While a command runs, init answers each REBUILD with a REBUILT. It ignores a KILL that comes
 * after the command has ended. It may answer FAILED at any point, and then exits. It also exits
 * after the last command, or when the supervisor closes the channel.
 *
 * In a session, commands run side by side. Each EXEC brings a socket pair for that command alone:
 *
 *     worker       (KILL)                    (DRAIN)
 *     init                 EXITED or FAILED
 *
 * A hang-up there counts as KILL. On the main channel, init answers each SYNC with a SYNC. It sends
 * GUEST_LOST there, unasked, if the session's runtime has died. It then refuses every EXEC.
 *
 * With a guest, init passes on what that reports, unasked, as REFUSED, PACKET and CAPS. The guest
 * has the pty of a shell, so a RESIZE may come wherever a KILL may.
 *
 * With a network grant, init sends the gateway each LISTENER and then LINKED, over a second pair,
 * and is answered READY or FAILED. The supervisor sends the gateway STOP over a third. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "base/error.h"
#include "base/io/fd_list.h"
#include "spec/grants.h"

/* Init sets this flag on its own renameat2 calls, and the filter lets those pass without notifying
 * the supervisor. The kernel ignores it. A program that sets it only gets EXDEV for a folder. */
#define REBUILD_OWN_RENAME (1ULL << 32)

enum message_kind {
	MESSAGE_MAPPED,
	MESSAGE_STAGE,    /* with the staging folder */
	MESSAGE_LAID_OUT, /* with a mount of the cached layer, if init cannot open that itself */
	MESSAGE_BUILD,    /* with the `tasks` file of each v1 cgroup to join */
	MESSAGE_NETWORK,  /* with that namespace; only if no network is granted */
	MESSAGE_STAGED,   /* with the scratch space; only if there are files to copy */
	MESSAGE_COPIED,
	MESSAGE_ENTRANCE, /* with the descriptors of enum entrance_fd; only for a template or its run */
	MESSAGE_HANDLES,  /* with the descriptors of enum handle_fd */
	MESSAGE_READY,    /* with the descriptors of enum ready_fd */
	MESSAGE_EXEC,     /* with the descriptors of enum exec_fd */
	MESSAGE_STOPPED,
	MESSAGE_ADOPT,
	MESSAGE_CONTINUE,
	MESSAGE_KILL,
	MESSAGE_EXITED,
	MESSAGE_DRAIN, /* with the read ends of the output pipes */
	MESSAGE_SYNC,
	MESSAGE_GUEST_LOST,
	MESSAGE_REFUSED,
	MESSAGE_PACKET,
	MESSAGE_CAPS,
	MESSAGE_RESIZE,
	MESSAGE_ORDER,   /* between a session's worker and its supervisor, with a file */
	MESSAGE_REBUILD, /* with the folder that holds `name` */
	MESSAGE_REBUILT,
	MESSAGE_FAILED,
	MESSAGE_STOP,
	MESSAGE_LISTENER, /* with a socket */
	MESSAGE_LINKED,   /* with the files of enum roots_fd, if the run adds roots */
	MESSAGE_COLLECT,  /* the gateway echoes it, and leaves its log alone until CONTINUE */
};

/* After these come a shell's pty and then the listener, each if there is one. */
enum ready_fd { READY_SCRATCH, READY_WORKDIR, READY_PROC, READY_MOUNTS, READY_FIXED };
/* What a template's child needs to get in: the namespaces, in the order in which it joins them, and
 * Landlock's ruleset if there is one. */
enum entrance_fd {
	ENTRANCE_PID,
	ENTRANCE_USER,
	ENTRANCE_OTHERS,
	ENTRANCE_RULESET = ENTRANCE_OTHERS + 5
};
/* Only a prestarted sandbox sends the last. */
enum handle_fd { HANDLE_ROOT, HANDLE_SCRATCH_CONTROL, HANDLE_SCRATCH, HANDLE_COVERS, HANDLE_COUNT };
/* The encoded command, and its three standard streams. Without those it gets init's own, which are
 * a pty. In a session, the command's own socket follows them. */
enum exec_fd { EXEC_COMMAND, EXEC_STDIO, EXEC_FD_COUNT = EXEC_STDIO + 3, EXEC_JOB = EXEC_FD_COUNT };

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
	bool limits_processes; /* by RLIMIT_NPROC, since there is no cgroup */
	bool is_watched;       /* the supervisor needs a /proc that hides nothing from it */
	bool has_cgroup2;
};

struct readiness {
	int landlock_abi; /* 0 without Landlock */
	bool base_is_bound;
	bool blocks_core_dumps;
	bool needs_rebuilds;                /* the program can write to an overlay of a host folder */
	unsigned filter_mode, filter_flags; /* the variant that init loaded, and how */
	bool guest_sees_calls, guest_sees_packets; /* it will send REFUSED, and PACKET */
};

/* The payload of EXEC and CONTINUE. */
struct start {
	size_t size;    /* of the encoded command */
	unsigned flags; /* of enum command_flag */
	int64_t deadline;
	bool has_new_limits; /* the next two replace those that the sandbox was built with */
	uint64_t cpu_time_ms, pids;
	/* Only in a session, where init also enforces cpu_time_ms. */
	uint64_t tag; /* see init/tags.h */
	uint64_t max_file_bytes;
	/* Only for a terminal in a guest. */
	struct termios modes;
	struct winsize window;
};

/* Why a session's init ended a command. */
enum end_cause { END_EXITED, END_TIMEOUT, END_CPU_TIME, END_CANCELLED };

/* The caps that a guest saw reached. The flags are not bool, since a guest may send any byte. */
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
	enum end_cause cause;
	uint8_t left_processes; /* whether others outlived the command, and were killed */
};

/* The answer to SYNC. */
struct census {
	uint8_t has_processes; /* whether any besides init exists */
	uint32_t in_guest;     /* how many a guest claims to have besides its own init */
};

struct refused_call {
	uint32_t arch;
	int number;
};

enum { PACKET_KEPT_BYTES = 600 }; /* fits the headers and a DNS question */

/* The start of an IPv4 packet that a program with no network grant tried to send. */
struct refused_packet {
	uint32_t lost; /* how many earlier ones the guest could not keep up with */
	uint16_t size;
	uint8_t bytes[PACKET_KEPT_BYTES];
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
		struct census census;
		enum listener_kind listener;
		struct start start;
		pid_t adopted; /* as init numbers it */
		int64_t deadline;
		struct ending ending;
		struct refused_call call;
		struct refused_packet packet;
		struct guest_caps caps;
		struct winsize window;
		struct failure failure;
	};
};

static inline bool message_is_observation(const struct message *message) {
	return message->kind == MESSAGE_REFUSED || message->kind == MESSAGE_PACKET ||
	       message->kind == MESSAGE_CAPS;
}

/* `fds` may be NULL. Both fail with errnum EPIPE once the other side is gone. */
int channel_send(int channel, const struct message *message, const struct fd_list *fds,
                 struct error *err);
int channel_receive(int channel, struct message *message, struct fd_list *fds, struct error *err);
