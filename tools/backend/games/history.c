// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Labelled players' slices, in a ring whose records are chained by label. Only its hash is kept. */
#include <ctype.h>

#include "../cluster.h"
#include "games.h"

#define MAX_SHOWN 2000

/* Stored in Redis: fields are only ever added at the end. */
struct slice_record {
	__u64 label;
	__u64 session_id;
	__u64 time_ms;
	/* What the client had measured before this update. */
	struct game_path direct;
	struct game_path route;
	__u16 foreseen_ms;
	__u8 kind;
	__u8 reason;
	struct relay_list relays;
} __packed;
XRELAY_ASSERT_SIZE(struct slice_record, 89);

/* Records are numbered from 1, and a number whose place has been used again is gone. */
static struct {
	struct slice_record record;
	__u64 earlier;
} *ring;
static __u64 *chains, latest;

__u64 label_hash(const char *label)
{
	__u8 hash[16];

	derive(hash, sizeof(hash), DERIVED_LABEL, label, strlen(label));
	return load64(hash) ?: 1;
}

static void keep(const struct slice_record *record)
{
	size_t room = settings.history_slices;

	if (!ring) {
		ring = allocated(calloc(room, sizeof(*ring)));
		chains = allocated(calloc(room, sizeof(*chains)));
	}
	latest++;
	ring[latest % room].record = *record;
	ring[latest % room].earlier = chains[record->label % room];
	chains[record->label % room] = latest;
}

void history_record(const struct slice *slice)
{
	const struct slice_record record = { .label = slice->claims.label,
					     .session_id = slice->claims.session_id,
					     .time_ms = slice->now_ms,
					     .direct = slice->report.direct,
					     .route = slice->report.route,
					     .foreseen_ms = slice->foreseen_ms,
					     .kind = slice->kind,
					     .reason = slice->reason,
					     .relays = slice->notes.route };

	if (!record.label)
		return;
	keep(&record);
	cluster_share(SHARED_SLICE, &record, sizeof(record));
}

void history_shared(const __u8 *data, size_t size)
{
	const struct slice_record *record = (const void *)data;

	if (size >= sizeof(*record) && record->kind <= GAME_CONTINUE &&
	    record->relays.count <= ROUTE_MAX_RELAYS)
		keep(record);
}

static json_t *show_path(struct game_path path)
{
	if (path.loss >= GAME_ALL_LOST)
		return json_null();
	return json_pack("{sf sf sf}", "rtt_ms", path.rtt_us / 1000.0, "jitter_ms",
			 path.jitter_us / 1000.0, "loss_percent", path.loss / 100.0);
}

#define SLICE_REASON_NAME(name) #name,

static json_t *show_reason(__u8 reason)
{
	static const char *const names[] = { SLICE_REASONS(SLICE_REASON_NAME) };
	char *name = strdupa(reason < REASON_COUNT ? names[reason] : "unknown");

	for (char *letter = name; *letter; letter++)
		*letter = tolower(*letter);
	return json_string(name);
}

static json_t *show_record(const struct slice_record *record)
{
	static const char *const kinds[] = { "direct", "route", "continue" };
	json_t *names = json_array();

	for (size_t i = 0; i < record->relays.count; i++) {
		int relay = roster_find(roster, record->relays.ids[i]);

		json_array_append_new(names,
				      relay == NO_RELAY ?
					      json_sprintf("%016llx", record->relays.ids[i]) :
					      json_string(roster->fleet->relays[relay].name));
	}
	return json_pack("{sI so ss so so so so so}", "time_ms", (json_int_t)record->time_ms,
			 "session_id", json_sprintf("%016llx", record->session_id), "update",
			 kinds[record->kind], "reason", show_reason(record->reason), "route", names,
			 "foreseen_ms",
			 record->foreseen_ms ? json_integer(record->foreseen_ms) : json_null(),
			 "direct", show_path(record->direct), "relayed", show_path(record->route));
}

/* By time, and among equals as they came. */
static int compare_records(const void *a, const void *b)
{
	__u64 first = *(const __u64 *)a, second = *(const __u64 *)b;
	__u64 first_ms = ring[first % settings.history_slices].record.time_ms;
	__u64 second_ms = ring[second % settings.history_slices].record.time_ms;

	return (first_ms != second_ms ? first_ms > second_ms : first > second) ? 1 : -1;
}

static size_t find_records(__u64 label, __u64 *found)
{
	__u64 oldest_ms = wall_clock_ms() - settings.history_seconds * 1000;
	size_t room = settings.history_slices, count = 0;

	for (__u64 number = ring ? chains[label % room] : 0;
	     number && latest - number < room && count < MAX_SHOWN;
	     number = ring[number % room].earlier)
		if (ring[number % room].record.label == label &&
		    ring[number % room].record.time_ms >= oldest_ms)
			found[count++] = number;
	qsort(found, count, sizeof(*found), compare_records);
	return count;
}

static int history(struct http_call *call)
{
	char label[MAX_LABEL + 1] = "";
	__u64 found[MAX_SHOWN];
	json_t *slices;
	size_t count;

	if (!http_parameter(call, "label", label, sizeof(label)) || !*label)
		return http_fail(call, HTTP_BADREQUEST, "give a label of 1 to 128 bytes");
	count = find_records(label_hash(label), found);
	slices = json_array();
	for (size_t i = 0; i < count; i++)
		json_array_append_new(slices,
				      show_record(
					      &ring[found[i] % settings.history_slices].record));
	return http_json(call, HTTP_OK, json_pack("{so}", "slices", slices));
}

const struct http_route history_routes[] = { { EVHTTP_REQ_GET, HTTP_ADMIN, "/api/v1/history",
					       history },
					     {} };
