// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <math.h>
#include <sodium.h>

#include "fatal.h"
#include "optimizer/optimizer.h"
#include "roster.h"

const char *relay_status_name(enum relay_status status)
{
	static const char *const names[] = { "offline", "shutting down", "online" };

	return names[status];
}

void position_on_sphere(float position[3], float latitude, float longitude)
{
	const float radians = (float)M_PI / 180;

	position[0] = cosf(latitude * radians) * cosf(longitude * radians);
	position[1] = cosf(latitude * radians) * sinf(longitude * radians);
	position[2] = sinf(latitude * radians);
}

static __u16 network_number(const struct fleet *fleet, const struct fleet_relay *relay)
{
	size_t first = 0;

	if (!*relay->network || !relay->internal_address.address)
		return 0;
	while (strcmp(fleet->relays[first].network, relay->network) != 0)
		first++;
	return first + 1;
}

/* A relay with a new key starts afresh: the old one may have been stolen. */
static int predecessor(const struct roster *old, const struct fleet_relay *relay)
{
	int index = old ? roster_find(old, relay->id) : NO_RELAY;

	if (index == NO_RELAY ||
	    memcmp(old->fleet->relays[index].public_key, relay->public_key, XRELAY_KEY_SIZE) != 0)
		return NO_RELAY;
	return index;
}

static void inherit_links(struct roster *roster, struct roster *old, const int *before)
{
	size_t count = roster->fleet->count;

	for (size_t from = 0; from < count; from++) {
		for (size_t to = 0; to < count && before[from] != NO_RELAY; to++) {
			size_t was = before[from] * old->fleet->count + before[to];

			if (before[to] == NO_RELAY)
				continue;
			roster->links[from * count + to] = old->links[was];
			if (!roster->histories)
				continue;
			roster->histories[from * count + to] = old->histories[was];
			old->histories[was] = NULL;
		}
	}
}

static void roster_free(struct roster *roster)
{
	size_t count = roster->fleet->count;

	for (size_t i = 0; roster->histories && i < count * count; i++)
		free(roster->histories[i]);
	free(roster->histories);
	free(roster->links);
	free(roster->members);
	free(roster->presences);
	free(roster->fleet);
	free(roster);
}

struct roster *roster_new(struct fleet *fleet, const __u8 *backend_private_key, bool histories,
			  struct roster *old)
{
	struct roster *roster = allocated(calloc(1, sizeof(*roster)));
	size_t room = fleet->count + 1;
	int before[FLEET_MAX_RELAYS] = {};

	roster->fleet = fleet;
	fleet_index_fill(&roster->index, fleet);
	roster->presences = allocated(calloc(room, sizeof(*roster->presences)));
	roster->members = allocated(calloc(room, sizeof(*roster->members)));
	roster->links = allocated(calloc(room * room, sizeof(*roster->links)));
	if (histories)
		roster->histories = allocated(calloc(room * room, sizeof(struct link_history *)));
	for (size_t i = 0; i < fleet->count; i++) {
		const struct fleet_relay *relay = &fleet->relays[i];
		struct member *member = &roster->members[i];

		before[i] = predecessor(old, relay);
		if (before[i] == NO_RELAY) {
			member->has_secret = fleet_secret_at_backend(&member->secret,
								     backend_private_key,
								     relay->public_key);
		} else {
			*member = old->members[before[i]];
			roster->presences[i] = old->presences[before[i]];
		}
		roster->presences[i].network = network_number(fleet, relay);
		position_on_sphere(roster->presences[i].position, relay->latitude,
				   relay->longitude);
	}
	if (old) {
		inherit_links(roster, old, before);
		roster_free(old);
	}
	return roster;
}

/* Returns the highest round trip of those kept, and their mean jitter and loss. */
static struct control_link history_add(struct link_history *history, struct control_link sample)
{
	struct control_link *place = &history->samples[history->count % LINK_HISTORY];
	size_t kept = history->count < LINK_HISTORY ? history->count + 1 : LINK_HISTORY;
	bool highest_leaves = place->rtt == history->highest_rtt;

	history->jitter_sum += sample.jitter - place->jitter;
	history->loss_sum += sample.loss - place->loss;
	history->count++;
	*place = sample;
	if (highest_leaves || sample.rtt > history->highest_rtt) {
		bool search = sample.rtt < history->highest_rtt;

		history->highest_rtt = sample.rtt;
		for (size_t i = 0; search && i < kept; i++)
			if (history->samples[i].rtt > history->highest_rtt)
				history->highest_rtt = history->samples[i].rtt;
	}
	/* A link that is dead now is dead, whatever its past. */
	return (struct control_link){ history->highest_rtt, (history->jitter_sum + kept - 1) / kept,
				      sample.loss == CONTROL_ALL_LOST ?
					      CONTROL_ALL_LOST :
					      (history->loss_sum + kept - 1) / kept };
}

