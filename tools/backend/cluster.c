// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The election has relay-xdp's keys and values. See Documentation/control.rst. */
#include <sodium.h>

#include "cluster.h"
#include "games/games.h"
#include "redis.h"

#define ELECTION_PERIOD 3 /* seconds */
#define ELECTION_KEY "relay_backend-instance-1-%lld"
#define INSTANCES_KEY "relay-backends-%lld"
#define COSTS_KEY "relay_backend-instance-data-1-%s-cost_matrix"
#define UUID_SIZE 37

struct candidate {
	char uuid[UUID_SIZE];
	unsigned long long start_ns;
};

/* Each kind goes through a stream, so that an instance that starts or returns catches up. */
static struct stream {
	const char *key;
	void (*take)(const __u8 *data, size_t size);
	long entries;
	long seconds;
	char read_up_to[48];
	__u64 trimmed_at;
} streams[SHARED_KINDS] = {
	[SHARED_RELAY_UPDATE] = { "xrelay-1-relay-updates", relay_update_shared,
				  2L * FLEET_MAX_RELAYS, 10, "0", 0 },
	[SHARED_SERVER_REPORT] = { "xrelay-1-server-reports", server_report_shared, 200000,
				   SERVER_REPORT_SECONDS, "0", 0 },
	[SHARED_SLICE] = { "xrelay-1-slices", history_shared, 0, 0, "0", 0 },
};

static void rejoin(void);
static void read_streams(void);

/* A read that waits for news takes up its connection. */
static struct redis commands = { .opened = rejoin }, news = { .opened = read_streams };
static struct candidate self, leader, front_runner;
static struct bytes leader_costs;
static bool voted;

bool cluster_is_connected(void)
{
	return commands.context && voted;
}

bool cluster_delay_is_over(void)
{
	return uptime() > (__u64)settings.initial_delay;
}

bool cluster_is_ready(void)
{
	return cluster_delay_is_over() &&
	       (voted || !commands.context || uptime() > ELECTION_PERIOD);
}

bool cluster_is_leader(void)
{
	return cluster_is_ready() && (!cluster_is_connected() || !strcmp(leader.uuid, self.uuid));
}

static void count_votes(const redisReply *reply)
{
	for (size_t i = 1; i < reply->elements; i += 2) {
		struct candidate other;

		if (sscanf(reply->element[i]->str, "%36[^|]|%llu", other.uuid, &other.start_ns) !=
		    2)
			continue;
		if (other.start_ns < front_runner.start_ns ||
		    (other.start_ns == front_runner.start_ns &&
		     strcmp(other.uuid, front_runner.uuid) < 0))
			front_runner = other;
	}
}

static void open_vote(const redisReply *reply)
{
	front_runner = self;
	count_votes(reply);
}

static void close_vote(const redisReply *reply)
{
	count_votes(reply);
	if (!voted || strcmp(leader.uuid, front_runner.uuid) != 0)
		warnx("%s leads", strcmp(front_runner.uuid, self.uuid) != 0 ? "another instance" :
									      "this instance");
	leader = front_runner;
	voted = true;
}

static void announce(void)
{
	long long now = time(NULL), period = now / ELECTION_PERIOD;

	redis_ask(&commands, NULL, "HSET " ELECTION_KEY " %s %s|%llu|%lld", period, self.uuid,
		  self.uuid, self.start_ns, now);
	redis_ask(&commands, NULL, "EXPIRE " ELECTION_KEY " %d", period, 4 * ELECTION_PERIOD);
	redis_ask(&commands, NULL, "HSET " INSTANCES_KEY " %s 1", now / 60,
		  settings.announced_address);
	redis_ask(&commands, NULL, "EXPIRE " INSTANCES_KEY " 180", now / 60);
	redis_ask(&commands, open_vote, "HGETALL " ELECTION_KEY, period - 1);
	redis_ask(&commands, close_vote, "HGETALL " ELECTION_KEY, period);
}

static void rejoin(void)
{
	voted = false;
	announce();
}

static void take_costs(const redisReply *reply)
{
	free(cluster_leader_costs().data);
	if (reply->type == REDIS_REPLY_STRING)
		leader_costs = (struct bytes){ memcpy(allocated(malloc(reply->len + 1)), reply->str,
						      reply->len),
					       reply->len };
}

void cluster_exchange_costs(struct bytes own)
{
	if (!cluster_is_connected())
		return;
	if (!strcmp(leader.uuid, self.uuid))
		redis_ask(&commands, NULL, "SET " COSTS_KEY " %b PX %ld", self.uuid, own.data,
			  own.size, 2 * settings.matrix_period_ms + 2000);
	else
		redis_ask(&commands, take_costs, "GET " COSTS_KEY, leader.uuid);
}

struct bytes cluster_leader_costs(void)
{
	struct bytes costs = leader_costs;

	leader_costs = (struct bytes){};
	return costs;
}

void cluster_share(enum shared_kind kind, const void *data, size_t size)
{
	struct stream *stream = &streams[kind];

	if (!commands.context)
		return;
	redis_ask(&commands, NULL, "XADD %s MAXLEN ~ %ld * %s %b", stream->key, stream->entries,
		  self.uuid, data, size);
	if (stream->trimmed_at == uptime())
		return;
	stream->trimmed_at = uptime();
	redis_ask(&commands, NULL, "EXPIRE %s %ld", stream->key, stream->seconds + 1);
	redis_ask(&commands, NULL, "XTRIM %s MINID %llu", stream->key,
		  wall_clock_ms() - stream->seconds * 1000);
}

/* An entry is its id, and one field: the writer's UUID, with the data as its value. */
static void take_entries(struct stream *stream, const redisReply *entries)
{
	for (size_t i = 0; i < entries->elements; i++) {
		redisReply **entry = entries->element[i]->element, **field = entry[1]->element;

		snprintf(stream->read_up_to, sizeof(stream->read_up_to), "%s", entry[0]->str);
		if (strcmp(field[0]->str, self.uuid) != 0)
			stream->take((const __u8 *)field[1]->str, field[1]->len);
	}
}

static void take_news(const redisReply *reply)
{
	for (size_t i = 0; i < reply->elements; i++)
		for (struct stream *stream = streams; stream < streams + SHARED_KINDS; stream++)
			if (!strcmp(reply->element[i]->element[0]->str, stream->key))
				take_entries(stream, reply->element[i]->element[1]);
	read_streams();
}

static void read_streams(void)
{
	redis_ask(&news, take_news, "XREAD COUNT 250 BLOCK 1000 STREAMS %s %s %s %s %s %s",
		  streams[0].key, streams[1].key, streams[2].key, streams[0].read_up_to,
		  streams[1].read_up_to, streams[2].read_up_to);
}

static void tick(void)
{
	announce();
	redis_tick(&commands);
	redis_tick(&news);
}

void cluster_start(void)
{
	__u16 random[8];

	if (!settings.redis)
		return;
	randombytes_buf(random, sizeof(random));
	snprintf(self.uuid, sizeof(self.uuid), "%04x%04x-%04x-4%03x-8%03x-%04x%04x%04x", random[0],
		 random[1], random[2], random[3] & 0xfff, random[4] & 0xfff, random[5], random[6],
		 random[7]);
	self.start_ns = wall_clock_ns();
	streams[SHARED_SLICE].entries = settings.history_slices;
	streams[SHARED_SLICE].seconds = settings.history_seconds;
	redis_start();
	tick();
	loop_every(XRELAY_NSEC_PER_SEC, tick);
}
