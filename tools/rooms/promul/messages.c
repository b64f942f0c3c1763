// SPDX-License-Identifier: GPL-2.0 OR MIT
/* From a message's author to its target. Fragments go on one by one, and are never joined. */
#include "connection.h"

/* What a joiner's unreliable messages, and those for it, may come to before it is seated. */
#define MAX_HELD 64
#define MAX_FRAGMENT_SETS 64
#define NOBODY (~0ULL)

/* For all members together. Past it, those that fall behind go sooner. */
#define ALL_QUEUES_LIMIT (512 << 20)
#define PRESSED_QUEUE_LIMIT (16 << 10)

static bool is_reliable(const __u8 *packet)
{
	return PROMUL_KIND(packet[0]) == PROMUL_CHANNELED &&
	       ((const struct promul_channeled *)packet)->channel != PROMUL_SEQUENCED;
}

static size_t queue_limit(void)
{
	return all_queued_bytes < ALL_QUEUES_LIMIT ? QUEUE_LIMIT : PRESSED_QUEUE_LIMIT;
}

/*
 * A player that outruns its target waits, and so cannot drive the host out. The host
 * never waits, which would hold up all its players: the one that falls behind goes.
 */
static bool must_wait(const struct connection *author, const struct connection *target)
{
	return author->stage != PROMUL_SEATED || (author->seat != ROOM_HOST_SEAT && target &&
						  target->queued_bytes > queue_limit() / 2);
}

static void send_reliable(struct connection *target, struct packet *packet, bool from_host)
{
	channel_send(target, packet);
	if (from_host && target->queued_bytes > queue_limit()) {
		tally.slow_members++;
		connection_close(target, FAREWELL_DISCONNECT);
	}
}

void message_notify(struct connection *connection, enum promul_type type, __u32 seat)
{
	const struct {
		struct promul_channeled head;
		struct promul_message message;
	} notice = { { .channel = PROMUL_ORDERED }, { type, seat } };

	channel_send(connection, packet_new(&notice, sizeof(notice)));
}

/* It waits with the joiner, marked with its author. */
static void hold(struct connection *joiner, const struct connection *author, const __u8 *packet,
		 size_t size)
{
	struct packet *copy;

	if (joiner->held_count++ >= MAX_HELD)
		return;
	copy = packet_new(packet, size);
	copy->author = author->seat;
	STAILQ_INSERT_TAIL(&joiner->held, copy, next);
}

/*
 * While a message for a joiner waited here, the program may have relayed its author's later
 * ones to others. That does not make it stale, as long as the joiner has had none of them.
 */
static bool is_in_sequence(struct connection *author, const struct connection *target,
			   __u16 sequence)
{
	/* The last one here may be half the sequence space ago. */
	int ahead = promul_diff(sequence, author->passed.received);
	bool newest_here = ahead > 0 || ahead < -WINDOW;

	if (newest_here)
		author->passed.received = sequence;
	return promul_order_admit(&orders[author->order], sequence) ||
	       (newest_here && orders[target->order].sent == target->passed.sent);
}

static void relay_unreliable(struct connection *author, struct connection *target,
			     const __u8 *packet, size_t size, size_t at)
{
	__u8 copy[PROMUL_MAX_DATAGRAM];
	struct promul_channeled *head = memcpy(copy, packet, size);

	if (author->stage != PROMUL_SEATED || target->stage != PROMUL_SEATED)
		return hold(author->stage != PROMUL_SEATED ? author : target, author, packet, size);
	if (at > 1) {
		if (!is_in_sequence(author, target, head->sequence))
			return;
		target->passed.sent++;
		head->sequence = promul_order_next(&orders[target->order]);
	}
	head->first = PROMUL_FIRST(PROMUL_KIND(head->first), target->number);
	((struct promul_message *)(copy + at))->id = author->seat;
	connection_send(target, copy, size);
	tally.messages++;
}

static struct fragment_set *find_set(struct connection *author, const struct promul_fragment *piece)
{
	author->fragment_sets =
		author->fragment_sets ?:
			allocated(calloc(MAX_FRAGMENT_SETS, sizeof(struct fragment_set)));
	for (struct fragment_set *set = author->fragment_sets;
	     set < author->fragment_sets + MAX_FRAGMENT_SETS; set++)
		if (piece->part ? set->missing && set->id == piece->id &&
					  set->channel == piece->head.channel :
				  !set->missing)
			return set;
	return NULL;
}

/* Only the first part names the target, and it always comes first. */
static bool relay_fragment(struct connection *author, const __u8 *packet, size_t size)
{
	const struct promul_fragment *piece = (const void *)packet;
	const struct promul_message *message = (const void *)(piece + 1);
	struct fragment_set *set = find_set(author, piece);
	bool is_data = size >= sizeof(*piece) + sizeof(*message) && message->type == PROMUL_DATA;
	struct connection *target;
	struct packet *copy;

	if (!piece->part && (!set || (size - sizeof(*piece)) * piece->total > QUEUE_LIMIT)) {
		connection_close(author, FAREWELL_DISCONNECT);
		return true;
	}
	if (!set || piece->part >= piece->total || (piece->part && piece->total != set->total))
		return true;
	target = live_room_member(author->room, piece->part ? set->target :
						is_data	    ? message->id :
							      NOBODY);
	if (must_wait(author, target))
		return false;
	if (!piece->part)
		*set = (struct fragment_set){
			piece->id,	     target ? ++target->fragment_ids : 0,
			piece->total,	     piece->total,
			piece->head.channel, target ? target->seat : NOBODY
		};
	set->missing--;
	if (!target)
		return true;
	copy = packet_new(packet, size);
	((struct promul_fragment *)copy->bytes)->id = set->new_id;
	if (!piece->part)
		((struct promul_message *)(copy->bytes + sizeof(*piece)))->id = author->seat;
	tally.messages++;
	send_reliable(target, copy, author->seat == ROOM_HOST_SEAT);
	return true;
}

bool message_relay(struct connection *author, const __u8 *packet, size_t size)
{
	size_t at = promul_header_size(packet[0]);
	const struct promul_message *message = (const void *)(packet + at);
	struct connection *target;
	struct packet *copy;

	if (at == sizeof(struct promul_fragment))
		return relay_fragment(author, packet, size);
	target = size >= at + sizeof(*message) ? live_room_member(author->room, message->id) : NULL;
	if (target && message->type == PROMUL_KICK && author->seat == ROOM_HOST_SEAT &&
	    target != author)
		connection_close(target, FAREWELL_KICKED);
	if (!target || message->type != PROMUL_DATA)
		return true;
	if (!is_reliable(packet)) {
		relay_unreliable(author, target, packet, size, at);
		return true;
	}
	if (must_wait(author, target))
		return false;
	copy = packet_new(packet, size);
	((struct promul_message *)(copy->bytes + at))->id = author->seat;
	tally.messages++;
	send_reliable(target, copy, author->seat == ROOM_HOST_SEAT);
	return true;
}
