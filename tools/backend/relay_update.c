// SPDX-License-Identifier: GPL-2.0 OR MIT
/* POST /relay_update */
#include <arpa/inet.h>

#include "backend.h"
#include "cluster.h"
#include "daemon/http_client.h"
#include "route_seal.h"

#define CLOCK_TOLERANCE 10 /* seconds */
/* What Network Next's relays expect of a test token. */
#define TEST_NEXT_PORT 10000
#define TEST_PREV_PORT 20000

struct arrival {
	struct endpoint sender;
	int relay;
	/* NULL for the plain form. */
	const __u8 *nonce;
	/* Of a refusal. */
	int status;
};

static __u64 nonce_digest(const __u8 *nonce)
{
	return load64(nonce) ^ load64(nonce + 8) * 3 ^ load64(nonce + 16) * 5;
}

static const char *check_fresh(struct arrival *arrival, __u64 sent_at)
{
	struct member *member = &roster->members[arrival->relay];
	__u64 now = time(NULL);

	if (sent_at > now + CLOCK_TOLERANCE || sent_at < now - CLOCK_TOLERANCE)
		return "its clock is over 10 s from the backend's: run NTP on both";
	/* Our clock has been set back. The relay must not have to wait until it has caught up. */
	if (member->latest_time > now + CLOCK_TOLERANCE)
		member->latest_time = 0;
	if (sent_at < member->latest_time)
		return "it is older than one that was taken";
	if (sent_at > member->latest_time)
		member->nonce_count = 0;
	member->latest_time = sent_at;
	if (!arrival->nonce)
		return NULL;
	for (size_t i = 0; i < member->nonce_count; i++)
		if (member->nonces[i] == nonce_digest(arrival->nonce))
			return "it was taken before";
	if (member->nonce_count == UPDATES_PER_SECOND) {
		arrival->status = HTTP_TOO_MANY;
		return "the relay has sent 64 in this second: one is enough";
	}
	member->nonces[member->nonce_count++] = nonce_digest(arrival->nonce);
	return NULL;
}

static const char *take_update(struct arrival *arrival, const __u8 *body, size_t size)
{
	static __u8 plain[HTTP_MAX_BODY];
	const char *fault = control_update_sender(&arrival->sender, body, size);
	struct control_update update;
	const struct member *member;
	size_t opened;

	if (fault)
		return fault;
	arrival->relay = roster_find(roster, endpoint_relay_id(arrival->sender));
	if (arrival->relay == NO_RELAY) {
		arrival->status = settings.plain_updates ? HTTP_NOTFOUND : HTTP_BADREQUEST;
		return "no relay has this address: add it to the relays file, and send SIGHUP";
	}
	member = &roster->members[arrival->relay];
	opened = member->has_secret ? control_update_open(plain, body, size, &member->secret) : 0;
	if (!opened && !settings.plain_updates)
		return "it does not open: check the relay's and the backend's public keys at both ends";
	arrival->nonce = opened ? control_update_nonce(body, size) : NULL;
	fault = control_update_read(&update, opened ? plain : body, opened ?: size) ?:
			check_fresh(arrival, update.current_time);
	if (!fault)
		roster_record(roster, arrival->relay, &update, uptime());
	return fault;
}

void relay_update_shared(const __u8 *body, size_t size)
{
	if (size <= HTTP_MAX_BODY)
		take_update(&(struct arrival){}, body, size);
}

/*
 * Relays that drain still carry sessions, and so must stay known. Just after a
 * start, so must those that the asker pings and we have yet to hear from.
 */
static size_t list_peers(struct control_peer *peers, size_t asker)
{
	const struct fleet *fleet = roster->fleet;
	__u64 now = uptime();
	size_t count = 0;

	for (size_t i = 0; i < fleet->count; i++) {
		bool awaited = now <= ROSTER_PATIENCE &&
			       roster->links[asker * fleet->count + i].time;

		if (i == asker || (roster_status(roster, i, now) == RELAY_OFFLINE && !awaited))
			continue;
		peers[count++] =
			(struct control_peer){ fleet->relays[i].id,
					       control_address(roster_address(roster, asker, i)),
					       roster_share_network(roster, asker, i) };
	}
	return count;
}

static size_t write_response(__u8 *body, const struct arrival *arrival)
{
	static struct control_peer peers[FLEET_MAX_RELAYS];
	const struct route_token test = { .next_port = htons(TEST_NEXT_PORT),
					  .prev_port = htons(TEST_PREV_PORT) };
	const struct fleet_relay *relay = &roster->fleet->relays[arrival->relay];
	const struct member *member = &roster->members[arrival->relay];
	struct control_response response = { .timestamp = time(NULL),
					     .peer_count = list_peers(peers, arrival->relay),
					     .peers = peers,
					     .public_address = relay->address,
					     .internal_address = relay->internal_address };
	size_t size;

	magics_now(response.magics);
	memcpy(response.relay_public_key, relay->public_key, XRELAY_KEY_SIZE);
	memcpy(response.backend_public_key, settings.public_key, XRELAY_KEY_SIZE);
	memcpy(response.ping_key, settings.ping_key, XRELAY_KEY_SIZE);
	if (member->has_secret)
		route_seal(response.test_token, &test, sizeof(test),
			   member->secret.token_keys[relay->token_key]);
	size = control_response_write(body, &response);
	return arrival->nonce ? control_response_sign(body, size, arrival->nonce, &member->secret) :
				size;
}

static int relay_update(struct http_call *call)
{
	static __u8 response[CONTROL_MAX_SIZE];
	struct arrival arrival = { .status = HTTP_BADREQUEST };
	const char *fault = take_update(&arrival, call->body, call->size);

	if (fault) {
		tally.relay_updates_refused++;
		warn_rarely("refused an update in the name of %s: %s",
			    ENDPOINT_TEXT(arrival.sender), fault);
		http_header(call, HTTP_REASON_HEADER, fault);
		return arrival.status;
	}
	tally.relay_updates++;
	cluster_share(SHARED_RELAY_UPDATE, call->body, call->size);
	call->type = HTTP_BINARY;
	evbuffer_add(call->output, response, write_response(response, &arrival));
	return HTTP_OK;
}

const struct http_route relay_update_routes[] = { { EVHTTP_REQ_POST, HTTP_ANYONE, CONTROL_PATH,
						    relay_update },
						  {} };
