#include "gateway/wire.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/param.h>

enum { TLS_PIECE = 16384, UNSENT_MAX = 1 << 20 };

static uint8_t arrived[WIRE_READ_MAX];

void wire_open(struct wire *wire, int fd, struct event_base *events, event_callback_fn wake,
               void *owner) {
	*wire = (struct wire){
		.fd = fd,
		.event =
			xcheck(event_new(events, fd, EV_READ | EV_WRITE | EV_ET | EV_PERSIST, wake, owner)),
		.unsent = xcheck(evbuffer_new()),
	};
	setsockopt(fd, SOL_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)); /* The ends do their own. */
	if (event_add(wire->event, NULL) < 0)
		wire->has_ended = wire->was_reset = wire->is_broken = true;
}

void wire_close(struct wire *wire, bool reset) {
	if (wire->fd < 0)
		return;
	if (reset)
		setsockopt(wire->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
		           sizeof(struct linger));
	if (wire->tls)
		openssl.SSL_free(wire->tls);
	event_free(wire->event);
	evbuffer_free(wire->unsent);
	close(wire->fd);
	*wire = WIRE_INIT;
}

/* These two take the outcome of a call that moves bytes, and return how many it moved. */
static size_t count_received(struct wire *wire, ssize_t outcome) {
	if (outcome > 0) {
		throttle_spend(wire->lane, INWARD, (size_t)outcome);
		return (size_t)outcome;
	}
	wire->has_ended = outcome == 0 || errno != EAGAIN;
	wire->was_reset = outcome < 0 && errno != EAGAIN;
	wire->is_broken |= wire->was_reset;
	return 0;
}

static size_t count_sent(struct wire *wire, ssize_t outcome) {
	if (outcome > 0)
		throttle_spend(wire->lane, OUTWARD, (size_t)outcome);
	else
		wire->is_broken |= errno != EAGAIN;
	return outcome > 0 ? (size_t)outcome : 0;
}

static size_t receive(struct wire *wire, size_t most) {
	const size_t allowed = throttle_allow(wire->lane, INWARD, MIN(most, sizeof arrived));
	return allowed > 0 ? count_received(wire, recv(wire->fd, arrived, allowed, 0)) : 0;
}

static void send_or_queue(struct wire *wire, const uint8_t *bytes, size_t size) {
	const size_t allowed = wire_is_flushed(wire) ? throttle_allow(wire->lane, OUTWARD, size) : 0;
	const size_t sent =
		allowed > 0 ? count_sent(wire, send(wire->fd, bytes, allowed, MSG_NOSIGNAL)) : 0;
	/* A TLS peer can make the gateway answer without ever reading. */
	if (sent < size && (evbuffer_get_length(wire->unsent) > UNSENT_MAX ||
	                    evbuffer_add(wire->unsent, bytes + sent, size - sent) < 0))
		wire->is_broken = true;
}

static void send_records(struct wire *wire) {
	uint8_t records[2 * TLS_PIECE];
	for (size_t size; (size = tls_drain(wire->tls, records, sizeof records)) > 0;)
		if (!wire->is_broken)
			send_or_queue(wire, records, size);
}

static size_t decrypt(struct wire *wire, size_t most) {
	size_t size = 0;
	int count = 1;
	while (size < most && (count = tls_read(wire->tls, arrived + size, most - size)) > 0)
		size += (size_t)count;
	wire->has_ended |= count < 0;
	wire->was_reset |= count == TLS_FAILED;
	if (count == TLS_FAILED)
		wire->tls_failure = tls_failure(wire->tls);
	send_records(wire);
	return size;
}

bool wire_read(struct wire *wire, size_t most, struct reader *got) {
	*got = (struct reader){ arrived, 0 };
	if (wire->has_ended)
		return false;
	if (wire->tls && ((got->left = decrypt(wire, most)) > 0 || wire->has_ended))
		return true;
	const size_t size = receive(wire, wire->tls ? MIN(most, 4 * TLS_PIECE) : most);
	if (wire->tls)
		tls_feed(wire->tls, (struct reader){ arrived, size });
	else
		got->left = size;
	return size > 0 || wire->has_ended;
}

void wire_write(struct wire *wire, const void *bytes, size_t size) {
	struct reader rest = { bytes, size }, piece;
	while (!wire->is_broken && !wire->is_ending && rest.left > 0 &&
	       reader_take(&rest, wire->tls ? MIN(rest.left, TLS_PIECE) : rest.left, &piece)) {
		if (!wire->tls)
			send_or_queue(wire, piece.next, piece.left);
		else if (tls_write(wire->tls, piece.next, piece.left))
			send_records(wire);
		else
			wire->is_broken = true;
	}
}

size_t wire_splice(struct wire *from, struct wire *to, size_t most, const int pipe[2]) {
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
	/* Every connection shares the pipe, so another must never find these bytes there. */
	if (left > 0 && read(pipe[0], arrived, left) != (ssize_t)left)
		abort();
	wire_write(to, arrived, left);
	return size;
}

void wire_end(struct wire *wire) {
	if (wire->tls && !wire->is_ending && !wire->tls_failure) {
		openssl.SSL_shutdown(wire->tls);
		send_records(wire);
	}
	wire->is_ending = true;
}

bool wire_flush(struct wire *wire) {
	if (wire->fd < 0 || wire->is_broken || wire->is_shut)
		return false;
	if (wire_is_flushed(wire)) {
		wire->is_shut = wire->is_ending;
		if (wire->is_shut)
			shutdown(wire->fd, SHUT_WR);
		return wire->is_shut;
	}
	const size_t allowed = throttle_allow(wire->lane, OUTWARD, evbuffer_get_length(wire->unsent));
	return allowed > 0 &&
	       (count_sent(wire, evbuffer_write_atmost(wire->unsent, wire->fd, (ssize_t)allowed)) > 0 ||
	        wire->is_broken);
}

bool wire_is_flushed(const struct wire *wire) {
	return wire->fd < 0 || wire->is_broken || evbuffer_get_length(wire->unsent) == 0;
}
