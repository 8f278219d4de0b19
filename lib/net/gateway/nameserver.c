#include "net/gateway/nameserver.h"

#include <event2/event.h>
#include <string.h>

#include "base/text/text.h"
#include "net/dns.h"
#include "net/gateway/tcp_query.h"

enum { STREAMS_MAX = 32, SERVICE_LABEL_MAX = 16 };

struct client {
	struct gateway *gateway;
	int fd;
	bool is_stream;
	union socket_address peer;
	socklen_t peer_size;
	struct buffer input;
	size_t used; /* by the query that is being answered */
	struct dns_question question;
};

static void drop_client(struct client *client) {
	if (client->is_stream) {
		client->gateway->dns_streams--;
		close(client->fd);
	}
	buffer_free(&client->input);
	free(client);
}

static void read_stream(int fd, short what, void *context);

/* With a query at hand, it only yields to other events. */
static void await_query(struct client *client) {
	const bool has_one = dns_find_message(&client->input, &(struct reader){ 0 });
	const struct timeval patience = { .tv_sec = has_one ? 0 : 10 };
	if (event_base_once(client->gateway->events, has_one ? -1 : client->fd,
	                    has_one ? EV_TIMEOUT : EV_READ, read_stream, client, &patience) < 0)
		drop_client(client);
}

static void reply(struct client *client, const struct buffer *message) {
	auto_buffer struct buffer framed = { 0 };
	if (!client->is_stream) {
		sendto(client->fd, message->data, message->size, 0, &client->peer.any, client->peer_size);
		drop_client(client);
		return;
	}
	dns_frame(message, &framed);
	memmove(client->input.data, client->input.data + client->used,
	        client->input.size - client->used);
	buffer_cut(&client->input, client->input.size - client->used);
	if (send(client->fd, framed.data, framed.size, MSG_NOSIGNAL) == (ssize_t)framed.size)
		await_query(client);
	else
		drop_client(client);
}

static void relay(void *context, struct reader answer) {
	struct client *client = context;
	auto_buffer struct buffer message = { 0 };
	dns_relay(&client->question, answer, client->is_stream ? UINT16_MAX : NS_PACKETSZ, &message);
	reply(client, &message);
}

/* The host of a name such as _ldap._tcp.HOST. */
static const char *skip_service(const char *name) {
	for (int labels = 0; labels < 2 && *name == '_'; labels++) {
		const size_t length = strspn(name, TEXT_ALNUM "_-");
		if (length > SERVICE_LABEL_MAX || name[length] != '.')
			break;
		name += length + 1;
	}
	return name;
}

static void answer(struct client *client) {
	struct gateway *gateway = client->gateway;
	const struct dns_question *question = &client->question;
	const bool is_fetched = question->type == ns_t_srv || question->type == ns_t_txt;
	const char *host = is_fetched ? skip_service(question->name) : question->name;
	char text[HOST_NAME_SIZE];
	const bool is_granted = host_normalize(host, strlen(host), text) &&
	                        network_knows_name(&gateway->spec->network, text);
	const struct name *name = is_granted ? names_enter(&gateway->names, text, gateway_now()) : NULL;
	auto_buffer struct buffer message = { 0 };
	if (name && is_fetched && !name->is_pinned) {
		/* A name can carry data, so none goes out that the log has no room for. */
		if (names_may_ask(&gateway->names, gateway_now()) &&
		    egress_log_allow_lookup(gateway->egress, question->name))
			tcp_query_start(&gateway->names, question->name, (uint16_t)question->type, relay,
			                client);
		else
			relay(client, (struct reader){ 0 });
		return;
	}
	const struct address stand_in = name ? names_stand_in(name) : (struct address){ 0 };
	const struct verdict verdict =
		is_granted ? names_full() : (struct verdict){ REASON_NOT_GRANTED, "" };
	if (!name)
		egress_log_refuse_lookup(gateway->egress, question->name, question->type, &verdict);
	dns_answer(question, name ? &stand_in : NULL, &message);
	reply(client, &message);
}

static void read_stream(int fd, short what, void *context) {
	struct client *client = context;
	struct reader query;
	const bool is_open = fd < 0 || ((what & EV_READ) && dns_receive(fd, &client->input));
	const bool is_whole = dns_find_message(&client->input, &query);
	if (!is_open || (is_whole && !dns_read(query, &client->question))) {
		drop_client(client);
	} else if (is_whole) {
		client->used = NS_INT16SZ + query.left;
		answer(client);
	} else {
		await_query(client);
	}
}

static struct client *new_client(struct gateway *gateway, int fd, bool is_stream) {
	struct client *client = xrealloc(NULL, 1, sizeof *client);
	*client = (struct client){ gateway, fd, is_stream, .peer_size = sizeof client->peer };
	return client;
}

void nameserver_serve_stream(struct gateway *gateway, int fd) {
	struct client *client = new_client(gateway, fd, true);
	if (++gateway->dns_streams > STREAMS_MAX)
		drop_client(client);
	else
		await_query(client);
}

bool nameserver_serve_datagram(struct gateway *gateway, int fd) {
	struct client *client = new_client(gateway, fd, false);
	buffer_reserve(&client->input, NS_PACKETSZ);
	const ssize_t size =
		recvfrom(fd, client->input.data, NS_PACKETSZ, 0, &client->peer.any, &client->peer_size);
	if (size >= 0 && dns_read((struct reader){ (const uint8_t *)client->input.data, (size_t)size },
	                          &client->question))
		answer(client);
	else
		drop_client(client);
	return size >= 0;
}
