/* How the gateway's names and minted secrets age. The tests pass the time in, and play the secret
 * helper. The resolver has no name server, only a hosts file. */
#include <criterion/criterion.h>
#include <event2/event.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/text/text.h"
#include "config/network.h"
#include "net/gateway/names.h"
#include "net/gateway/secrets/scrub.h"
#include "net/gateway/secrets/secret_helper.h"
#include "net/gateway/secrets/vault.h"

#define MINUTE (60 * SECOND)

static struct network network;
static struct names names;
static struct vault vault;
static int helper;
static int64_t now;
static unsigned mints;
static bool is_failing;
static struct secrets_sent sent;

static void ignore(int fd, short what, void *context) {
	(void)fd, (void)what, (void)context;
}

static void set_up(void) {
	static struct network_options options;
	struct error err;
	int ends[2];
	clearenv();
	strlist_add(&options.hosts, "*.test");
	strlist_add(&options.pins, "pinned.test=10.1.1.1");
	strlist_add(&options.commands, "TOKEN@*.test=unused");
	cr_assert_eq(network_prepare(&network, &options, &err), 0, "%s", err.message);
	cr_assert_eq(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends), 0);
	helper = ends[0];
	vault_open(&vault, &network, ends[1]);
	struct event_base *events = event_base_new();
	names.network = &network;
	names.resolver = evdns_base_new(events, 0);
	names.on_answer = evuser_new(events, ignore, NULL);
}

TestSuite(names, .init = set_up);
TestSuite(vault, .init = set_up);

static void publish(const char *address) {
	auto_close int file = memfd_create("hosts", 0);
	auto_free char *path = xasprintf("/proc/self/fd/%d", file);
	dprintf(file, "%s a.test pinned.test\n", address);
	evdns_base_clear_host_addresses(names.resolver);
	cr_assert_eq(evdns_base_load_hosts(names.resolver, path), 0);
}

static bool resolves_to(const char *text, const char *address) {
	struct name *name = names_enter(&names, text, now);
	names_resolve(name, now);
	return name->count == 1 && text_equal(address_format(&name->addresses[0]).text, address);
}

static struct name *enter_numbered(int number) {
	auto_free char *text = xasprintf("n%d.test", number);
	return names_enter(&names, text, now);
}

Test(names, are_resolved_again_when_old_unless_pinned) {
	publish("203.0.113.1");
	cr_assert(resolves_to("a.test", "203.0.113.1") && resolves_to("pinned.test", "10.1.1.1"));
	publish("203.0.113.2");
	now = 29 * SECOND;
	cr_assert(resolves_to("a.test", "203.0.113.1"));
	for (int i = 0; i < 3000; i++) {
		now += 30 * SECOND;
		cr_assert(resolves_to("a.test", "203.0.113.2") && resolves_to("pinned.test", "10.1.1.1"));
	}
}

Test(names, a_flood_of_look_ups_is_slowed_but_not_for_good) {
	publish("203.0.113.1");
	struct name *name = names_enter(&names, "a.test", now);
	for (int i = 0; i < 2000; i++) {
		cr_assert(resolves_to("a.test", "203.0.113.1"));
		name->count = 0; /* As after a failed look-up. */
	}
	cr_assert_not(resolves_to("a.test", "203.0.113.1"));
	cr_assert_eq(name->failure.reason, REASON_TOO_MANY);
	now += 50 * MILLISECOND;
	cr_assert(resolves_to("a.test", "203.0.113.1"));
}

Test(names, only_an_unused_one_makes_way_and_its_address_leads_nowhere) {
	struct address stand_ins[NAMES_MAX];
	for (int i = 0; i < NAMES_MAX; i++, now++)
		stand_ins[i] = names_stand_in(enter_numbered(i));
	now = 59 * SECOND;
	cr_assert_null(enter_numbered(NAMES_MAX));
	names.known[0]->holders = 1;
	names.known[1]->is_resolving = true;
	cr_assert(names_by_stand_in(&names, &stand_ins[2], now));
	now = 61 * SECOND;
	cr_assert(enter_numbered(NAMES_MAX));
	for (int i = 0; i < NAMES_MAX; i++)
		cr_assert_eq(names_by_stand_in(&names, &stand_ins[i], now) == NULL, i == 3, "%d", i);
}

