/* SPDX-License-Identifier: GPL-2.0 */
/* What clients send: ChannelData, and the usual forms of Binding and Send. */
#ifndef XRELAY_BPF_TURN_MESSAGE_H
#define XRELAY_BPF_TURN_MESSAGE_H

#include "transmit.h"
#include "turn/fingerprint.h"
#include "turn/pass.h"

#define TURN_MAX_ATTRIBUTES 4
/* Shows the verifier that an attribute lies well inside resize_map. */
#define TURN_OFFSET_MASK 0x7fc

static __always_inline bool stun_fingerprint_holds(const __u8 *message, __u64 at)
{
	return load32(message + at + STUN_ATTRIBUTE_HEADER) == (__u32)stun_fingerprint(at);
}

/* Turns the request in @message into its answer, there and in the frame. */
static __always_inline struct outcome turn_answer_binding(struct xdp_md *ctx, __u8 *message,
							  struct turn_scratch *scratch)
{
	const struct turn_config *config = map_only_value(&turn_config_map);
	struct datagram *datagram = &scratch->datagram;
	const struct turn_flow *flow = &scratch->flow;
	__u64 tail = datagram->length - STUN_HEADER_SIZE, size;
	int sum;

	if (!config)
		return FOR_HOST;
	size = turn_write_binding(config, message, flow, flow->address, flow->server_port);
	store32(message, stun_heading(STUN_BINDING | STUN_SUCCESS, size + tail - STUN_HEADER_SIZE));
	if (tail) {
		store32(message + size, stun_heading(STUN_FINGERPRINT, 4));
		store32(message + size + STUN_ATTRIBUTE_HEADER, stun_fingerprint(size));
		size += STUN_FINGERPRINT_SIZE;
	}
	if (!resize_either_end(ctx, datagram->offset + size) ||
	    bpf_xdp_store_bytes(ctx, datagram->offset, message, size))
		return DROP(RESIZE_FAILED);
	sum = transmit_payload_sum(ctx, datagram->offset, size);
	datagram->length = size;
	datagram->sum = (__u16)sum;
	datagram->summed = sum >= 0;
	return SEND(TURN_BINDING_ANSWERED);
}

/* These two are global, so that the verifier goes through them once. They read resize_map. */

__noinline int turn_binding(struct xdp_md *ctx)
{
	struct turn_scratch *scratch = map_only_value(&turn_scratch_map);
	__u8 *message = map_only_value(&resize_map);
	__u64 size;

	if (!scratch || !message)
		return outcome_pack(FOR_HOST);
	size = scratch->datagram.length;
	if (size != STUN_HEADER_SIZE) {
		if (size != STUN_HEADER_SIZE + STUN_FINGERPRINT_SIZE ||
		    load32(message + STUN_HEADER_SIZE) != stun_heading(STUN_FINGERPRINT, 4))
			return outcome_pack(turn_pass_request());
		if (!stun_fingerprint_holds(message, STUN_HEADER_SIZE))
			return outcome_pack(DROP(TURN_BAD_FINGERPRINT));
	}
	/* One who has an allocation may still ask the daemon. */
	if (turn_admit(TURN_ANSWERED))
		return outcome_pack(turn_admit(TURN_STRANGER_KINDS) ? DROP(TURN_STRANGER_LIMITED) :
								      PASS(TURN_REQUEST_PASSED));
	return outcome_pack(turn_answer_binding(ctx, message, scratch));
}

/* Notes the Send's attribute at @at. Returns where the next begins, or 0 if it is unusual. */
__noinline int turn_send_attribute(__u64 at)
{
	struct turn_scratch *scratch = map_only_value(&turn_scratch_map);
	const __u8 *message = map_only_value(&resize_map), *value;
	__u64 type, length, next;

	if (!scratch || !message)
		return 0;
	at &= TURN_OFFSET_MASK;
	type = stun_get16(message + at);
	length = stun_get16(message + at + 2);
	value = message + at + STUN_ATTRIBUTE_HEADER;
	next = at + STUN_ATTRIBUTE_HEADER + STUN_PADDED(length);
	if (next > scratch->datagram.length)
		return 0;
	if (type == STUN_DATA && !scratch->data_offset) {
		scratch->data_offset = at + STUN_ATTRIBUTE_HEADER;
		scratch->data_length = length;
		return next;
	}
	if (type == STUN_XOR_PEER_ADDRESS && !scratch->peer_port)
		return stun_read_address(message, value, length, &scratch->peer,
					 &scratch->peer_port) &&
				       scratch->peer_port ?
			       next :
			       0;
	if (type == STUN_FINGERPRINT)
		return length == 4 && next == scratch->datagram.length &&
				       stun_fingerprint_holds(message, at) ?
			       next :
			       0;
	return type >= STUN_OPTIONAL ? next : 0;
}

/* The daemon judges and counts what is unusual or damaged. */
static __always_inline struct outcome turn_read_send(const struct turn_scratch *scratch)
{
	__u32 at = STUN_HEADER_SIZE;

#pragma unroll
	for (int i = 0; i < TURN_MAX_ATTRIBUTES; i++)
		if (at && at < scratch->datagram.length)
			at = turn_send_attribute(at);
	if (at != scratch->datagram.length || !scratch->data_offset || !scratch->peer_port)
		return turn_pass_data();
	return CONTINUE;
}

static __always_inline struct outcome turn_read_channel_data(struct turn_scratch *scratch,
							     const __u8 *heading)
{
	scratch->channel = load16(heading);
	scratch->data_offset = TURN_CHANNEL_HEADER;
	scratch->data_length = stun_get16(heading + 2);
	return TURN_CHANNEL_HEADER + scratch->data_length <= scratch->datagram.length ?
		       CONTINUE :
		       DROP(TURN_MALFORMED);
}

/* CONTINUE if it is data to relay, which @scratch then describes. */
static __always_inline struct outcome turn_read_message(struct xdp_md *ctx,
							struct turn_scratch *scratch)
{
	const __u8 *heading = xdp_start(ctx) + (scratch->datagram.offset & 0x7f);
	__u64 size = scratch->datagram.length, last = size - 1;
	__u8 *message;

	if (size < TURN_CHANNEL_HEADER || (void *)heading + TURN_CHANNEL_HEADER > xdp_end(ctx))
		return DROP(TURN_MALFORMED);
	if (turn_is_channel(heading[0]))
		return turn_read_channel_data(scratch, heading);
	message = map_only_value(&resize_map);
	barrier_var(last);
	if (scratch->too_large || last >= TURN_MAX_DATAGRAM)
		return stun_get16(heading) == STUN_SEND_INDICATION ? turn_pass_data() :
								     turn_pass_request();
	if (!message || bpf_xdp_load_bytes(ctx, scratch->datagram.offset, message, last + 1))
		return DROP(TURN_MALFORMED);
	if (size < STUN_HEADER_SIZE || !stun_header_is_sound(message, size) ||
	    stun_get16(message) & STUN_SUCCESS)
		return DROP(TURN_MALFORMED);
	if (stun_get16(message) == STUN_SEND_INDICATION)
		return turn_read_send(scratch);
	if (stun_get16(message) == STUN_BINDING)
		return outcome_unpack((__u32)turn_binding(ctx));
	return turn_pass_request();
}

#endif /* XRELAY_BPF_TURN_MESSAGE_H */
