// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The channels that acknowledge and send again. Both reliable ones are delivered in order. */
#include "connection.h"

#define RESEND_BASE_NS (25 * NSEC_PER_MSEC)
#define SLOWEST_RESEND_NS XRELAY_NSEC_PER_SEC
#define MOST_DOUBLINGS 5
/* One acknowledgement then serves a whole burst. Clients wait 25 ms or more for it. */
#define ACK_DELAY_NS (5 * NSEC_PER_MSEC)
#define MOST_UNACKNOWLEDGED (WINDOW / 4)
#define RETRY_NS (5 * NSEC_PER_MSEC)
/* A member that pings and never acknowledges is as good as gone. */
#define DEAF_NS (15 * XRELAY_NSEC_PER_SEC)

struct ack {
	struct promul_channeled head;
	__u64 bits;
	__u8 zero;
} __packed;

size_t all_queued_bytes;

static SLIST_HEAD(, connection) owing_acks;
static struct event *ack_timer;

struct packet *packet_new(const void *bytes, size_t size)
{
	struct packet *packet = allocated(malloc(sizeof(*packet) + size));

	*packet = (struct packet){ .size = size };
	memcpy(packet->bytes, bytes, size);
	return packet;
}

void packets_free(struct packets *packets)
{
	for (struct packet *packet; (packet = STAILQ_FIRST(packets)); free(packet))
		STAILQ_REMOVE_HEAD(packets, next);
}

static struct promul_channeled *head_of(struct packet *packet)
{
	return (void *)packet->bytes;
}

static __u64 patience_ns(const struct connection *connection, unsigned int resends)
{
	__u64 plain_ns = RESEND_BASE_NS + connection->rtt_ns * 21 / 10;
	__u64 doubled_ns = plain_ns << (resends < MOST_DOUBLINGS ? resends : MOST_DOUBLINGS);

	return doubled_ns < SLOWEST_RESEND_NS ? doubled_ns : SLOWEST_RESEND_NS;
}

static void want_chores(struct connection *connection, __u64 delay_ns)
{
	if (!evtimer_pending(&connection->chores, NULL))
		loop_schedule(&connection->chores, delay_ns);
}

static void transmit(struct connection *connection, struct packet *packet)
{
	packet->sent_ns = monotonic_ns();
	packet->first_sent_ns = packet->first_sent_ns ?: packet->sent_ns;
	connection_send(connection, packet->bytes, packet->size);
	want_chores(connection, patience_ns(connection, 0));
}

/* Until it is seated, only the channel that tells it of its host is open. */
static void send_window(struct connection *connection, struct sender *sender)
{
	if (connection->stage != PROMUL_SEATED &&
	    sender != &connection->senders[PROMUL_ORDERED / 2])
		return;
	for (; sender->unsent && sender->sent - sender->released < WINDOW; sender->sent++) {
		transmit(connection, sender->unsent);
		sender->unsent = STAILQ_NEXT(sender->unsent, next);
	}
}

void channel_send(struct connection *connection, struct packet *packet)
{
	struct promul_channeled *head = head_of(packet);
	struct sender *sender = &connection->senders[head->channel / 2];

	head->first = (head->first & PROMUL_FRAGMENT) |
		      PROMUL_FIRST(PROMUL_CHANNELED, connection->number);
	if (head->channel == PROMUL_LATEST) {
		head->sequence = ++connection->latest_sent % PROMUL_SEQUENCES;
		free(connection->latest);
		connection->latest = packet;
		if (connection->stage == PROMUL_SEATED)
			transmit(connection, packet);
		return;
	}
	head->sequence = sender->queued++ % PROMUL_SEQUENCES;
	connection->queued_bytes += packet->size;
	all_queued_bytes += packet->size;
	STAILQ_INSERT_TAIL(&sender->queue, packet, next);
	sender->unsent = sender->unsent ?: packet;
	send_window(connection, sender);
}

static void mark_acknowledged(struct connection *connection, struct sender *sender,
			      const struct ack *ack)
{
	__u64 now_ns = monotonic_ns();

	for (struct packet *packet = STAILQ_FIRST(&sender->queue); packet != sender->unsent;
	     packet = STAILQ_NEXT(packet, next)) {
		__u16 sequence = head_of(packet)->sequence;

		if (packet->acknowledged || promul_diff(sequence, ack->head.sequence) >= WINDOW ||
		    !(ack->bits >> sequence % WINDOW & 1))
			continue;
		packet->acknowledged = true;
		/* Of one that was sent twice, nobody knows which copy is meant. */
		if (!packet->resends)
			connection->rtt_ns = (7 * connection->rtt_ns + now_ns - packet->sent_ns) /
					     8;
	}
}

