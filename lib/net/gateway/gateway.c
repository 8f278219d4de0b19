#include "net/gateway/gateway.h"

#include <fcntl.h>

#include "base/clock.h"
#include "net/gateway/confine.h"
#include "net/gateway/connection.h"
#include "net/gateway/listeners.h"

static void rouse(int fd, short what, void *context) {
	(void)fd, (void)what;
	connection_rouse_all(context);
}

static void handle_secret_helper(int fd, short what, void *context) {
	struct gateway *gateway = context;
	(void)what;
	vault_handle_helper(&gateway->vault, gateway_now());
	if (gateway->vault.secret_helper >= 0)
		event_base_once(gateway->events, fd, EV_READ, handle_secret_helper, gateway, NULL);
	connection_rouse_all(gateway);
}

static void stop_if_stalled(int fd, short what, void *context) {
	static const struct timeval patience = { .tv_sec = 2 };
	struct gateway *gateway = context;
	(void)fd, (void)what;
	if (gateway->left_when_checked == gateway->throttle.left ||
	    event_base_once(gateway->events, -1, EV_TIMEOUT, stop_if_stalled, gateway, &patience) < 0)
		event_base_loopexit(gateway->events, NULL);
	gateway->left_when_checked = gateway->throttle.left;
}

/* A program may send and exit at once, so what it has handed over still goes out. A second order
 * brings the deadline forward. */
static void stop(struct gateway *gateway, int64_t deadline) {
	if (!gateway->is_stopping) {
		listeners_drain(gateway);
		gateway->left_when_checked = UINT64_MAX;
		stop_if_stalled(-1, 0, gateway);
	}
	gateway->is_stopping = true;
	const struct timeval grace = clock_interval_until(deadline);
	event_base_loopexit(gateway->events, LIST_EMPTY(&gateway->connections) ? NULL : &grace);
	connection_rouse_all(gateway);
}

/* Blocks while the supervisor empties the log, so that only one process writes it at a time. */
static void pause_for_collection(struct gateway *gateway) {
	struct message message = { .kind = MESSAGE_COLLECT };
	struct error err;
	listeners_drain(gateway);
	if (channel_send(gateway->supervisor, &message, NULL, &err) < 0 ||
	    channel_receive(gateway->supervisor, &message, NULL, &err) < 0 ||
	    message.kind != MESSAGE_CONTINUE)
		_exit(EXIT_FAILURE);
	connection_reenter_all(gateway);
}

static void handle_supervisor(int fd, short what, void *context) {
	struct gateway *gateway = context;
	struct message message;
	struct error err;
	(void)what;
	if (channel_receive(fd, &message, NULL, &err) < 0)
		_exit(EXIT_FAILURE);
	if (message.kind == MESSAGE_COLLECT)
		pause_for_collection(gateway);
	else if (message.kind == MESSAGE_STOP)
		stop(gateway, message.deadline);
	else
		_exit(EXIT_FAILURE);
	event_base_once(gateway->events, fd, EV_READ, handle_supervisor, gateway, NULL);
}

static int start_events(struct gateway *gateway, struct error *err) {
	struct event_config *config = xcheck(event_config_new());
	event_config_require_features(config, EV_FEATURE_ET);
	event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV | EVENT_BASE_FLAG_NOLOCK);
	struct event_base *events = gateway->events = event_base_new_with_config(config);
	event_config_free(config);
	if (!events || pipe2(gateway->pipe, O_CLOEXEC | O_NONBLOCK) < 0 ||
	    event_base_once(events, gateway->supervisor, EV_READ, handle_supervisor, gateway, NULL) <
	        0 ||
	    (gateway->secret_helper >= 0 && event_base_once(events, gateway->secret_helper, EV_READ,
	                                                    handle_secret_helper, gateway, NULL) < 0))
		return error_host(err, "start the gateway's event loop");
	fcntl(gateway->pipe[0], F_SETPIPE_SZ, ENDPOINT_READ_MAX); /* A small pipe is only slower. */
	gateway->rouse = xcheck(evuser_new(events, rouse, gateway));
	return 0;
}

/* This overlaps init's making of the namespaces. */
static int prepare(struct gateway *gateway, struct error *err) {
	const struct sandbox_spec *spec = gateway->spec;
	const struct network *network = &spec->network;
	if (start_events(gateway, err) < 0)
		return -1;
	gateway->names = (struct names){ .network = network, .on_answer = gateway->rouse };
	gateway->throttle = (struct throttle){
		.rate = spec->limits.net_rate,
		.left = spec->limits.net_max,
		.egress = gateway->egress,
	};
	vault_open(&gateway->vault, network, gateway->secret_helper);
	if (names_start(&gateway->names, gateway->events, err) < 0 ||
	    tls_prepare(&gateway->tls, network, gateway->spec->id, err) < 0)
		return -1;
	return confine_gateway(&gateway->identity, err);
}

/* Init is heard out even after a failure, so that it then asks for the cause. */
static int meet_init(struct gateway *gateway, int outcome, struct error *err) {
	for (;;) {
		auto_fd_list struct fd_list fds = { 0 };
		struct message message;
		if (channel_receive(gateway->init, &message, &fds, err) < 0)
			return -1;
		if (message.kind != MESSAGE_LISTENER)
			return outcome < 0 ? -1 : tls_publish(&gateway->tls, &fds, err);
		if (outcome == 0)
			outcome = listeners_add(gateway, message.listener, take_fd(&fds.fds[0]), err);
	}
}

void gateway_main(struct gateway *gateway) {
	struct message answer = { .kind = MESSAGE_READY };
	struct error err;
	if (meet_init(gateway, prepare(gateway, &err), &err) < 0)
		answer = (struct message){ MESSAGE_FAILED, .failure = { STAGE_OTHER, err } };
	if (channel_send(gateway->init, &answer, NULL, &err) < 0 || answer.kind != MESSAGE_READY)
		_exit(EXIT_FAILURE);
	drop_fd(&gateway->init);
	event_base_dispatch(gateway->events);
	connection_abandon_all(gateway);
	_exit(gateway->is_stopping ? EXIT_SUCCESS : EXIT_FAILURE);
}
