/* SPDX-License-Identifier: GPL-2.0 */
/* The long way of STUN and TURN, which any frame can take. */
#ifndef XRELAY_BPF_TURN_TURN_H
#define XRELAY_BPF_TURN_TURN_H

#include "parse.h"
#include "turn/message.h"
#include "turn/relay.h"

/* The host puts fragments together, and the daemon then has them. */
static __noinline int turn_parse(struct xdp_md *ctx, const struct turn_config *turn,
				 struct datagram *datagram)
{
	struct frame frame = { .ctx = ctx,
			       .start = xdp_start(ctx),
			       .end = xdp_end(ctx),
			       .turn = turn,
			       .datagram = datagram,
			       .service = SERVICE_TURN };
	struct outcome outcome = parse(&frame);

	if (outcome.reason == COUNTER_DROP_FRAGMENT)
		return outcome_pack(FOR_HOST);
	if (outcome.reason == COUNTER_MULTI_BUFFER)
		return outcome_pack(CONTINUE);
	return outcome_pack(outcome);
}

static __always_inline struct outcome turn_decide(struct xdp_md *ctx,
						  const struct turn_config *config,
						  struct turn_scratch *scratch)
{
	struct datagram *datagram = &scratch->datagram;
	struct outcome outcome = outcome_unpack((__u32)turn_parse(ctx, config, datagram));
	__be16 port = datagram->path.local_port;

	if (outcome.action != ACTION_CONTINUE)
		return outcome;
	datagram->now_ns = coarse_now();
	scratch->too_large = datagram->length > TURN_MAX_DATAGRAM - TURN_MAX_PREFIX ||
			     datagram->offset + datagram->length >
				     (__u64)(xdp_end(ctx) - xdp_start(ctx));
	scratch->peer_port = 0;
	scratch->channel = 0;
	scratch->data_offset = 0;
	if (turn_is_relayed_port(config, bpf_ntohs(port)))
		return outcome_unpack((__u32)turn_from_peer());
	turn_flow_of(&scratch->flow, datagram, port == config->secure_port ? TURN_DTLS : TURN_UDP);
	if (port == config->secure_port)
		return turn_pass_request();
	outcome = turn_read_message(ctx, scratch);
	if (outcome.action != ACTION_CONTINUE)
		return outcome;
	outcome = outcome_unpack((__u32)turn_from_client());
	return outcome.action == ACTION_CONTINUE ? turn_pass_data() : outcome;
}

/* Global, so that it costs other packets no registers, and the verifier goes through it once. */
__noinline int turn_run(struct xdp_md *ctx)
{
	const struct turn_config *config = map_only_value(&turn_config_map);
	struct turn_scratch *scratch = map_only_value(&turn_scratch_map);
	int result;

	if (!config || !config->port || !scratch)
		return outcome_pack(FOR_HOST);
	result = outcome_pack(turn_decide(ctx, config, scratch));
	if (result >> OUTCOME_ACTION_SHIFT == ACTION_PASS && !turn_daemon_listens(ctx))
		return outcome_pack(DROP(TURN_NO_DAEMON));
	if (result >> OUTCOME_ACTION_SHIFT != ACTION_SEND)
		return result;
	if ((result != outcome_pack(SEND(TURN_BINDING_ANSWERED)) && !turn_rewrite(ctx)) ||
	    !transmit_datagram(ctx, &scratch->datagram))
		return outcome_pack(DROP(RESIZE_FAILED));
	return result;
}

/* For dedicated mode: the daemon's streams, and its datagrams that come in pieces. */
static __always_inline bool turn_host_needs(__u8 protocol, __be16 port, bool fragment)
{
	const struct turn_config *turn = map_only_value(&turn_config_map);

	if (!turn || !turn->port || !port)
		return false;
	if (protocol == IPPROTO_TCP)
		return port == turn->port || port == turn->secure_port;
	return protocol == IPPROTO_UDP && fragment && parse_is_turn_port(turn, port);
}

#endif /* XRELAY_BPF_TURN_TURN_H */