void channel_take_ack(struct connection *connection, const __u8 *packet, size_t size)
{
	const struct ack *ack = (const void *)packet;
	struct sender *sender = &connection->senders[ack->head.channel / 2 % 2];
	int behind = promul_diff(sender->released % PROMUL_SEQUENCES, ack->head.sequence);

	if (ack->head.channel == PROMUL_LATEST && connection->latest &&
	    head_of(connection->latest)->sequence == ack->head.sequence) {
		free(connection->latest);
		connection->latest = NULL;
	}
	if ((ack->head.channel != PROMUL_RELIABLE && ack->head.channel != PROMUL_ORDERED) ||
	    size != sizeof(*ack) || ack->head.sequence >= PROMUL_SEQUENCES || behind < 0 ||
	    behind >= WINDOW)
		return;
	mark_acknowledged(connection, sender, ack);
	for (struct packet *oldest; (oldest = STAILQ_FIRST(&sender->queue)) && oldest->acknowledged;
	     free(oldest)) {
		STAILQ_REMOVE_HEAD(&sender->queue, next);
		connection->queued_bytes -= oldest->size;
		all_queued_bytes -= oldest->size;
		sender->released++;
	}
	send_window(connection, sender);
	if (ack->head.channel == PROMUL_ORDERED)
		connection_acknowledged(connection);
}

static void deliver_waiting(struct connection *connection, struct receiver *receiver)
{
	while (receiver->waiting && connection->stage != PROMUL_CLOSING) {
		struct packet **place = &receiver->waiting[receiver->expected % WINDOW];

		if (!*place)
			return;
		if (!message_relay(connection, (*place)->bytes, (*place)->size))
			return want_chores(connection, RETRY_NS);
		free(*place);
		*place = NULL;
		receiver->expected = (receiver->expected + 1) % PROMUL_SEQUENCES;
	}
}

static void acknowledge(struct connection *connection, struct receiver *receiver)
{
	const struct ack ack = { { PROMUL_FIRST(PROMUL_ACK, connection->number),
				   receiver->window_start, 2 * (receiver - connection->receivers) },
				 receiver->bits,
				 0 };

	if (receiver->unacknowledged)
		connection_send(connection, &ack, sizeof(ack));
	receiver->unacknowledged = 0;
}

static void acknowledge_all(void)
{
	for (struct connection *connection; (connection = SLIST_FIRST(&owing_acks));) {
		SLIST_REMOVE_HEAD(&owing_acks, owing);
		connection->listed_for_acks = false;
		acknowledge(connection, &connection->receivers[0]);
		acknowledge(connection, &connection->receivers[1]);
	}
}

/* Returns whether it is new. Either way, it is to be acknowledged. */
static bool note_arrival(struct connection *connection, struct receiver *receiver, __u16 sequence)
{
	__u64 bit = 1ULL << sequence % WINDOW;
	bool fresh;

	while (promul_diff(sequence, receiver->window_start) >= WINDOW) {
		receiver->bits &= ~(1ULL << receiver->window_start % WINDOW);
		receiver->window_start = (receiver->window_start + 1) % PROMUL_SEQUENCES;
	}
	fresh = !(receiver->bits & bit);
	receiver->bits |= bit;
	if (++receiver->unacknowledged == MOST_UNACKNOWLEDGED) {
		acknowledge(connection, receiver);
	} else if (!connection->listed_for_acks) {
		if (SLIST_EMPTY(&owing_acks))
			loop_schedule(ack_timer, ACK_DELAY_NS);
		connection->listed_for_acks = true;
		SLIST_INSERT_HEAD(&owing_acks, connection, owing);
	}
	return fresh;
}

