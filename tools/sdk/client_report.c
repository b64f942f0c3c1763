// SPDX-License-Identifier: GPL-2.0 OR MIT
/* When a client reports to the backend, and what it makes of the answer. */
#include <sodium.h>

#include "client.h"

#define SLICE_NS (GAME_SLICE_SECONDS * SECOND)
#define NEVER (~0ULL)
/* For a request to be answered. It doubles with each failure in a row. */
#define REQUEST_PATIENCE_NS SECOND
#define MOST_DOUBLINGS 2

/* After the first updates, which come before much has been measured at either end. */
static const __u64 early_pauses_ns[] = { 0, 500 * MS, 2 * SECOND };

static bool latest_route_has_failed(const relay_RelayClient *client)
{
	const struct client_session *session = &client->session;
	const struct request *request = &session->request;
	unsigned int doublings = session->failures < MOST_DOUBLINGS ? session->failures :
								      MOST_DOUBLINGS;

	if (request->type == ROUTE_REQUEST)
		return client->end.now_ns - request->started_ns >= REQUEST_PATIENCE_NS << doublings;
	if (request->type && client->end.now_ns - request->started_ns >= REQUEST_PATIENCE_NS
										 << MOST_DOUBLINGS)
		return true;
	return session->should_have_route && (!session->current.valid || session->failed);
}

static __u64 pause_after_update(const relay_RelayClient *client)
{
	const struct client_session *session = &client->session;

	if (latest_route_has_failed(client))
		return 0;
	/* The answer could be to continue what is not yet set up. */
	if (session->request.type)
		return NEVER;
	if (!session->current.valid && !session->direct_alive && session->updates > 1)
		return session->updates < 30 ? 500 * MS : SECOND;
	if (session->updates < sizeof(early_pauses_ns) / sizeof(*early_pauses_ns))
		return early_pauses_ns[session->updates];
	return SLICE_NS;
}

int relay_client_write_report(relay_RelayClient *client, uint8_t *buffer, int capacity)
{
	struct client_session *session;
	struct game_report report;

	if (!client || !buffer || capacity < RELAY_MAX_REPORT)
		return RELAY_ERROR;
	if (!report_is_due(&client->end, pause_after_update(client)))
		return 0;
	session = &client->session;
	report = (struct game_report){
		.flags = latest_route_has_failed(client) ? GAME_ROUTE_FAILED | GAME_WANTS_RELAYS :
							   0,
		.direct = probe_path(&session->direct_probe, client->end.now_ns),
		.route = probe_path(&session->route_probe, client->end.now_ns),
	};
	/* Those that it has may all have gone. */
	if (!session->current.valid && !session->direct_alive)
		report.flags |= GAME_WANTS_RELAYS;
	return report_write(&client->end, &report, buffer);
}

int relay_client_read_update(relay_RelayClient *client, const uint8_t *data, int count)
{
	struct opened_update update;
	int err = client ? update_read(&client->end, &update, data, count) : RELAY_ERROR;
	struct client_session *session;

	if (err)
		return err;
	session = &client->session;
	session->updates++;
	session->failures += session->request.type == ROUTE_REQUEST;
	memcpy(session->token_key, update.head.token_key, XRELAY_KEY_SIZE);
	client_ping(client);
	if (update.head.kind <= GAME_CONTINUE)
		err = client_apply(client, update.head.kind, update.head.token_count, update.tokens,
				   update.tokens_size);
	memcpy(session->request.name, update.head.route_name, GAME_ROUTE_NAME);
	sodium_memzero(&update, sizeof(update));
	return err;
}
