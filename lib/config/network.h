/* network.h: parses the options that grant network access. Runs in: the supervisor. */
#pragma once

#include "base/strlist.h"
#include "spec/network.h"

/* The options' values, as given. */
struct network_options {
	struct strlist hosts, requests, host_ports, pins, secrets, commands;
	const char *ca_file;
};

int network_prepare(struct network *network, const struct network_options *options,
                    struct error *err);
void network_free(struct network *network, struct network_options *options);