static void receive_reliable(struct connection *connection, const __u8 *packet, size_t size)
{
	const struct promul_channeled *head = (const void *)packet;
	struct receiver *receiver = &connection->receivers[head->channel / 2];

	if (promul_diff(head->sequence, receiver->expected) >= WINDOW ||
	    promul_diff(head->sequence, receiver->window_start) < 0 ||
	    promul_diff(head->sequence, receiver->window_start) >= 2 * WINDOW ||
	    !note_arrival(connection, receiver, head->sequence))
		return;
	if (head->sequence == receiver->expected && message_relay(connection, packet, size)) {
		receiver->expected = (receiver->expected + 1) % PROMUL_SEQUENCES;
	} else {
		receiver->waiting = receiver->waiting ?:
					    allocated(calloc(WINDOW, sizeof(struct packet *)));
		receiver->waiting[head->sequence % WINDOW] = packet_new(packet, size);
	}
	deliver_waiting(connection, receiver);
}

/* One that must wait is not acknowledged, and so comes again. */
static void receive_latest(struct connection *connection, const __u8 *packet, size_t size)
{
	struct promul_channeled ack = *(const struct promul_channeled *)packet;

	if (promul_diff(ack.sequence, connection->latest_received) > 0 &&
	    message_relay(connection, packet, size))
		connection->latest_received = ack.sequence;
	ack.first = PROMUL_FIRST(PROMUL_ACK, connection->number);
	ack.sequence = connection->latest_received;
	connection_send(connection, &ack, sizeof(ack));
}

void channel_receive(struct connection *connection, const __u8 *packet, size_t size)
{
	const struct promul_channeled *head = (const void *)packet;

	if (head->sequence >= PROMUL_SEQUENCES)
		return;
	if (head->channel == PROMUL_RELIABLE || head->channel == PROMUL_ORDERED)
		receive_reliable(connection, packet, size);
	else if (head->channel == PROMUL_LATEST && !(head->first & PROMUL_FRAGMENT))
		receive_latest(connection, packet, size);
	else if (head->channel == PROMUL_SEQUENCED && !(head->first & PROMUL_FRAGMENT))
		message_relay(connection, packet, size);
}

/* False if it has waited too long. */
static bool resend_if_due(struct connection *connection, struct packet *packet, __u64 now_ns)
{
	if (packet->acknowledged || !packet->sent_ns)
		return true;
	if (now_ns >= packet->sent_ns + patience_ns(connection, packet->resends)) {
		packet->resends += packet->resends < UINT8_MAX;
		tally.resends++;
		transmit(connection, packet);
	}
	want_chores(connection, patience_ns(connection, 0) / 2);
	return now_ns < packet->first_sent_ns + DEAF_NS;
}

void channels_resume(struct connection *connection)
{
	if (connection->latest && !connection->latest->sent_ns &&
	    connection->stage == PROMUL_SEATED)
		transmit(connection, connection->latest);
	for (int i = 0; i < 2; i++) {
		send_window(connection, &connection->senders[i]);
		deliver_waiting(connection, &connection->receivers[i]);
	}
}

static void do_chores(evutil_socket_t unused, short what, void *data)
{
	struct connection *connection = data;
	__u64 now_ns = monotonic_ns();
	bool hears = true;

	if (connection->stage == PROMUL_CLOSING)
		return;
	channels_resume(connection);
	if (connection->latest)
		hears = resend_if_due(connection, connection->latest, now_ns);
	for (struct sender *sender = connection->senders; sender < connection->senders + 2;
	     sender++)
		for (struct packet *packet = STAILQ_FIRST(&sender->queue); packet != sender->unsent;
		     packet = STAILQ_NEXT(packet, next))
			hears &= resend_if_due(connection, packet, now_ns);
	tally.slow_members += !hears;
	if (!hears)
		connection_close(connection, FAREWELL_DISCONNECT);
}

void channels_start(struct connection *connection)
{
	ack_timer = ack_timer ?: loop_timer(acknowledge_all);
	STAILQ_INIT(&connection->held);
	STAILQ_INIT(&connection->senders[0].queue);
	STAILQ_INIT(&connection->senders[1].queue);
	evtimer_assign(&connection->chores, loop, do_chores, connection);
}

void channels_free(struct connection *connection)
{
	if (connection->listed_for_acks)
		acknowledge_all();
	event_del(&connection->chores);
	all_queued_bytes -= connection->queued_bytes;
	for (int i = 0; i < 2; i++) {
		packets_free(&connection->senders[i].queue);
		for (int place = 0; connection->receivers[i].waiting && place < WINDOW; place++)
			free(connection->receivers[i].waiting[place]);
		free(connection->receivers[i].waiting);
	}
	packets_free(&connection->held);
	free(connection->latest);
	free(connection->fragment_sets);
}
