/* SPDX-License-Identifier: GPL-2.0 */
/* What both room protocols do with members and seats. */
#ifndef XRELAY_BPF_ROOM_ROOM_H
#define XRELAY_BPF_ROOM_ROOM_H

#include "coarse_clock.h"
#include "frame.h"
#include "xrelay_rate.h"
#include "xrelay_checksum.h"

#define ROOM_MEMBERS (XRELAY_DEFAULT_ROOMS * ROOM_AVERAGE_MEMBERS)
/* How long a member is trusted without a look at its room and its seat. */
#define ROOM_SETTLED_NS (XRELAY_NSEC_PER_SEC / 2)
#define ROOM_HOST_SHIFT 4
#define LOWEST_PEER_PORT 1024

/* For each address or IPv6 /64, and for all together. */
#define STRANGER_COST_NS (XRELAY_NSEC_PER_SEC / 100)
#define ALL_STRANGERS_COST_NS (XRELAY_NSEC_PER_SEC / 20000)

/* Junk must not use up what is meant for those who want to connect. */
enum stranger_kind { STRANGER_ANSWERED, STRANGER_PASSED, STRANGER_KINDS };

/* The routes leave little of the stack. A pointer to the datagram is one to all of this. */
struct room_scratch {
	struct datagram datagram;
	struct room_seat seat;
};

DEFINE_MAP(room_scratch_map, PERCPU_ARRAY, __u32, struct room_scratch, 1);
DEFINE_MAP(room_config_map, ARRAY, __u32, struct room_config, 1);
DEFINE_MAP(room_limit_map, ARRAY, __u32, struct stranger_limits, STRANGER_KINDS);
DEFINE_GROWING_MAP(room_map, __u32, struct room, XRELAY_DEFAULT_ROOMS);
DEFINE_GROWING_MAP(room_book_map, struct room_name, struct room_book, XRELAY_DEFAULT_ROOMS);
DEFINE_GROWING_MAP(room_member_map, __u64, struct room_member, ROOM_MEMBERS);
DEFINE_GROWING_MAP(room_seat_map, __u64, struct room_seat, ROOM_MEMBERS);

DEFINE_SHARED_ARRAY(room_order_map, struct room_order, ROOM_MEMBERS);

/* Other CPUs read the clock too, so a time may be a little ahead of ours. */
static __always_inline bool room_within(__u64 then_ns, __u64 span_ns, __u64 now_ns)
{
	return then_ns && then_ns + span_ns > now_ns;
}

static __always_inline bool room_same_flow(const struct udp_path *a, const struct udp_path *b)
{
	return !words_differ(a, b, offsetof(struct udp_path, link));
}

/* The usual case, in which nothing about the sender needs to be looked up or changed. */
static __always_inline bool room_is_settled(const struct room_binding *binding,
					    const struct datagram *datagram)
{
	return room_same_flow(&binding->path, &datagram->path) &&
	       room_within(binding->settled_ns, ROOM_SETTLED_NS, datagram->now_ns);
}

/* No packet proves that its sender is where it says, so some places are never sent to. */
static __always_inline bool room_peer_is_sound(const struct room_config *config,
					       const struct udp_path *path)
{
	return bpf_ntohs(path->peer_port) >= LOWEST_PEER_PORT && !(path->link.peer_mac[0] & 1) &&
	       !room_is_our_address(config, &path->peer) && xrelay_ip_is_remote(&path->peer);
}

/* May we spend anything on a sender that we do not know? */
static __noinline bool room_stranger_may(const struct room_config *config,
					 const struct datagram *datagram, __u32 kind)
{
	struct stranger_limits *limits = bpf_map_lookup_elem(&room_limit_map, &kind);

	return limits && room_peer_is_sound(config, &datagram->path) &&
	       stranger_take(limits, config->address_seed, &datagram->path.peer, datagram->now_ns,
			     STRANGER_COST_NS, ALL_STRANGERS_COST_NS);
}

static __always_inline void room_price(const struct room_config *config, struct datagram *datagram)
{
	__u64 packet_ns = config->packet_ns ?: ROOM_DEFAULT_PACKET_NS;
	__u64 kilobyte_ns = config->kilobyte_ns ?: ROOM_DEFAULT_KILOBYTE_NS;

	datagram->cost_ns = packet_ns + (datagram->length * kilobyte_ns >> 10);
}

/* Without a lock: CPUs that meet here let a packet more through, at worst. */
static __always_inline bool room_charge(__u64 *full_ns, __u32 seat, const struct datagram *datagram)
{
	__u64 cost_ns = datagram->cost_ns;

	return bucket_take(full_ns, datagram->now_ns,
			   seat == ROOM_HOST_SEAT ? cost_ns >> ROOM_HOST_SHIFT : cost_ns,
			   RATE_BURST_NS);
}

/* For a packet from where the member is bound. False if it is over its rate. */
static __always_inline bool room_hear(struct room_member *member, struct room_binding *binding,
				      const struct room_config *config, struct datagram *datagram)
{
	room_price(config, datagram);
	binding->heard_ns = datagram->now_ns;
	member->packets++;
	member->bytes += datagram->length;
	return room_charge(&binding->bucket_full_ns, binding->seat, datagram);
}

static __always_inline struct room_member *room_member(__u64 key)
{
	return bpf_map_lookup_elem(&room_member_map, &key);
}

static __always_inline struct room_seat *room_seat(__u64 key)
{
	return bpf_map_lookup_elem(&room_seat_map, &key);
}

/* Was what has been read of the seat the target's? */
static __always_inline bool room_still_seated(const struct room_target *target)
{
	barrier();
	return likely(READ_ONCE(target->seat->key) == target->key);
}

static __always_inline bool room_address(struct datagram *datagram,
					 const struct room_target *target)
{
	words_copy(&datagram->path, &target->seat->path, sizeof(datagram->path));
	return room_still_seated(target);
}

/* Addresses the datagram to whoever has this seat. The shortcut reads the path where it is. */
static __always_inline struct outcome room_deliver(const struct frame *frame,
						   struct datagram *datagram,
						   struct room_seat *seat, __u64 key)
{
	const struct room_target target = { seat, key };

	if (unlikely(!room_within(seat->heard_ns, ROOM_SILENCE_NS, datagram->now_ns)))
		return DROP(ROOM_TARGET_SILENT);
	if (unlikely(!room_charge(&seat->bucket_full_ns, key, datagram)))
		return DROP(ROOM_TARGET_RATE);
	datagram->ip_id = seat->ip_id++;
	if (frame->shortcut)
		*frame->target = target;
	else if (!room_address(datagram, &target))
		return DROP(ROOM_NO_TARGET);
	return CONTINUE;
}

/* What a value adds to a checksum, at this offset from the start of the payload. */
static __always_inline __u64 room_weight(__u32 value, __u32 offset)
{
	return (__u64)value << (offset & 1) * 8;
}

/* The payload has lost bytes that weigh @removed, and gained some that weigh @added. */
static __always_inline void room_rewritten(struct datagram *datagram, __u64 removed, __u64 added)
{
	datagram->sum += checksum_negate(removed, 1024) + added;
}

/* The datagram has become an answer of @length bytes, to where it came from. */
static __always_inline void room_answer(struct datagram *datagram, __u64 length)
{
	datagram->length = length;
	datagram->summed = false;
}

#endif /* XRELAY_BPF_ROOM_ROOM_H */
