#include "sandbox/usage/sockets.h"

#include <string.h>

#include "base/io/file.h"

/* The number after `word` on the line of sockstat that starts with `protocol`, or 0. */
static int64_t statistic(const struct buffer *sockstat, const char *protocol, const char *word) {
	const char *line = strstr(sockstat->data, protocol);
	const char *found = line ? strstr(line, word) : NULL;
	return found ? strtoll(found + strlen(word), NULL, 10) : 0;
}

/* After the heading, each line is: NUMBER: LOCAL:PORT REMOTE:PORT STATE SENDING:RECEIVING ... */
static int64_t sum_queues(const char *table) {
	enum { FIELDS_BEFORE = 4 };
	int64_t sum = 0;
	while ((table = strchr(table, '\n')) && *++table != '\0') {
		for (int field = 0; field < FIELDS_BEFORE; field++) {
			table += strspn(table, " ");
			table += strcspn(table, " \n");
		}
		char *end;
		sum += strtoll(table, &end, 16);
		sum += *end == ':' ? strtoll(end + 1, NULL, 16) : 0;
	}
	return sum;
}

/* A missing file is not an error: the kernel may lack IPv6, or init may have exited. */
static int load(int proc, const char *path, struct buffer *text, struct error *err) {
	if (file_load(proc, path, text) < 0 && errno != ENOENT && errno != ESRCH && errno != ENXIO)
		return error_host(err, "measure the program's sockets");
	return 0;
}

int sockets_measure(int proc, int64_t negligible, struct socket_memory *sum, struct error *err) {
	static const char *const tables[] = { "1/net/tcp", "1/net/tcp6", "1/net/udp", "1/net/udp6" };
	auto_buffer struct buffer four = { 0 }, six = { 0 }, table = { 0 };
	*sum = (struct socket_memory){ 0 };
	if (load(proc, "1/net/sockstat", &four, err) < 0)
		return -1;
	const int64_t all = statistic(&four, "sockets:", "used ");
	if (all == 0)
		return 0;
	if (load(proc, "1/net/sockstat6", &six, err) < 0)
		return -1;
	const int64_t ip = statistic(&four, "TCP:", "inuse ") + statistic(&four, "UDP:", "inuse ") +
	                   statistic(&six, "TCP6:", "inuse ") + statistic(&six, "UDP6:", "inuse ");
	sum->others = all - ip;
	const int64_t host_pages = statistic(&four, "TCP:", "mem ") + statistic(&four, "UDP:", "mem ");
	if (ip == 0 || host_pages * getpagesize() < negligible)
		return 0;
	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		if (load(proc, tables[i], &table, err) < 0)
			return -1;
		sum->queued += sum_queues(table.data);
	}
	return 0;
}
