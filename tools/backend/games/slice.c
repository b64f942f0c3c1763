// SPDX-License-Identifier: GPL-2.0 OR MIT
/* POST /api/v1/update: an end's report, and the update that answers it. */
#include "daemon/rate_limit.h"
#include "games.h"
#include "route_packet.h"

#define TICKET_SLOTS (1 << 20)
#define REPORT_SIZE ROUTE_SEALED_SIZE(sizeof(struct game_report))

static struct rate_limit reports_per_ticket = { .per_second = 10, .burst = 30 };

/* Stale reports have a budget of their own, so that a recording cannot use up its author's. */
static bool within_rate(struct slice *slice)
{
	static struct {
		__u64 ticket;
		__u64 sequence;
	} latest[TICKET_SLOTS];
	__u64 ticket = keyed_hash(slice->keys.message, XRELAY_KEY_SIZE);
	size_t slot = ticket % TICKET_SLOTS;

	slice->stale = latest[slot].ticket == ticket &&
		       slice->report.sequence <= latest[slot].sequence;
	if (slice->stale)
		return rate_limit_take(&reports_per_ticket, ~ticket);
	latest[slot].ticket = ticket;
	latest[slot].sequence = slice->report.sequence;
	return rate_limit_take(&reports_per_ticket, ticket);
}

static void open_notes(struct slice *slice)
{
	const struct claims *claims = &slice->claims;

	if (claims->end == GAME_CLIENT &&
	    notes_open(&slice->notes, &slice->report.notes, claims->session_id))
		return;
	/* A client that starts again must not meet the routes of its former life at the relays. */
	slice->notes = (struct notes){ .session_id = claims->session_id,
				       .version = randombytes_random() };
}

/* 0, or the status of a refusal. */
static int read_request(struct http_call *call, struct slice *slice)
{
	const struct game_request_head *head = (const void *)call->body;
	const __u8 *claims = call->body + sizeof(*head);

	if (call->size < sizeof(*head) || head->version != GAME_WIRE_VERSION ||
	    call->size != sizeof(*head) + head->claims_size + REPORT_SIZE)
		return http_fail(
			call, HTTP_BADREQUEST,
			"this is no report of version 1: send what libxrelay wrote, unchanged");
	if (!ticket_open(&slice->claims, &slice->keys, claims, head->claims_size) ||
	    !route_open(&slice->report, sizeof(slice->report), claims + head->claims_size,
			slice->keys.message))
		return http_fail(
			call, HTTP_FORBIDDEN,
			"the ticket is not this fleet's, or the report is not the ticket's");
	if (slice->now_ms / 1000 >= slice->claims.expires_at)
		return http_fail(call, HTTP_GONE, "the ticket has expired: get a new session");
	if (slice->report.message != GAME_REPORT ||
	    slice->report.relay_count >
		    (slice->claims.end == GAME_SERVER ? GAME_SERVER_RELAYS : GAME_CLIENT_RELAYS))
		return http_fail(call, HTTP_BADREQUEST,
				 "a report lists at most 16 relays, and a server's 8");
	if (!within_rate(slice))
		return http_fail(call, HTTP_TOO_MANY, "a ticket may report ten times a second");
	slice->outside = slice->claims.end == GAME_SERVER ?
				 (struct endpoint){ slice->claims.server_address,
						    slice->claims.server_port } :
				 (struct endpoint){ slice->claims.client_address ?:
							    ip_unmapped(&call->client),
						    0 };
	if (!slice->outside.address)
		return http_fail(
			call, HTTP_BADREQUEST,
			"routes are IPv4: ask over IPv4, or have the matchmaker give client_address");
	return 0;
}

static __u8 *write_ping_targets(__u8 *next, struct game_update *update, const struct slice *slice)
{
	enum route_type type = slice->claims.end == GAME_SERVER ? ROUTE_SERVER_PING :
								  ROUTE_CLIENT_PING;
	__u16 relays[GAME_CLIENT_RELAYS];

	update->relay_count = choose_candidates(slice, relays);
	for (size_t i = 0; i < update->relay_count; i++) {
		const struct fleet_relay *relay = &roster->fleet->relays[relays[i]];
		struct route_ping_claim claim = route_ping_claim(type, update->ping_expiry,
								 slice->outside, relay->address);
		struct game_ping_target target = { .relay_id = relay->id,
						   .address = relay->address.address,
						   .port = relay->address.port };

		route_ping_token(target.token, settings.ping_key, &claim);
		next = mempcpy(next, &target, sizeof(target));
	}
	return next;
}

/* Node 0 is the client, and the one after the last relay the server. */
struct path {
	size_t relay_count;
	int relays[ROUTE_MAX_RELAYS + 2];
};

static bool is_relay(const struct path *path, size_t node)
{
	return node >= 1 && node <= path->relay_count;
}

/* Returns whether the two reach each other over a private network. */
static bool neighbour(struct endpoint *address, const struct slice *slice, const struct path *path,
		      size_t node, size_t other)
{
	if (is_relay(path, node) && is_relay(path, other)) {
		*address = roster_address(roster, path->relays[node], path->relays[other]);
		return roster_share_network(roster, path->relays[node], path->relays[other]);
	}
	if (is_relay(path, other))
		*address = roster->fleet->relays[path->relays[other]].address;
	else if (other == 0)
		*address = slice->outside;
	else if (other == path->relay_count + 1)
		*address = (struct endpoint){ slice->claims.server_address,
					      slice->claims.server_port };
	else
		*address = (struct endpoint){};
	return false;
}

