// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Keys and implementations change on one CPU while the other uses them. Only for a guest. */
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>

#include "harness.h"
#include "module_client.h"

#define KEY_ID 77
/* Both sides go on until each has had its rounds. */
#define ROUNDS 200
#define BURST 20

RELAY_FIXTURE(key_races, 10, true)

struct changer {
	struct module_client client;
	const __u8 *key;
	void (*change)(struct changer *changer, int round);
	atomic_int rounds;
	atomic_bool stop;
};

static void ask(struct changer *changer, __u8 command, const __u8 *key)
{
	const struct module_request request = { command, .key_id = KEY_ID, .key = key };

	if (module_call(&changer->client, request))
		errx(1, "command %d: %s", command, changer->client.error);
}

static void write_setting(const char *path, int value)
{
	FILE *file = fopen(path, "w");

	if (!file || fprintf(file, "%d", value) < 0 || fclose(file))
		err(1, "%s", path);
}

/* Ends after an even number of changes. */
static void *keep_changing(void *argument)
{
	struct changer *changer = argument;

	for (int round = 0; !changer->stop || round % 2; changer->rounds = ++round) {
		changer->change(changer, round);
		if (round % 25)
			continue;
		write_setting("/sys/kernel/xrelay/force_fallback", round % 2);
		write_setting("/sys/kernel/xrelay/selftest", 1);
	}
	write_setting("/sys/kernel/xrelay/force_fallback", 0);
	return NULL;
}

/* The same frame each time, which leaves more of the time to the kfunc. */
static void send_burst(struct relay *r)
{
	struct route_packet packet = make_request(r, ROUTE_CONTINUE_REQUEST);

	relay_prepare(r, &r->client, &packet);
	for (int i = 0; i < BURST; i++)
		frame_run(r->program, &r->in, NULL, NULL);
}

struct losses {
	int requests, others;
};

static struct losses race(struct relay *r, void (*change)(struct changer *changer, int round))
{
	struct changer changer = { .key = r->config.secret_key, .change = change };
	struct losses lost = {};
	__u64 sequence = 0;
	pthread_t thread;

	if (module_open(&changer.client))
		errx(1, "cannot reach the module");
	ask(&changer, XRELAY_CMD_KEY_ADD, changer.key);
	r->config.key_id = KEY_ID;
	relay_apply(r);
	if (pthread_create(&thread, NULL, keep_changing, &changer))
		abort();
	do {
		send_burst(r);
		lost.requests += relay_request(r, ROUTE_CONTINUE_REQUEST) != XDP_TX;
		lost.others += relay_forward(r, ROUTE_CLIENT_TO_SERVER, ++sequence, 0) != XDP_TX;
		lost.others += relay_ping(r, ROUTE_CLIENT_PING, &r->client) != XDP_TX;
	} while (sequence < ROUNDS || changer.rounds < ROUNDS);
	changer.stop = true;
	pthread_join(thread, NULL);
	printf("# %d of %llu requests were refused during %d changes\n", lost.requests, sequence,
	       changer.rounds);
	lost.others += relay_request(r, ROUTE_CONTINUE_REQUEST) != XDP_TX;
	ask(&changer, XRELAY_CMD_KEY_DEL, NULL);
	module_close(&changer.client);
	return lost;
}

static void replace(struct changer *changer, int round)
{
	ask(changer, XRELAY_CMD_KEY_REPLACE, changer->key);
}

RELAY_TEST(key_races, a_key_replaced_by_itself_never_fails)
{
	const struct losses lost = race(&self->relay, replace);

	EXPECT_EQ(0, lost.requests);
	EXPECT_EQ(0, lost.others);
}

static void delete_or_add(struct changer *changer, int round)
{
	if (round % 2)
		ask(changer, XRELAY_CMD_KEY_ADD, changer->key);
	else
		ask(changer, XRELAY_CMD_KEY_DEL, NULL);
}

RELAY_TEST(key_races, a_deleted_key_stops_only_requests)
{
	EXPECT_EQ(0, race(&self->relay, delete_or_add).others);
}

TEST_HARNESS_MAIN
