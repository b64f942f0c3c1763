// SPDX-License-Identifier: GPL-2.0 OR MIT
/* When a server reports to the backend, and with which ticket. */
#include <sodium.h>

#include "server.h"

#define SLICE_NS (GAME_SLICE_SECONDS * SECOND)

/* Any of its tickets will do, so it keeps the one that lasts longest. */
void server_offer_ticket(relay_RelayServer *server, const struct game_ticket *ticket)
{
	if (ticket->expires_at > server->next_ticket.expires_at)
		server->next_ticket = *ticket;
}

/* The backend must learn at once of a relay that has come or gone, or clients are sent astray. */
static __u64 pause_after_update(const struct end *end)
{
	bool any_alive = false;

	for (size_t i = 0; i < end->relay_count; i++) {
		bool alive = probe_is_alive(&end->relays[i].probe, end->now_ns);

		if (alive != end->relays[i].reported_alive)
			return 0;
		any_alive |= alive;
	}
	return any_alive ? SLICE_NS : SECOND;
}

/* The answer needs the key of the ticket that its report was made with. */
static bool awaits_answer(const struct end *end)
{
	return end->unanswered && !report_is_due(end, 0) &&
	       !ticket_has_expired(end, end->ticket.expires_at);
}

int relay_server_write_report(relay_RelayServer *server, uint8_t *buffer, int capacity)
{
	if (!server || !buffer || capacity < RELAY_MAX_REPORT)
		return RELAY_ERROR;
	if (server->next_ticket.expires_at > server->end.ticket.expires_at &&
	    !awaits_answer(&server->end)) {
		server->end.ticket = server->next_ticket;
		server->end.has_ticket = true;
	}
	if (!report_is_due(&server->end, 0) ||
	    !report_is_due(&server->end, pause_after_update(&server->end)))
		return 0;
	return report_write(&server->end, &(struct game_report){ .flags = GAME_WANTS_RELAYS },
			    buffer);
}

int relay_server_read_update(relay_RelayServer *server, const uint8_t *data, int count)
{
	struct opened_update update;
	int err = server ? update_read(&server->end, &update, data, count) : RELAY_ERROR;

	sodium_memzero(&update, sizeof(update));
	return err;
}
