// SPDX-License-Identifier: GPL-2.0 OR MIT
/* session: list, show and revoke. */
#include <arpa/inet.h>

#include "ctl.h"
#include "map_walk.h"
#include "session_store.h"

#define ENDPOINT_SIZE sizeof("255.255.255.255:65535")

typedef void visitor_t(__u64 key, const struct route_session *session, void *data);

static const char *hop_text(char *text, const struct route_session *session,
			    enum route_direction to)
{
	const __u8 *bytes = (const __u8 *)&session->addresses[to];

	sprintf(text, "%u.%u.%u.%u:%u", bytes[0], bytes[1], bytes[2], bytes[3],
		ntohs(session->ports[to]));
	return text;
}

static const char *condition(const struct route_session *session, __u64 now)
{
	if (session->revoked)
		return "revoked";
	return session->expire_timestamp < now ? "expired" : "live";
}

struct listing {
	__u64 now;
	bool begun;
};

/* Straight to the output: a million JSON objects would take seconds and gigabytes. */
static void list_one(const void *key, const void *value, void *data)
{
	const struct route_session *session = value;
	char prev[ENDPOINT_SIZE], next[ENDPOINT_SIZE];
	struct listing *listing = data;

	if (options.json && listing->begun)
		putchar(',');
	listing->begun = true;
	printf(options.json ?
		       "\n{\"id\":\"0x%016llx\",\"version\":%u,\"prev\":\"%s\",\"next\":\"%s\",\"expires_in\":%lld,\"state\":\"%s\"}" :
		       "0x%016llx  %-7u  %-21s  %-21s  %-10lld  %s\n",
	       session->session_id, session->session_version, hop_text(prev, session, TO_PREV),
	       hop_text(next, session, TO_NEXT),
	       (long long)(session->expire_timestamp - listing->now),
	       condition(session, listing->now));
}

static int session_list(char **arguments)
{
	struct listing listing = { .now = relay_now() };

	setvbuf(stdout, NULL, _IOFBF, 1 << 16);
	fputs(options.json ?
		      "[" :
		      "id                  version  prev                   next                   expires_in  state\n",
	      stdout);
	must(map_walk_all(
		     MAP_WALK(relay()->sessions, __u64, struct route_session, list_one, &listing)),
	     "session_map");
	fputs(options.json ? "]\n" : "", stdout);
	return 0;
}

struct selection {
	__u8 version;
};

static const struct field selection_fields[] = { FIELD(struct selection, version, NUMBER,
						       "all versions if absent"),
						 {} };

/* Visits each version of the session that @arguments name, and lists what @visit adds. */
static int visit_selected(char **arguments, visitor_t *visit)
{
	bool one = field_given(arguments + 1, "version");
	json_t *visited = json_array();
	struct selection selection = {};
	__u64 id;

	operand_parse("id", FIELD_ID, &id, sizeof(id), arguments[0]);
	fields_parse(selection_fields, &selection, arguments + 1);
	for (int version = selection.version; version <= (one ? selection.version : UINT8_MAX);
	     version++) {
		__u64 key = session_map_key(id, version);
		struct route_session session;

		if (!session_read(relay(), key, &session))
			visit(key, &session, visited);
	}
	if (!json_array_size(visited))
		fail(EXIT_NOT_FOUND, "no session %s: 'xrelayctl session list' shows them",
		     arguments[0]);
	if (options.json)
		return print(visited);
	for (size_t i = 0; i < json_array_size(visited); i++)
		render(stdout, json_array_get(visited, i));
	return 0;
}

static json_t *show_way(const struct route_session *session, enum route_direction to)
{
	char hop[ENDPOINT_SIZE];

	return json_pack("{ss sb sI sI sI so}", "to", hop_text(hop, session, to), "internal",
			 session->internal >> to & 1, "kbps", (json_int_t)session->ways[to].kbps,
			 "packets", (json_int_t)session->ways[to].packets, "drops",
			 (json_int_t)session->drops[to], "highest_sequence",
			 json_sprintf("%llu", session->ways[to].window.highest));
}

static void show_one(__u64 key, const struct route_session *session, void *list)
{
	__u64 now = relay_now();

	json_array_append_new(list,
			      json_pack("{so si ss sI sb so so}", "id",
					json_sprintf("0x%016llx", session->session_id), "version",
					session->session_version, "state", condition(session, now),
					"expires_in", (json_int_t)(session->expire_timestamp - now),
					"first_hop", session->first_hop, "up",
					show_way(session, TO_NEXT), "down",
					show_way(session, TO_PREV)));
}

static void revoke_one(__u64 key, const struct route_session *session, void *list)
{
	struct route_session tombstone = *session;

	if (!session_bury(relay(), key, &tombstone))
		show_one(key, &tombstone, list);
}

static int session_show(char **arguments)
{
	return visit_selected(arguments, show_one);
}

static int session_revoke(char **arguments)
{
	return visit_selected(arguments, revoke_one);
}

const struct command session_commands[] = {
	{ "session list", "", "every session, a line each", NULL, session_list },
	{ "session show", "ID", "one, with its packets and drops", selection_fields, session_show },
	{ "session revoke", "ID", "end one; its tokens cannot bring it back", selection_fields,
	  session_revoke },
	{}
};
