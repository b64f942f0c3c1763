/* SPDX-License-Identifier: GPL-2.0 */
/* The pipeline of STUN and TURN. Like that of rooms, it has a long way and a shortcut. */
#ifndef XRELAY_BPF_TURN_TURN_H
#define XRELAY_BPF_TURN_TURN_H

#include "turn/message.h"
#include "turn/relay.h"
#include "turn/shortcut.h"

/* The host puts together what is in pieces, and the daemon then has it. */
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

	if (outcome.reason == COUNTER_DROP_FRAGMENT || outcome.reason == COUNTER_MULTI_BUFFER ||
	    outcome.reason == COUNTER_DROP_LARGE_IP_HEADER)
		return outcome_pack(FOR_HOST);
	return outcome_pack(outcome);
}

static __always_inline struct outcome turn_decide(struct xdp_md *ctx,
						  const struct turn_config *config,
						  struct turn_scratch *scratch)
{
	struct outcome outcome = outcome_unpack((__u32)turn_parse(ctx, config, &scratch->datagram));
	__be16 port = scratch->datagram.path.local_port;

	if (outcome.action != ACTION_CONTINUE)
		return outcome;
	scratch->datagram.now_ns = coarse_now();
	scratch->peer_port = 0;
	scratch->channel = 0;
	scratch->data_offset = 0;
	if (turn_is_relayed_port(config, bpf_ntohs(port)))
		return outcome_unpack((__u32)turn_from_peer());
	turn_flow_of(&scratch->flow, &scratch->datagram,
		     port == config->secure_port ? TURN_DTLS : TURN_UDP);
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

	if (!config || !scratch)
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

/* What is to be sent is ready to leave. */
static __always_inline struct outcome turn_handle(const struct frame *frame)
{
	const struct turn_config *turn = map_only_value(&turn_config_map);
	int result = outcome_pack(CONTINUE);

	if (!turn || !turn->port)
		return FOR_HOST;
	if (frame->plain)
		result = turn_shortcut(frame->ctx, turn, frame->config, frame->stats);
	if (result == outcome_pack(CONTINUE))
		result = turn_run(frame->ctx);
	return outcome_unpack((__u32)result);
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
