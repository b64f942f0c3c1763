// SPDX-License-Identifier: GPL-2.0 OR MIT
/* How sessions come and go. */
#include <sodium.h>

#include "server.h"

#define MAX_SESSIONS 250000
#define FIRST_SLOTS 64
#define SILENCE_NS (60 * SECOND)
#define DIRECT_SILENCE_NS (2 * SECOND)

static bool resize(struct session_table *table, size_t slots)
{
	struct session_table larger = { calloc(slots, sizeof(*table->slots)), slots - 1,
					table->count };

	if (!larger.slots)
		return false;
	for (size_t i = 0; table->slots && i <= table->mask; i++)
		if (table->slots[i].session)
			*session_slot(&larger, table->slots[i].id) = table->slots[i];
	free(table->slots);
	*table = larger;
	return true;
}

bool sessions_start(relay_RelayServer *server)
{
	return resize(&server->table, FIRST_SLOTS);
}

static void session_free(struct server_session *session)
{
	if (session)
		sodium_memzero(session, sizeof(*session));
	free(session);
}

void sessions_free(relay_RelayServer *server)
{
	for (size_t i = 0; server->table.slots && i <= server->table.mask; i++)
		session_free(server->table.slots[i].session);
	free(server->table.slots);
}

/* The one that is there, or a new one. NULL if there is no room. */
static struct server_session *session_admit(relay_RelayServer *server, __u64 id)
{
	struct session_table *table = &server->table;
	struct server_session *session = session_find(server, id);

	if (session)
		return session;
	if (table->count == MAX_SESSIONS ||
	    (2 * table->count > table->mask && !resize(table, 2 * (table->mask + 1))))
		return NULL;
	session = calloc(1, sizeof(*session));
	if (!session)
		return NULL;
	session->direct.session_id = id;
	*session_slot(table, id) = (struct session_slot){ id, session };
	table->count++;
	server->stats.sessions_registered++;
	return session;
}

void relay_server_expire_session(relay_RelayServer *server, uint64_t session_id)
{
	struct session_table *table;
	size_t hole;

	if (!session_find(server, session_id))
		return;
	table = &server->table;
	hole = session_slot(table, session_id) - table->slots;
	session_free(table->slots[hole].session);
	table->count--;
	server->stats.sessions_expired++;
	/* Those after it move up, unless that would put them before their home. */
	for (size_t next = (hole + 1) & table->mask; table->slots[next].session;
	     next = (next + 1) & table->mask) {
		size_t home = session_home(table, table->slots[next].id);

		if (((next - home) & table->mask) >= ((next - hole) & table->mask)) {
			table->slots[hole] = table->slots[next];
			hole = next;
		}
	}
	table->slots[hole] = (struct session_slot){};
}

int relay_server_add_session(relay_RelayServer *server, uint64_t session_id,
			     const uint8_t *direct_key)
{
	struct server_session *session = server ? session_admit(server, session_id) : NULL;

	if (!session)
		return server ? RELAY_ERROR_FULL : RELAY_ERROR;
	if (direct_key) {
		session->direct.valid = true;
		memcpy(session->direct.key, direct_key, XRELAY_KEY_SIZE);
	}
	return 0;
}

static int add_ticket(relay_RelayServer *server, const struct game_ticket *ticket)
{
	struct end *end = &server->end;
	struct server_session *session;
	int err;

	if (ticket_has_expired(end, ticket->expires_at))
		return RELAY_ERROR_SESSION;
	err = relay_server_add_session(server, ticket->session_id,
				       ticket->flags & GAME_RELAYS_ONLY ? NULL :
									  ticket->direct_key);
	if (err)
		return err;
	session = session_find(server, ticket->session_id);
	session->ticket_expiry = ticket->expires_at;
	memcpy(session->token_key, ticket->token_key, XRELAY_KEY_SIZE);
	server_offer_ticket(server, ticket);
	return 0;
}

int relay_server_add_ticket(relay_RelayServer *server, const char *text, uint64_t *session_id)
{
	struct game_ticket ticket = {};
	int err = server ? ticket_read(&ticket, text, GAME_SERVER) : RELAY_ERROR;

	err = err ?: add_ticket(server, &ticket);
	if (!err && session_id)
		*session_id = ticket.session_id;
	sodium_memzero(&ticket, sizeof(ticket));
	return err;
}

void session_take_route(struct server_session *session, const struct way *way)
{
	if (session->current.valid)
		session->previous = session->current;
	session->current = *way;
	session->wishes &= ~DIRECT_ROUTE_UNUSED;
}

int relay_server_register_session(relay_RelayServer *server, uint64_t session_id, uint8_t version,
				  const uint8_t session_key[RELAY_KEY_BYTES],
				  const char *relay_address)
{
	struct way way = { .version = version, .valid = true, .session_id = session_id };
	struct server_session *session;

	if (!server || !session_key || !endpoint_from_text(&way.peer, relay_address))
		return RELAY_ERROR;
	session = session_admit(server, session_id);
	if (!session)
		return RELAY_ERROR_FULL;
	memcpy(way.key, session_key, XRELAY_KEY_SIZE);
	/* The same again must not push the route before it out. */
	if (session->current.version == version &&
	    !memcmp(session->current.key, way.key, sizeof(way.key)))
		session->current.valid = false;
	session_take_route(session, &way);
	session->heard_ns = 0;
	return 0;
}

static void expire_way(struct way *way, bool silent, __u64 clock_offset_ns, __u64 now_ns)
{
	if (way->valid &&
	    (silent || (way->expiry && has_expired(way->expiry, clock_offset_ns, now_ns))))
		sodium_memzero(way, sizeof(*way));
}

/* False if it is over. A ticket's holder may come late, or come back. */
static bool session_age(const struct end *end, struct server_session *session)
{
	__u64 offset_ns = end->updated_ns ? end->clock_offset_ns : session->clock_offset_ns;
	bool silent;

	session->heard_ns = session->heard_ns ?: end->now_ns;
	silent = end->now_ns - session->heard_ns > SILENCE_NS;
	expire_way(&session->current, silent, offset_ns, end->now_ns);
	expire_way(&session->previous, silent, offset_ns, end->now_ns);
	expire_way(&session->pending, silent, offset_ns, end->now_ns);
	session->direct_alive &= end->now_ns - session->direct_heard_ns < DIRECT_SILENCE_NS;
	if (end->now_ns - session->direct_heard_ns > SILENCE_NS)
		session->direct.peer = (struct endpoint){};
	return session->ticket_expiry ? !ticket_has_expired(end, session->ticket_expiry) : !silent;
}

void sessions_sweep(relay_RelayServer *server)
{
	struct session_table *table = &server->table;
	__u64 slot_ns = SECOND / (table->mask + 1);

	if (server->end.now_ns - server->swept_ns > SECOND)
		server->swept_ns = server->end.now_ns - SECOND;
	for (; server->end.now_ns - server->swept_ns >= slot_ns; server->swept_ns += slot_ns) {
		const struct session_slot *slot =
			&table->slots[server->sweep_cursor++ & table->mask];

		while (slot->session && !session_age(&server->end, slot->session))
			relay_server_expire_session(server, slot->id);
	}
}
