#include "sandbox/cgroup/scope.h"

#include <dlfcn.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/text/text.h"

#define MANAGER "org.freedesktop.systemd1.Manager"
#define TIMEOUT (20 * SECOND)

/* sd-bus's stable ABI, declared here because a distribution's header package is tied to one
 * version of systemd, and installing it can upgrade the host's. */
typedef struct sd_bus sd_bus;
typedef struct sd_bus_message sd_bus_message;

/* clang-format off */
#define BUS_FUNCTIONS(X) \
	X(int, new, sd_bus **) \
	X(int, set_address, sd_bus *, const char *) \
	X(int, start, sd_bus *) \
	X(int, call_method, sd_bus *, const char *, const char *, const char *, const char *, \
	  void *, sd_bus_message **, const char *, ...) \
	X(int, process, sd_bus *, sd_bus_message **) \
	X(int, wait, sd_bus *, uint64_t) \
	X(sd_bus *, close_unref, sd_bus *) \
	X(int, message_is_signal, sd_bus_message *, const char *, const char *) \
	X(int, message_read, sd_bus_message *, const char *, ...) \
	X(sd_bus_message *, message_unref, sd_bus_message *)
#define DECLARE(result, name, ...) result (*(name))(__VA_ARGS__);
#define RESOLVE(result, name, ...) && (*(void **)&sd.name = dlsym(library, "sd_bus_" #name))
/* clang-format on */

static struct { BUS_FUNCTIONS(DECLARE) } sd;

static int load_library(struct error *err) {
	void *library = dlopen("libsystemd.so.0", RTLD_NOW | RTLD_LOCAL);
	if (library BUS_FUNCTIONS(RESOLVE))
		return 0;
	return error_set(err, ERROR_HOST, "cannot load libsystemd: %s", dlerror());
}

bool scope_is_offered(void) {
	return access("/run/systemd/system", F_OK) == 0;
}

/* Uses systemd's private socket, which needs neither a D-Bus daemon nor environment variables that
 * the caller may have cleared. These functions return -errno, as sd-bus does. */
static int connect_to_manager(sd_bus **bus) {
	auto_free char *address = geteuid() == 0
	                              ? xstrdup("unix:path=/run/systemd/private")
	                              : xasprintf("unix:path=/run/user/%u/systemd/private", geteuid());
	int code = sd.new(bus);
	if (code >= 0)
		code = sd.set_address(*bus, address);
	return code < 0 ? code : sd.start(*bus);
}

static int request_scope(sd_bus *bus, const char *unit) {
	/* systemd reads pid 0 as the sender, which is right in any PID namespace. */
	const uint32_t sender = 0;
	/* clang-format off */
	return sd.call_method(bus, "org.freedesktop.systemd1", "/org/freedesktop/systemd1",
	    MANAGER, "StartTransientUnit", NULL, NULL, "ssa(sv)a(sa(sv))", unit, "fail", 4,
	    "Description", "s", "agentrun sandbox",
	    "PIDs", "au", 1, sender,
	    "Delegate", "b", 1,
	    "CollectMode", "s", "inactive-or-failed",
	    0);
	/* clang-format on */
}

/* 1 if the message says that the unit has started, and 0 if it is about something else. */
static int read_outcome(sd_bus_message *message, const char *unit) {
	const char *name = NULL, *outcome = NULL;
	if (sd.message_is_signal(message, MANAGER, "JobRemoved") <= 0 ||
	    sd.message_read(message, "uoss", NULL, NULL, &name, &outcome) < 0 ||
	    !text_equal(name, unit))
		return 0;
	return text_equal(outcome, "done") ? 1 : -EIO;
}

static int await_scope(sd_bus *bus, const char *unit) {
	const int64_t deadline = clock_now() + TIMEOUT;
	for (int64_t left = TIMEOUT; left > 0; left = deadline - clock_now()) {
		sd_bus_message *message = NULL;
		int code = sd.process(bus, &message);
		if (code == 0)
			code = sd.wait(bus, (uint64_t)(left / MICROSECOND));
		if (code < 0)
			return code;
		code = message ? read_outcome(message, unit) : 0;
		sd.message_unref(message);
		if (code != 0)
			return code;
	}
	return -ETIMEDOUT;
}

char *scope_enter(struct error *err) {
	if (load_library(err) < 0)
		return NULL;
	char *unit = xasprintf("agentrun-%d-%" PRIx64 ".scope", getpid(), (uint64_t)clock_now());
	sd_bus *bus = NULL;
	int code = connect_to_manager(&bus);
	if (code >= 0)
		code = request_scope(bus, unit);
	if (code >= 0)
		code = await_scope(bus, unit);
	sd.close_unref(bus);
	if (code >= 0)
		return unit;
	free(unit);
	errno = -code;
	error_host(err, "get a scope from systemd");
	return NULL;
}
