// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Mends what a mutation has broken and no search would find again. */
#include <netinet/ip6.h>
#include <zlib.h>

#include "route_stamp.h"
#include "xdp.h"

size_t ping_size(__u8 type)
{
	return type == ROUTE_CLIENT_PING ? sizeof(struct route_client_ping) :
	       type == ROUTE_SERVER_PING ? sizeof(struct route_server_ping) :
	       type == ROUTE_RELAY_PING	 ? sizeof(struct route_relay_ping) :
					   0;
}

struct route_ping_claim ping_claim(const struct datagram *ping, __be32 named_address)
{
	__u8 type = ping->payload[0];
	size_t expiry = type == ROUTE_CLIENT_PING ? ROUTE_PONG_SIZE(struct route_client_ping) :
						    ROUTE_PONG_SIZE(struct route_server_ping);

	return route_ping_claim(type, load64(ping->payload + expiry),
				(struct endpoint){ ping->path.peer.words[3], ping->path.peer_port },
				(struct endpoint){ named_address, ping->path.local_port });
}

size_t request_token_size(const struct datagram *request)
{
	__u8 type = request->payload[0];
	size_t size = type == ROUTE_REQUEST ? sizeof(struct route_token) :
					      sizeof(struct route_continue_token);

	if (type != ROUTE_REQUEST && type != ROUTE_CONTINUE_REQUEST)
		return 0;
	return request->length >= sizeof(struct route_prefix) + ROUTE_SEALED_SIZE(size) ? size : 0;
}

static void fix_route_proof(const struct datagram *datagram)
{
	struct route_session_packet *packet = (void *)datagram->payload;
	__u8 *token = datagram->payload + sizeof(packet->prefix);
	const struct relay *relay = &rig.relay;

	if (datagram->length == ping_size(packet->prefix.type)) {
		struct route_ping_claim claim = ping_claim(datagram, datagram->path.local.words[3]);

		route_ping_token(datagram->payload + datagram->length - XRELAY_SHA256_SIZE,
				 relay->state.ping_key, &claim);
	} else if (request_token_size(datagram)) {
		route_seal_after_nonce(token, token + XRELAY_NONCE_SIZE,
				       request_token_size(datagram), relay->config.secret_key);
	} else if (datagram->length >= sizeof(*packet)) {
		packet->tag = route_header_tag(relay->ticket.session_key, packet->prefix.type,
					       &packet->header);
	}
}

static void fix_route(const struct datagram *datagram, __u8 fixes)
{
	struct route_stamp_hop hop =
		route_stamp_hop(route_stamp_seed(rig.relay.state.magics[MAGIC_CURRENT]),
				datagram->path.peer.words[3], datagram->path.local.words[3]);

	if (fixes & FIX_PROOF)
		fix_route_proof(datagram);
	if (fixes & FIX_STAMP)
		route_stamp_write(datagram->payload, route_stamp_make(hop, datagram->length));
}

static void fix_turn(__u8 *message, size_t size)
{
	if (size >= TURN_CHANNEL_HEADER && turn_is_channel(message[0])) {
		store16(message + 2, htons(size - TURN_CHANNEL_HEADER));
		return;
	}
	if (size < STUN_HEADER_SIZE)
		return;
	store16(message + 2, htons(size - STUN_HEADER_SIZE));
	if (stun_get16(message + size - STUN_FINGERPRINT_SIZE) == STUN_FINGERPRINT)
		store32(message + size - 4, htonl(crc32(0, message, size - STUN_FINGERPRINT_SIZE) ^
						  STUN_FINGERPRINT_MASK));
}

static void fix_lengths(const struct datagram *datagram)
{
	size_t length = sizeof(struct udphdr) + datagram->length;

	store16(datagram->udp + offsetof(struct udphdr, len), htons(length));
	if (datagram->ipv4)
		store16(datagram->ip + offsetof(struct iphdr, tot_len),
			htons(sizeof(struct iphdr) + length));
	else
		store16(datagram->ip + offsetof(struct ip6_hdr, ip6_plen), htons(length));
}

static void fix_checksum(const struct datagram *datagram, bool partial)
{
	__u8 *check = datagram->udp + offsetof(struct udphdr, check);
	__u16 whole;

	store16(check, path_pseudo_sum(&datagram->path, datagram->length));
	whole = ~ones_sum(0, datagram->udp, sizeof(struct udphdr) + datagram->length);
	if (!partial)
		store16(check, whole ?: 0xffff);
}

void frame_fix(struct frame *frame, __u8 fixes)
{
	struct datagram datagram;

	if (!datagram_locate(&datagram, frame))
		return;
	if (fixes & FIX_LENGTHS)
		fix_lengths(&datagram);
	if (!datagram_read(&datagram, frame))
		return;
	if (datagram.path.local_port == rig.relay.config.port &&
	    datagram.length >= sizeof(struct route_prefix))
		fix_route(&datagram, fixes);
	if (datagram.path.local_port == htons(TURN_PORT) && fixes & FIX_PROOF)
		fix_turn(datagram.payload, datagram.length);
	if (fixes & (FIX_CHECKSUM | FIX_PARTIAL_CHECKSUM))
		fix_checksum(&datagram, fixes & FIX_PARTIAL_CHECKSUM);
}
