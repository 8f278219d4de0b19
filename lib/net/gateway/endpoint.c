#include "net/gateway/endpoint.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/param.h>

enum { TLS_PIECE = 16384, UNSENT_MAX = 1 << 20 };

static uint8_t arrived[ENDPOINT_READ_MAX];

void endpoint_open(struct endpoint *endpoint, int fd, struct event_base *events,
                   event_callback_fn wake, void *owner) {
	*endpoint = (struct endpoint){
		.fd = fd,
		.event =
			xcheck(event_new(events, fd, EV_READ | EV_WRITE | EV_ET | EV_PERSIST, wake, owner)),
		.unsent = xcheck(evbuffer_new()),
	};
	/* The client and the server already batch their writes; Nagle's algorithm here would add
	 * delay. */
	setsockopt(fd, SOL_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	if (event_add(endpoint->event, NULL) < 0)
		endpoint->has_ended = endpoint->was_reset = endpoint->is_broken = true;
}

void endpoint_close(struct endpoint *endpoint, bool reset) {
	if (endpoint->fd < 0)
		return;
	if (reset)
		setsockopt(endpoint->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
		           sizeof(struct linger));
	if (endpoint->tls)
		openssl.SSL_free(endpoint->tls);
	event_free(endpoint->event);
	evbuffer_free(endpoint->unsent);
	close(endpoint->fd);
	*endpoint = ENDPOINT_INIT;
}

/* count_received and count_sent take the return value of a recv, send or splice call, update the
 * throttle and the endpoint's state, and return the number of bytes moved. */
static size_t count_received(struct endpoint *endpoint, ssize_t outcome) {
	if (outcome > 0) {
		throttle_spend(endpoint->lane, INWARD, (size_t)outcome);
		return (size_t)outcome;
	}
	endpoint->has_ended = outcome == 0 || errno != EAGAIN;
	endpoint->was_reset = outcome < 0 && errno != EAGAIN;
	endpoint->is_broken |= endpoint->was_reset;
	return 0;
}

static size_t count_sent(struct endpoint *endpoint, ssize_t outcome) {
	if (outcome > 0)
		throttle_spend(endpoint->lane, OUTWARD, (size_t)outcome);
	else
		endpoint->is_broken |= errno != EAGAIN;
	return outcome > 0 ? (size_t)outcome : 0;
}

static size_t receive(struct endpoint *endpoint, size_t most) {
	const size_t allowed = throttle_allow(endpoint->lane, INWARD, MIN(most, sizeof arrived));
	return allowed > 0 ? count_received(endpoint, recv(endpoint->fd, arrived, allowed, 0)) : 0;
}

static void send_or_queue(struct endpoint *endpoint, const uint8_t *bytes, size_t size) {
	const size_t allowed =
		endpoint_is_flushed(endpoint) ? throttle_allow(endpoint->lane, OUTWARD, size) : 0;
	const size_t sent =
		allowed > 0 ? count_sent(endpoint, send(endpoint->fd, bytes, allowed, MSG_NOSIGNAL)) : 0;
	/* Bound the queue: a TLS peer can keep provoking replies from the gateway and never read
	 * them. */
	if (sent < size && (evbuffer_get_length(endpoint->unsent) > UNSENT_MAX ||
	                    evbuffer_add(endpoint->unsent, bytes + sent, size - sent) < 0))
		endpoint->is_broken = true;
}

static void send_records(struct endpoint *endpoint) {
	uint8_t records[2 * TLS_PIECE];
	for (size_t size; (size = tls_drain(endpoint->tls, records, sizeof records)) > 0;)
		if (!endpoint->is_broken)
			send_or_queue(endpoint, records, size);
}

static size_t decrypt(struct endpoint *endpoint, size_t most) {
	size_t size = 0;
	int count = 1;
	while (size < most && (count = tls_read(endpoint->tls, arrived + size, most - size)) > 0)
		size += (size_t)count;
	endpoint->has_ended |= count < 0;
	endpoint->was_reset |= count == TLS_FAILED;
	if (count == TLS_FAILED)
		endpoint->tls_failure = tls_failure(endpoint->tls);
	send_records(endpoint);
	return size;
}

bool endpoint_read(struct endpoint *endpoint, size_t most, struct reader *got) {
	*got = (struct reader){ arrived, 0 };
	if (endpoint->has_ended)
		return false;
	if (endpoint->tls && ((got->left = decrypt(endpoint, most)) > 0 || endpoint->has_ended))
		return true;
	const size_t size = receive(endpoint, endpoint->tls ? MIN(most, 4 * TLS_PIECE) : most);
	if (endpoint->tls)
		tls_feed(endpoint->tls, (struct reader){ arrived, size });
	else
		got->left = size;
	return size > 0 || endpoint->has_ended;
}

void endpoint_write(struct endpoint *endpoint, const void *bytes, size_t size) {
	struct reader rest = { bytes, size }, piece;
	while (!endpoint->is_broken && !endpoint->is_ending && rest.left > 0 &&
	       reader_take(&rest, endpoint->tls ? MIN(rest.left, TLS_PIECE) : rest.left, &piece)) {
		if (!endpoint->tls)
			send_or_queue(endpoint, piece.next, piece.left);
		else if (tls_write(endpoint->tls, piece.next, piece.left))
			send_records(endpoint);
		else
			endpoint->is_broken = true;
	}
}

size_t endpoint_splice(struct endpoint *from, struct endpoint *to, size_t most, const int pipe[2]) {
	const size_t allowed =
		throttle_allow(to->lane, OUTWARD, throttle_allow(from->lane, INWARD, most));
	if (from->has_ended || allowed == 0)
		return 0;
	const size_t size =
		count_received(from, splice(from->fd, NULL, pipe[1], NULL, allowed, SPLICE_F_NONBLOCK));
	if (size == 0)
		return 0;
	const size_t left =
		size - count_sent(to, splice(pipe[0], NULL, to->fd, NULL, size, SPLICE_F_NONBLOCK));
	/* Empty the pipe: all connections share it, and these bytes must not leak into another one. */
	if (left > 0 && read(pipe[0], arrived, left) != (ssize_t)left)
		abort();
	endpoint_write(to, arrived, left);
	return size;
}

void endpoint_end(struct endpoint *endpoint) {
	if (endpoint->tls && !endpoint->is_ending && !endpoint->tls_failure) {
		openssl.SSL_shutdown(endpoint->tls);
		send_records(endpoint);
	}
	endpoint->is_ending = true;
}

bool endpoint_flush(struct endpoint *endpoint) {
	if (endpoint->fd < 0 || endpoint->is_broken || endpoint->is_shut)
		return false;
	if (endpoint_is_flushed(endpoint)) {
		endpoint->is_shut = endpoint->is_ending;
		if (endpoint->is_shut)
			shutdown(endpoint->fd, SHUT_WR);
		return endpoint->is_shut;
	}
	const size_t allowed =
		throttle_allow(endpoint->lane, OUTWARD, evbuffer_get_length(endpoint->unsent));
	return allowed > 0 &&
	       (count_sent(endpoint, evbuffer_write_atmost(endpoint->unsent, endpoint->fd,
	                                                   (ssize_t)allowed)) > 0 ||
	        endpoint->is_broken);
}

bool endpoint_is_flushed(const struct endpoint *endpoint) {
	return endpoint->fd < 0 || endpoint->is_broken || evbuffer_get_length(endpoint->unsent) == 0;
}