Test(names, stand_in_addresses_never_run_out) {
	for (int i = 0; i < NAMES_MAX; i++)
		enter_numbered(i)->holders = i < NAMES_MAX - 1;
	for (int i = 0; i < 200; i++) {
		now += MINUTE;
		const struct name *name = enter_numbered(NAMES_MAX + i);
		const struct address stand_in = names_stand_in(name);
		cr_assert_eq(names_by_stand_in(&names, &stand_in, now), name);
	}
}

static struct destination host_numbered(int number) {
	struct destination place = { .port = 443 };
	snprintf(place.name, sizeof place.name, "n%d.test", number);
	return place;
}

/* The number of the value that a request to that host carries, or minus the reason for none. */
static long request(int host) {
	const struct destination place = host_numbered(host);
	struct head head = { 0 };
	struct secret_request order;
	struct verdict failure;
	head_set(&head, "Authorization", network.secrets[0].stand_in);
	vault_fetch(&vault, &place, &head, now);
	if (read(helper, &order, sizeof order) > 0) {
		struct secret_reply reply = { .ticket = order.ticket, .has_value = !is_failing };
		snprintf(reply.text, sizeof reply.text, "%u-token", 10000 + ++mints);
		cr_assert_eq(vault_substitute(&vault, &place, &head, &sent, &failure),
		             SUBSTITUTION_PENDING);
		cr_assert_eq(write(helper, &reply, sizeof reply), sizeof reply);
		vault_handle_helper(&vault, now);
	}
	const long value = vault_substitute(&vault, &place, &head, &sent, &failure) == SUBSTITUTION_DONE
	                       ? strtol(head_get(&head, "Authorization"), NULL, 10) - 10000
	                       : -(long)failure.reason;
	head_free(&head);
	return value;
}

static void reject(int host, struct secrets_sent which) {
	const struct destination place = host_numbered(host);
	vault_reject(&vault, &place, which);
}

static bool is_scrubbed(unsigned value) {
	auto_free char *text = xasprintf("%u-token", 10000 + value);
	scrub_whole(&vault.forms, text, strlen(text));
	return *text == '*';
}

Test(vault, renews_an_old_value_for_days_in_bounded_memory) {
	for (long i = 1; i <= 1000; i++) {
		cr_assert_eq(request(0), i);
		now += 9 * MINUTE;
		cr_assert_eq(request(0), i);
		now += MINUTE;
	}
	cr_assert(is_scrubbed(1000) && is_scrubbed(1000 - 512) && !is_scrubbed(1000 - 513));
	cr_assert_eq(vault.forms.count, 4 * 513UL);
}

Test(vault, a_value_that_is_printed_again_stays_scrubbed_while_in_use) {
	cr_assert_eq(request(0), 1);
	mints = 0;
	for (long i = 1; i <= 600; i++, now += 10 * MINUTE)
		cr_assert_eq(request(1), i);
	cr_assert(is_scrubbed(1) && !is_scrubbed(2));
}

Test(vault, a_401_renews_only_the_value_that_it_answers_and_at_a_limited_rate) {
	cr_assert_eq(request(0), 1);
	const struct secrets_sent first = sent;
	reject(0, first);
	cr_assert_eq(request(0), 2);
	reject(0, first);
	cr_assert_eq(request(0), 2);
	reject(0, sent);
	cr_assert_eq(request(0), 3);
	reject(0, sent);
	cr_assert_eq(request(0), 3);
	now += 30 * SECOND;
	cr_assert_eq(request(0), 4);
}

Test(vault, tries_a_failed_command_again_later) {
	is_failing = true;
	for (int i = 0; i < 10; i++)
		cr_assert_eq(request(0), -REASON_SECRET_COMMAND);
	is_failing = false;
	cr_assert_eq(request(0), -REASON_SECRET_COMMAND);
	now += 30 * SECOND;
	cr_assert_eq(request(0), 4);
}

Test(vault, an_old_host_makes_way_for_a_new_one) {
	int host = 0;
	while (request(host) > 0)
		host++;
	cr_assert(host >= 64 && request(host) == -REASON_TOO_MANY);
	for (int i = 0; i < 300; i++) {
		now += 10 * MINUTE;
		cr_assert_gt(request(host + i), 0);
	}
	cr_assert(vault.count == (size_t)host && is_scrubbed(1));
}

Test(vault, a_flood_of_mints_leaves_a_value_scrubbed_for_an_hour) {
	for (; now <= 60 * MINUTE; now += 10 * SECOND) {
		for (int host = 0; host < 64; host++) {
			request(host);
			reject(host, sent);
		}
	}
	cr_assert(mints == 128 + 360 && is_scrubbed(1), "%u", mints);
}