static void seal_token(__u8 *sealed, const struct slice *slice, const struct path *path,
		       size_t node, const struct route_ticket *ticket, const __u8 *key)
{
	const struct route_continue_token renewal = { ticket->expire_timestamp, ticket->session_id,
						      ticket->session_version };
	struct endpoint prev, next;
	bool prev_internal = neighbour(&prev, slice, path, node, node - 1);
	bool next_internal = neighbour(&next, slice, path, node, node + 1);
	struct route_token token = route_token_for(ticket, prev, next);

	token.prev_internal = prev_internal;
	token.next_internal = next_internal;
	if (slice->kind == GAME_ROUTE)
		route_seal_after_nonce(sealed, &token, sizeof(token), key);
	else
		route_seal_after_nonce(sealed, &renewal, sizeof(renewal), key);
}

static __u8 *write_tokens(__u8 *next, struct game_update *update, const struct slice *slice)
{
	struct route_ticket ticket = { .session_id = slice->claims.session_id,
				       .session_version = slice->notes.version,
				       .expire_timestamp = slice->notes.tokens_expire_at,
				       .kbps_up = slice->claims.kbps_up,
				       .kbps_down = slice->claims.kbps_down };
	const struct ticket_keys server_keys = ticket_server_keys(&slice->claims);
	struct path path = { .relay_count = slice->notes.route.count };
	struct {
		__u8 session_key[XRELAY_KEY_SIZE];
		__u8 nonces[GAME_MAX_TOKENS][XRELAY_NONCE_SIZE];
	} random;

	randombytes_buf(&random, sizeof(random));
	memcpy(ticket.session_key, random.session_key, XRELAY_KEY_SIZE);
	store64(random.nonces[path.relay_count + 1], ticket.session_id);
	for (size_t i = 0; i < path.relay_count; i++)
		path.relays[i + 1] = roster_find(roster, slice->notes.route.ids[i]);
	update->token_count = path.relay_count + 2;
	for (size_t node = 0; node < update->token_count; node++) {
		const __u8 *key = node ? server_keys.token : slice->keys.token;
		int relay = path.relays[node];

		if (is_relay(&path, node))
			key = roster->members[relay]
				      .secret.token_keys[roster->fleet->relays[relay].token_key];
		memcpy(next, random.nonces[node], XRELAY_NONCE_SIZE);
		seal_token(next, slice, &path, node, &ticket, key);
		next += game_token_size(slice->kind);
	}
	return next;
}

static void name_route(char name[GAME_ROUTE_NAME], const struct relay_list *route)
{
	char whole[ROUTE_MAX_RELAYS * (FLEET_MAX_NAME + sizeof(" > "))] = "", *end = whole;

	for (size_t i = 0; i < route->count; i++)
		end = stpcpy(stpcpy(end, i ? " > " : ""),
			     roster->fleet->relays[roster_find(roster, route->ids[i])].name);
	memcpy(name, whole, GAME_ROUTE_NAME - 1);
}

static size_t write_update(__u8 *plain, const struct slice *slice, bool with_relays)
{
	struct game_update update = { .message = GAME_UPDATE,
				      .sequence = slice->report.sequence,
				      .timestamp_ms = slice->now_ms,
				      .ping_expiry = slice->now_ms / 1000 + PING_TOKEN_SECONDS,
				      .outside_address = slice->outside.address,
				      .outside_port = slice->outside.port,
				      .kind = slice->kind };
	__u8 *next = plain + sizeof(update);

	memcpy(update.token_key, slice->keys.token, XRELAY_KEY_SIZE);
	magics_now(update.magics);
	name_route(update.route_name, &slice->notes.route);
	if (slice->claims.end == GAME_CLIENT)
		notes_seal(&update.notes, &slice->notes);
	if (with_relays)
		next = write_ping_targets(next, &update, slice);
	if (slice->kind != GAME_DIRECT)
		next = write_tokens(next, &update, slice);
	memcpy(plain, &update, sizeof(update));
	return next - plain;
}

static int update(struct http_call *call)
{
	__u8 plain[GAME_MAX_UPDATE], sealed[ROUTE_SEALED_SIZE(GAME_MAX_UPDATE)];
	struct slice slice = { .now_ms = wall_clock_ms() };
	int refusal = read_request(call, &slice);
	bool with_relays;
	size_t size;

	tally.game_updates_refused += refusal != 0;
	if (refusal)
		return refusal;
	open_notes(&slice);
	/* Ping tokens name an address, so a client that has moved needs new ones. */
	with_relays = slice.report.flags & GAME_WANTS_RELAYS ||
		      (slice.claims.end == GAME_CLIENT &&
		       slice.notes.client_address != slice.outside.address);
	if (slice.claims.end == GAME_CLIENT)
		decide(&slice);
	if (!slice.stale && slice.claims.end == GAME_CLIENT)
		history_record(&slice);
	if (!slice.stale && slice.claims.end == GAME_SERVER)
		server_report_take(&slice, ip_unmapped(&call->client));
	tally.game_updates++;
	tally.game_updates_without_route += slice.reason == REASON_NO_ROUTE ||
					    slice.reason == REASON_NO_SERVER_REPORT;
	size = write_update(plain, &slice, with_relays);
	route_seal(sealed, plain, size, slice.keys.message);
	call->type = HTTP_BINARY;
	evbuffer_add(call->output, sealed, ROUTE_SEALED_SIZE(size));
	return HTTP_OK;
}

const struct http_route slice_routes[] = { { EVHTTP_REQ_POST, HTTP_ANYONE, GAME_UPDATE_PATH,
					     update },
					   {} };
