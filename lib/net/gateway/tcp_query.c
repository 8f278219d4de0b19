#include "net/gateway/tcp_query.h"

#include <event2/event.h>

#include "net/dns.h"

enum { QUERIES_MAX = 32 };

struct query {
	struct names *names;
	struct buffer question, answer; /* each with its length first */
	int fd, next_server;
	tcp_query_done *done;
	void *context;
};

static void finish(struct query *query, struct reader answer) {
	query->names->tcp_queries--;
	query->done(query->context, answer);
	drop_fd(&query->fd);
	buffer_free(&query->question);
	buffer_free(&query->answer);
	free(query);
}

static bool await(struct query *query, short what, event_callback_fn then) {
	static const struct timeval patience = { .tv_sec = 3 };
	return event_base_once(event_get_base(query->names->on_answer), query->fd, what, then, query,
	                       &patience) == 0;
}

static void try_next_server(struct query *query);

static void receive(int fd, short what, void *context) {
	struct query *query = context;
	struct reader answer;
	if (!(what & EV_READ) || !dns_receive(fd, &query->answer))
		try_next_server(query);
	else if (dns_find_message(&query->answer, &answer))
		finish(query, answer);
	else if (!await(query, EV_READ, receive))
		finish(query, (struct reader){ 0 });
}

static void ask(int fd, short what, void *context) {
	struct query *query = context;
	if (!(what & EV_WRITE) ||
	    send(fd, query->question.data, query->question.size, MSG_NOSIGNAL) !=
	        (ssize_t)query->question.size ||
	    !await(query, EV_READ, receive))
		try_next_server(query);
}

static void try_next_server(struct query *query) {
	union socket_address server;
	const int size = evdns_base_get_nameserver_addr(query->names->resolver, query->next_server++,
	                                                &server.any, sizeof server);
	drop_fd(&query->fd);
	buffer_free(&query->answer);
	if (size < 0) {
		finish(query, (struct reader){ 0 });
		return;
	}
	query->fd = socket(server.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (query->fd < 0 ||
	    (connect(query->fd, &server.any, (socklen_t)size) < 0 && errno != EINPROGRESS) ||
	    !await(query, EV_WRITE, ask))
		try_next_server(query);
}

void tcp_query_start(struct names *names, const char *name, uint16_t type, tcp_query_done *done,
                     void *context) {
	auto_buffer struct buffer question = { 0 };
	struct query *query = xrealloc(NULL, 1, sizeof *query);
	*query = (struct query){ names, .fd = -1, .done = done, .context = context };
	if (++names->tcp_queries > QUERIES_MAX || !dns_ask(name, type, &question)) {
		finish(query, (struct reader){ 0 });
		return;
	}
	dns_frame(&question, &query->question);
	try_next_server(query);
}
