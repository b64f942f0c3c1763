// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Tickets, reports and updates. */
#include "end.h"
#include "route_seal.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
/* Time for a connection and a TLS handshake from far away. It doubles with each try. */
#define RETRY_NS SECOND
#define SLOWEST_RETRY_NS (4 * SECOND)
#define SHORTEST_PAUSE_NS (200 * MS)
/* New ping tokens are asked for while the old have two slices and a half to go. */
#define TOKEN_MARGIN_NS (25 * SECOND)
/* Nobody sends this many packets in a millisecond. */
#define SEQUENCES_PER_MS 65536

_Static_assert(sizeof(struct game_request_head) + GAME_MAX_CLAIMS +
			       ROUTE_SEALED_SIZE(sizeof(struct game_report)) <=
		       RELAY_MAX_REPORT,
	       "the header is out of date");
_Static_assert(ROUTE_SEALED_SIZE(GAME_MAX_UPDATE) <= RELAY_MAX_UPDATE, "the header is out of date");

int ticket_read(struct game_ticket *ticket, const char *text, enum game_end end)
{
	size_t size;

	if (!text)
		return RELAY_ERROR;
	/* It may have come by way of a file, a mail or a chat. */
	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		text += strlen(BYTE_ORDER_MARK);
	memset(ticket, 0, sizeof(*ticket));
	if (sodium_base642bin((__u8 *)ticket, sizeof(*ticket), text, strlen(text), " \t\r\n\"",
			      &size, NULL, sodium_base64_VARIANT_URLSAFE_NO_PADDING) ||
	    ticket->version != GAME_WIRE_VERSION ||
	    size != offsetof(struct game_ticket, claims) + ticket->claims_size)
		return RELAY_ERROR_TICKET;
	return ticket->end == end ? 0 : RELAY_ERROR_WRONG_END;
}

bool ticket_has_expired(const struct end *end, __u32 expires_at)
{
	return end->updated_ns && has_expired(expires_at - 1, end->clock_offset_ns, end->now_ns);
}

bool report_is_due(const struct end *end, __u64 after_ns)
{
	__u64 retry_ns = end->unanswered < 3 ? RETRY_NS << end->unanswered >> 1 : SLOWEST_RETRY_NS;

	if (!end->has_ticket || ticket_has_expired(end, end->ticket.expires_at))
		return false;
	if (end->unanswered)
		return end->now_ns - end->reported_ns >= retry_ns;
	return end->now_ns - end->updated_ns >= after_ns &&
	       end->now_ns - end->reported_ns >= SHORTEST_PAUSE_NS;
}

/* Before the backend's clock is known, one that no recording of an earlier life answers. */
static __u64 next_report_sequence(const struct end *end)
{
	__u64 clock_ms = (end->now_ns + end->clock_offset_ns) / MS;

	if (!end->report_sequence)
		return 1 + (__u64)randombytes_random() * 256;
	return end->updated_ns && clock_ms > end->report_sequence ? clock_ms :
								    end->report_sequence + 1;
}

int report_write(struct end *end, struct game_report *report, __u8 *buffer)
{
	const struct game_request_head head = { GAME_WIRE_VERSION, end->ticket.claims_size };
	__u8 *sealed = buffer + sizeof(head) + head.claims_size;

	end->report_sequence = next_report_sequence(end);
	if (!end->unanswered++)
		end->answered_sequence = end->report_sequence - 1;
	end->reported_ns = end->now_ns;
	report->message = GAME_REPORT;
	report->sequence = end->report_sequence;
	report->notes = end->notes;
	if (!end->relay_count ||
	    has_expired(end->ping_expiry, end->clock_offset_ns, end->now_ns + TOKEN_MARGIN_NS))
		report->flags |= GAME_WANTS_RELAYS;
	for (size_t i = 0; i < end->relay_count; i++) {
		struct relay_probe *relay = &end->relays[i];
		struct game_path path = probe_sparse_path(&relay->probe, end->now_ns);

		relay->reported_alive = probe_is_alive(&relay->probe, end->now_ns);
		/* One that has not had its chance is neither good nor dead. */
		if (path.loss < GAME_ALL_LOST ||
		    probe_overdue(&relay->probe, end->now_ns) >= PROBE_DEAD_AFTER)
			report->relays[report->relay_count++] =
				(struct game_measurement){ relay->target.relay_id, path };
	}
	memcpy(buffer, &head, sizeof(head));
	memcpy(buffer + sizeof(head), end->ticket.claims, head.claims_size);
	route_seal(sealed, report, sizeof(*report), end->ticket.message_key);
	return sealed + ROUTE_SEALED_SIZE(sizeof(*report)) - buffer;
}

static bool update_open(struct end *end, struct opened_update *update, const __u8 *data, int count)
{
	const struct game_update *head = &update->head;
	size_t size = (size_t)count - ROUTE_SEALED_SIZE(0), relays_size;

	if (count < (int)ROUTE_SEALED_SIZE(sizeof(*head)) || size > GAME_MAX_UPDATE ||
	    !route_open(update, size, data, end->ticket.message_key))
		return false;
	relays_size = head->relay_count * sizeof(struct game_ping_target);
	if (head->message != GAME_UPDATE || sizeof(*head) + relays_size > size ||
	    head->relay_count >
		    (end->ticket.end == GAME_SERVER ? GAME_SERVER_RELAYS : GAME_CLIENT_RELAYS))
		return false;
	update->tokens = update->rest + relays_size;
	update->tokens_size = size - sizeof(*head) - relays_size;
	return head->sequence > end->answered_sequence && head->sequence <= end->report_sequence;
}

int update_read(struct end *end, struct opened_update *update, const __u8 *data, int count)
{
	const struct game_update *head = &update->head;

	if (!data || !end->has_ticket)
		return RELAY_ERROR;
	if (!update_open(end, update, data, count))
		return RELAY_ERROR_UPDATE;
	/* The open reports all bore the same notes, so the answers to the others would clash. */
	end->answered_sequence = end->report_sequence;
	end->unanswered = 0;
	if (!end->updated_ns)
		end->lowest_sequence = head->timestamp_ms * SEQUENCES_PER_MS;
	end->updated_ns = end->now_ns;
	end->clock_offset_ns = head->timestamp_ms * MS - end->now_ns;
	end->notes = head->notes;
	end_set_magic(end, head->magics[0], head->outside_address);
	if (head->relay_count)
		relays_set(end, (const void *)update->rest, head->relay_count, head->ping_expiry);
	return 0;
}