static void record_link(struct roster *roster, size_t place, struct control_link sample, __u64 now)
{
	if (roster->histories) {
		struct link_history **history = &roster->histories[place];

		/* One that was dead until now starts a new life. */
		if (*history && (roster->links[place].figures.loss == CONTROL_ALL_LOST ||
				 roster->links[place].time + ROSTER_PATIENCE < now))
			memset(*history, 0, sizeof(**history));
		*history = *history ?: allocated(calloc(1, sizeof(**history)));
		sample = history_add(*history, sample);
	}
	roster->links[place] = (struct link){ sample, now };
}

void roster_record(struct roster *roster, size_t relay, const struct control_update *update,
		   __u64 now)
{
	struct member *member = &roster->members[relay];

	roster->presences[relay].heard_at = now;
	roster->presences[relay].draining = update->load.flags & CONTROL_SHUTTING_DOWN;
	member->start_time = update->start_time;
	member->load = update->load;
	memcpy(member->counters, update->counters, sizeof(member->counters));
	memcpy(member->version, update->version, sizeof(member->version));
	/* It goes into CSV, JSON and pages. */
	for (char *letter = member->version; *letter; letter++)
		if (*letter < ' ' || *letter > '~' || *letter == ',' || *letter == '"')
			*letter = '_';
	for (size_t i = 0; i < update->sample_count; i++) {
		int peer = roster_find(roster, update->samples[i].relay_id);

		if (peer != NO_RELAY)
			record_link(roster, relay * roster->fleet->count + peer,
				    update->samples[i].link, now);
	}
}

/* The highest loss that is within the limit, so that the pairs need no division. */
static int highest_loss(float percent)
{
	int loss = percent / 100 * CONTROL_ALL_LOST + 1;

	while (loss >= CONTROL_ALL_LOST ||
	       link_loss_percent((struct control_link){ .loss = loss }) > percent)
		loss--;
	return loss;
}

void roster_costs(const struct roster *roster, struct link_limits limits, __u64 now, __u8 *costs)
{
	size_t count = roster->fleet->count;
	__u8 *one_way = allocated(malloc(count * count + 1));
	int loss_limit = highest_loss(limits.loss_percent);

	for (size_t from = 0; from < count; from++) {
		const struct link *row = &roster->links[from * count];
		bool online = roster_status(roster, from, now) == RELAY_ONLINE;
		__u32 heard_at = roster->presences[from].heard_at;

		for (size_t to = 0; to < count; to++) {
			bool usable = online & (row[to].time != 0) &
				      (row[to].time + ROSTER_PATIENCE >= heard_at) &
				      (row[to].figures.jitter <= limits.jitter) &
				      (row[to].figures.loss <= loss_limit);

			one_way[from * count + to] = usable ? row[to].figures.rtt : COST_NONE;
		}
	}
	for (size_t i = 1; i < count; i++) {
		for (size_t j = 0; j < i; j++) {
			__u8 there = one_way[i * count + j], back = one_way[j * count + i];

			*costs++ = (there > back ? there : back) ?: COST_NONE;
		}
	}
	free(one_way);
}

/* Quoted only if it must be, and never taken for a formula by a spreadsheet. */
static void write_cell(FILE *stream, const char *text)
{
	const char *quote = strpbrk(text, ",\"") ? "\"" : "";

	fprintf(stream, "%s%s", quote, *text && strchr("=+-@", *text) ? "'" : "");
	for (; *text; text++)
		fprintf(stream, *text == '"' ? "\"%c" : "%c", *text);
	fputs(quote, stream);
}

void roster_write_csv(const struct roster *roster, __u64 now, FILE *stream)
{
	fputs("name,address,id,status,sessions,version\n", stream);
	for (size_t i = 0; i < roster->fleet->count; i++) {
		const struct fleet_relay *relay = &roster->fleet->relays[i];
		enum relay_status status = roster_status(roster, i, now);

		write_cell(stream, relay->name);
		fprintf(stream, ",%s,%016llx,%s,%u,", ENDPOINT_TEXT(relay->address), relay->id,
			relay_status_name(status),
			status == RELAY_ONLINE ? roster->members[i].load.sessions : 0);
		write_cell(stream, status == RELAY_ONLINE ? roster->members[i].version : "");
		fputc('\n', stream);
	}
}
