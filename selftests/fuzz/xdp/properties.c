// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What holds for every frame: it is counted once, and leaves well formed or untouched. */
#include "xdp.h"

#define NOT_AN_OUTCOME XDP_ABORTED

/* libFuzzer clears these before each input, and reads them as it does coverage. */
static __u8 guide[XRELAY_COUNTER_SLOTS][8] __attribute__((section("__libfuzzer_extra_counters")));
static bool seen[XRELAY_COUNTER_SLOTS];

/* The verdict that a counter stands for. Its name tells. */
static int verdict_of(int counter)
{
	static const char *const sending[] = { "_FORWARD",   "RELAY_PONG_PACKET_SENT",
					       "_WITH_PONG", "_ANSWERED",
					       "_REFUSED",   "_PEER_UNKNOWN",
					       "_TO_PEER",   "_HAIRPINNED" };
	const char *name = relay_counter_name(counter);

	if (relay_counter_kind(counter) == COUNTER_KIND_DROP)
		return XDP_DROP;
	if (strstr(name, "_PASSED"))
		return XDP_PASS;
	for (size_t i = 0; i < COUNT_OF(sending); i++)
		if (strstr(name, sending[i]))
			return XDP_TX;
	return counter == COUNTER_TURN_CHANNEL_TO_CLIENT || counter == COUNTER_TURN_DATA_TO_CLIENT ?
		       XDP_TX :
		       NOT_AN_OUTCOME;
}

bool outcome_is_missing(enum xrelay_counter counter)
{
	return !seen[counter] && relay_counter_name(counter) &&
	       (verdict_of(counter) == XDP_TX || verdict_of(counter) == XDP_PASS);
}

static int only_outcome(const struct relay *relay)
{
	const __u64 *changes = relay->changes;
	bool for_host = changes[COUNTER_HOST_PASSED] || changes[COUNTER_HOST_DROPPED];
	int outcome = -1;

	for (int i = 0; i < XRELAY_COUNTER_SLOTS; i++) {
		/* These two also count the host's fragments and options, as the peer's do. */
		if (!changes[i] || verdict_of(i) == NOT_AN_OUTCOME ||
		    (for_host && (i == COUNTER_DROP_FRAGMENT || i == COUNTER_DROP_LARGE_IP_HEADER)))
			continue;
		assert(outcome < 0 && changes[i] == 1);
		outcome = i;
	}
	assert(outcome >= 0 && verdict_of(outcome) == relay->verdict);
	return outcome;
}

static void check_totals(const struct relay *relay)
{
	bool sent = relay->verdict == XDP_TX, dropped = relay->verdict == XDP_DROP;
	const __u64 *changes = relay->changes;

	assert(changes[COUNTER_PACKETS_RECEIVED] == 1 ||
	       (!changes[COUNTER_PACKETS_RECEIVED] && !sent));
	assert(changes[COUNTER_BYTES_RECEIVED] ==
	       changes[COUNTER_PACKETS_RECEIVED] * relay->in.size);
	assert(changes[COUNTER_PACKETS_SENT] == sent);
	assert(changes[COUNTER_BYTES_SENT] == sent * relay->out.size);
	assert(changes[COUNTER_DROPPED_PACKETS] == dropped);
	assert(changes[COUNTER_DROPPED_BYTES] == dropped * relay->in.size);
}

static __u16 checksum_of(const struct datagram *datagram)
{
	return load16(datagram->udp + offsetof(struct udphdr, check));
}

/* An answer is new bytes, but what is relayed must show the damage that it came with. */
static void check_udp_checksum(const struct datagram *in, const struct datagram *out, int outcome)
{
	bool damaged = checksum_of(in) && !datagram_checksum_holds(in) &&
		       checksum_of(in) != path_pseudo_sum(&in->path, in->length);

	if (!checksum_of(out))
		assert(out->ipv4);
	else if (!damaged)
		assert(datagram_checksum_holds(out));
	else if (datagram_checksum_holds(out))
		assert(strstr(relay_counter_name(outcome), "_ANSWERED") ||
		       outcome == COUNTER_EDGEGAP_PING_REFUSED ||
		       outcome == COUNTER_PROMUL_PEER_UNKNOWN);
}

static bool is_our_address(const union xrelay_ip *ip)
{
	for (int i = 0; i < ROOM_MAX_ADDRESSES; i++)
		if (xrelay_ip_equal(ip, &rig.config.addresses[i]))
			return xrelay_ip_is_remote(ip);
	return false;
}

static void check_sent(struct relay *relay, int outcome)
{
	struct datagram in, out;
	bool whole = datagram_read(&in, &relay->in) && datagram_read(&out, &relay->out);

	assert(whole && !out.padding);
	assert(is_our_address(&in.path.local) && is_our_address(&out.path.peer));
	assert(!out.ipv4 || ones_sum(0, out.ip, sizeof(struct iphdr)) == 0xffff);
	check_udp_checksum(&in, &out, outcome);
	check_entitled(&in, &out);
}

void check_frame(void)
{
	struct relay *relay = &rig.relay;
	int outcome = only_outcome(relay);

	seen[outcome] = true;
	guide[outcome][(relay->out.size > relay->in.size) + 2 * (relay->out.size < relay->in.size) +
		       4 * (relay->in.ethernet.ether_type != htons(ETHERTYPE_IP))]++;
	check_totals(relay);
	if (relay->verdict == XDP_PASS)
		assert(frames_equal(&relay->out, &relay->in));
	if (relay->verdict == XDP_TX)
		check_sent(relay, outcome);
}
