/* SPDX-License-Identifier: GPL-2.0 */
/* Edgegap, all of which is done here. */
#ifndef XRELAY_BPF_ROOM_EDGEGAP_H
#define XRELAY_BPF_ROOM_EDGEGAP_H

#include "room/room.h"

/* A binding moves only once its old address has been silent for this long. */
#define EDGEGAP_MOVE_NS (3 * XRELAY_NSEC_PER_SEC / 2)
/* A kcp2k client's first packet: the reliable channel, no cookie, and a segment of data. */
#define KCP_HELLO_CHANNEL 0x01
#define KCP_HELLO_COMMAND 0x51
#define KCP_HELLO_SIZE 10

#define EDGEGAP_ID_SIZE sizeof(__u32)

/* Who has sent a packet, and as what. */
struct edgegap_sender {
	__u64 key;
	struct room_member *member;
	struct room_binding *binding;
	bool host;
	bool says_hello;
};

static __always_inline bool edgegap_is_allowed(const struct room_member *member,
					       const union xrelay_ip *peer)
{
	return member->any_address || room_address_allows(&member->allowed, peer);
}

/* A seat is replaced whole, so that no packet goes to half of an address. */
static __always_inline bool edgegap_sit(const struct edgegap_sender *sender, __u64 key,
					const struct datagram *datagram, __u64 flags)
{
	struct room_seat *seat = &((struct room_scratch *)datagram)->seat;

	words_wipe(seat, sizeof(*seat));
	seat->key = key;
	seat->member = sender->key;
	seat->heard_ns = datagram->now_ns;
	words_copy(&seat->path, &datagram->path, sizeof(seat->path));
	return !bpf_map_update_elem(&room_seat_map, &seat->key, seat, flags);
}

/* The host keeps state for each id, so a player that starts afresh needs one that is new. */
static __always_inline bool edgegap_new_seat(const struct edgegap_sender *sender, struct room *room)
{
	__u32 old = READ_ONCE(sender->binding->seat),
	      seat = __sync_fetch_and_add(&room->last_seat, 1) + 1;
	__u64 old_key = room_key(sender->key >> 32, old);

	if (!seat || seat > EDGEGAP_MAX_CONNECTION)
		return false;
	if (__sync_val_compare_and_swap(&sender->binding->seat, old, seat) == old && old)
		bpf_map_delete_elem(&room_seat_map, &old_key);
	return true;
}

/* Binds, moves or confirms the sender. */
static __always_inline enum edgegap_state edgegap_settle(const struct edgegap_sender *sender,
							 const struct room_config *config,
							 const struct datagram *datagram)
{
	struct room_binding *binding = sender->binding;
	__u32 number = sender->key >> 32;
	struct room *room = bpf_map_lookup_elem(&room_map, &number);
	bool silent = !room_within(binding->heard_ns, EDGEGAP_MOVE_NS, datagram->now_ns);
	struct room_seat *seat;
	__u64 key;

	if (!room || room->protocol != ROOM_EDGEGAP ||
	    !edgegap_is_allowed(sender->member, &datagram->path.peer) ||
	    !room_peer_is_sound(config, &datagram->path) ||
	    (sender->host && room->host_user && room->host_user != (__u32)sender->key))
		return EDGEGAP_INVALID;
	if (!silent && !room_same_flow(&binding->path, &datagram->path))
		return EDGEGAP_CHECKING;
	if (!sender->host && (!binding->seat || (silent && sender->says_hello)) &&
	    !edgegap_new_seat(sender, room))
		return EDGEGAP_ERROR;

	key = room_key(number, binding->seat);
	seat = room_seat(key);
	if (seat && seat->member != sender->key &&
	    room_within(seat->heard_ns, ROOM_SILENCE_NS, datagram->now_ns))
		return EDGEGAP_INVALID;
	if (seat && seat->member == sender->key && room_same_flow(&seat->path, &datagram->path)) {
		words_copy(&seat->path.link, &datagram->path.link, sizeof(seat->path.link));
		seat->heard_ns = datagram->now_ns;
	} else if (!edgegap_sit(sender, key, datagram, seat ? BPF_EXIST : BPF_NOEXIST)) {
		return EDGEGAP_ERROR;
	}
	words_copy(&binding->path, &datagram->path, sizeof(binding->path));
	binding->settled_ns = datagram->now_ns;
	room->active_ns = datagram->now_ns;
	return EDGEGAP_VALID;
}

static __always_inline bool edgegap_says_hello(const struct frame *frame, __u64 length)
{
	const __u8 *data = frame->payload + sizeof(struct edgegap_header);

	return length >= sizeof(struct edgegap_header) + KCP_HELLO_SIZE &&
	       (const void *)data + KCP_HELLO_SIZE <= frame->end && data[-1] == EDGEGAP_DATA &&
	       data[0] == KCP_HELLO_CHANNEL && !load64(data + 1) &&
	       data[KCP_HELLO_SIZE - 1] == KCP_HELLO_COMMAND;
}

static __always_inline void edgegap_answer(__u8 *packet, struct datagram *datagram,
					   enum edgegap_state state)
{
	packet[0] = EDGEGAP_PING;
	packet[1] = state;
	room_answer(datagram, 2);
}

static __always_inline struct outcome edgegap_refuse(const struct frame *frame,
						     struct datagram *datagram,
						     enum edgegap_state state)
{
	struct edgegap_header *header = frame->payload;

	if (header->type == EDGEGAP_DATA)
		return state == EDGEGAP_CHECKING ? DROP(EDGEGAP_MOVE_HELD) :
		       state == EDGEGAP_ERROR	 ? DROP(EDGEGAP_NO_CAPACITY) :
						   DROP(EDGEGAP_UNAUTHORISED);
	if (!room_stranger_may(frame->rooms, datagram, STRANGER_ANSWERED))
		return DROP(ROOM_STRANGER_LIMITED);
	edgegap_answer(frame->payload, datagram, state);
	return SEND(EDGEGAP_PING_REFUSED);
}

static __always_inline struct outcome edgegap_ping(const struct frame *frame,
						   struct datagram *datagram, __u32 room)
{
	const struct room_seat *host = room_seat(room_key(room, ROOM_HOST_SEAT));

	edgegap_answer(frame->payload, datagram,
		       host && !room_within(host->heard_ns, ROOM_SILENCE_NS, datagram->now_ns) ?
			       EDGEGAP_SESSION_TIMEOUT :
			       EDGEGAP_VALID);
	return SEND(EDGEGAP_PING_ANSWERED);
}

/* The new header ends where the old one did, and an even number of bytes goes before it. */
static __always_inline struct outcome edgegap_forward(const struct frame *frame,
						      struct datagram *datagram,
						      const struct edgegap_sender *sender)
{
	__u8 *packet = frame->payload, *after = packet + sizeof(struct edgegap_header);
	__u64 removed = (sender->key >> 32) + (__u32)sender->key, cut, key;
	__u32 target = ROOM_HOST_SEAT, own = sender->binding->seat;
	struct outcome outcome;
	struct room_seat *seat;

	if (sender->host) {
		if ((void *)after + EDGEGAP_ID_SIZE > frame->end)
			return DROP(EDGEGAP_MALFORMED);
		target = load32(after);
		if (unlikely(target == ROOM_HOST_SEAT))
			return DROP(ROOM_NO_TARGET);
		cut = sizeof(struct edgegap_header) + EDGEGAP_ID_SIZE - 1;
		packet[cut] = EDGEGAP_DATA;
		room_rewritten(datagram, removed + room_weight(target, 1), 0);
	} else {
		cut = sizeof(struct edgegap_header) - EDGEGAP_ID_SIZE - 1;
		packet[cut] = EDGEGAP_DATA;
		store32(packet + cut + 1, own);
		room_rewritten(datagram, removed, room_weight(own, 1));
	}
	datagram->offset += cut;
	datagram->length -= cut;
	room_price(frame->rooms, datagram);
	key = room_key(sender->key >> 32, target);
	seat = room_seat(key);
	if (unlikely(!seat))
		return DROP(ROOM_NO_TARGET);
	outcome = room_deliver(frame, datagram, seat, key);
	return outcome.action == ACTION_CONTINUE ? SEND(EDGEGAP_FORWARDED) : outcome;
}

static __always_inline bool edgegap_is_well_formed(const struct edgegap_header *header,
						   __u64 length, bool host)
{
	__u64 size = length - sizeof(*header);

	if (likely(header->type == EDGEGAP_DATA))
		return size - (host ? EDGEGAP_ID_SIZE : 0) - 1 < EDGEGAP_MAX_PAYLOAD;
	return header->type == EDGEGAP_PING && size <= EDGEGAP_MAX_DATAGRAM - sizeof(*header);
}

static __always_inline struct outcome edgegap_handle(const struct frame *frame,
						     struct datagram *datagram, bool host)
{
	struct edgegap_header *header = frame->payload;
	struct edgegap_sender sender = { .host = host };

	if (unlikely((void *)(header + 1) > frame->end ||
		     !edgegap_is_well_formed(header, datagram->length, host)))
		return DROP(EDGEGAP_MALFORMED);
	if (frame->shortcut && unlikely(header->type != EDGEGAP_DATA))
		return LONG_WAY;
	sender.key = load64(header);
	sender.member = room_member(sender.key);
	if (unlikely(!sender.member || sender.member->protocol != ROOM_EDGEGAP))
		return frame->shortcut ? LONG_WAY :
					 edgegap_refuse(frame, datagram, EDGEGAP_INVALID);
	sender.binding = &sender.member->bindings[host ? ROOM_HOST : ROOM_PLAYER];
	if (unlikely(!room_is_settled(sender.binding, datagram))) {
		enum edgegap_state state;

		if (frame->shortcut)
			return LONG_WAY;
		sender.says_hello = edgegap_says_hello(frame, datagram->length);
		state = edgegap_settle(&sender, frame->rooms, datagram);
		if (state != EDGEGAP_VALID)
			return edgegap_refuse(frame, datagram, state);
	}
	if (unlikely(!room_hear(sender.member, sender.binding, frame->rooms, datagram)))
		return DROP(ROOM_SENDER_RATE);
	if (!frame->shortcut && header->type == EDGEGAP_PING)
		return edgegap_ping(frame, datagram, sender.key >> 32);
	return edgegap_forward(frame, datagram, &sender);
}

#endif /* XRELAY_BPF_ROOM_EDGEGAP_H */
