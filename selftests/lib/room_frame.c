// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Frames of either family, with tags, and the rooms' packets. */
#include <err.h>
#include <netinet/ip6.h>
#include <sodium.h>
#include <string.h>

#include "random.h"
#include "room.h"

union xrelay_ip ip_make(const char *text)
{
	union xrelay_ip ip = { .words[2] = htonl(0xffff) };

	if (!inet_pton(AF_INET, text, &ip.words[3]) && !inet_pton(AF_INET6, text, &ip))
		errx(1, "%s is no address", text);
	return ip;
}

struct udp_path path_make(const char *address, __u16 port, __u16 relay_port)
{
	union xrelay_ip peer = ip_make(address);

	return (struct udp_path){
		.peer = peer,
		.local = ip_make(xrelay_ip_is_v4(&peer) ? "192.0.2.1" : "2001:db8::1"),
		.peer_port = htons(port),
		.local_port = htons(relay_port),
		.link = { { 2, 1, peer.bytes[14], peer.bytes[15], port >> 8, port },
			  { 2, 0, 192, 0, 2, 1 } },
	};
}

size_t path_network_offset(const struct udp_path *path)
{
	return ETH_HLEN + 4 * (!!path->link.vlans[0] + !!path->link.vlans[1]);
}

size_t path_payload_offset(const struct udp_path *path)
{
	return path_network_offset(path) + sizeof(struct udphdr) +
	       (xrelay_ip_is_v4(&path->peer) ? sizeof(struct iphdr) : sizeof(struct ip6_hdr));
}

__u16 path_pseudo_sum(const struct udp_path *path, size_t length)
{
	size_t skip = xrelay_ip_is_v4(&path->peer) ? 12 : 0;
	__u32 sum = htons(sizeof(struct udphdr) + length) + htons(IPPROTO_UDP);

	sum = ones_sum(sum, path->peer.bytes + skip, sizeof(path->peer) - skip);
	return ones_sum(sum, path->local.bytes + skip, sizeof(path->local) - skip);
}

static void append(struct frame *frame, const void *bytes, size_t size)
{
	memcpy(frame->bytes + frame->size, bytes, size);
	frame->size += size;
}

static void append16(struct frame *frame, __u16 value)
{
	append(frame, &(__be16){ htons(value) }, sizeof(value));
}

/* What comes in has marks of its sender's in every field that the relay must not copy. */
static void append_ip(struct frame *frame, const union xrelay_ip *from, const union xrelay_ip *to,
		      size_t length, bool inward, __be16 id)
{
	struct iphdr four = {
		.version = IPVERSION,
		.ihl = sizeof(four) / 4,
		.tos = inward ? IPTOS_DSCP_EF : 0,
		.tot_len = htons(sizeof(four) + length),
		.id = id,
		.frag_off = inward ? htons(IP_DF) : 0,
		.ttl = inward ? 7 : IPDEFTTL,
		.protocol = IPPROTO_UDP,
		.saddr = from->words[3],
		.daddr = to->words[3],
	};
	struct ip6_hdr six = {
		.ip6_flow = htonl(inward ? 0x6b812345 : 0x60000000),
		.ip6_plen = htons(length),
		.ip6_nxt = IPPROTO_UDP,
		.ip6_hlim = four.ttl,
	};

	if (xrelay_ip_is_v4(from)) {
		four.check = ~ones_sum(0, &four, sizeof(four));
		append16(frame, ETHERTYPE_IP);
		append(frame, &four, sizeof(four));
	} else {
		memcpy(&six.ip6_src, from, sizeof(*from));
		memcpy(&six.ip6_dst, to, sizeof(*to));
		append16(frame, ETHERTYPE_IPV6);
		append(frame, &six, sizeof(six));
	}
}

static void build(struct frame *frame, const struct udp_path *path, const struct packet *packet,
		  bool inward, __be16 id)
{
	const struct xrelay_link *link = &path->link;
	struct udphdr udp = { .source = inward ? path->peer_port : path->local_port,
			      .dest = inward ? path->local_port : path->peer_port,
			      .len = htons(sizeof(udp) + packet->length) };
	__u16 sum = ones_sum(path_pseudo_sum(path, packet->length), &udp, sizeof(udp));

	frame->size = 0;
	append(frame, inward ? link->relay_mac : link->peer_mac, ETH_ALEN);
	append(frame, inward ? link->peer_mac : link->relay_mac, ETH_ALEN);
	for (int i = 0; i < 2 && link->vlans[i]; i++) {
		append16(frame, link->vlans[i] & XRELAY_VLAN_8021AD ? ETH_P_8021AD : ETH_P_8021Q);
		append16(frame, link->vlans[i] & ~XRELAY_VLAN_8021AD);
	}
	append_ip(frame, inward ? &path->peer : &path->local, inward ? &path->local : &path->peer,
		  ntohs(udp.len), inward, id);
	sum = ~ones_sum(sum, packet->bytes, packet->length);
	udp.check = sum ?: 0xffff;
	append(frame, &udp, sizeof(udp));
	append(frame, packet->bytes, packet->length);
}

void frame_from(struct frame *frame, const struct udp_path *path, const struct packet *packet)
{
	build(frame, path, packet, true, htons(0x1234));
}

void frame_to(struct frame *frame, const struct udp_path *path, const struct packet *packet,
	      __be16 ip_id)
{
	build(frame, path, packet, false, ip_id);
}

void packet_put(struct packet *packet, __u64 value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		packet->bytes[packet->length++] = value >> 8 * i;
}

struct packet packet_join(struct packet head, struct packet tail)
{
	memcpy(head.bytes + head.length, tail.bytes, tail.length);
	head.length += tail.length;
	return head;
}

struct packet packet_random(__u64 *random, size_t length)
{
	struct packet packet = { length, {} };

	random_fill(random, packet.bytes, length);
	return packet;
}

struct packet packet_hex(const char *hex)
{
	struct packet packet = {};

	if (sodium_hex2bin(packet.bytes, sizeof(packet.bytes), hex, strlen(hex), " ",
			   &packet.length, NULL))
		errx(1, "%s is not hexadecimal", hex);
	return packet;
}

struct packet packet_sized(struct packet packet, size_t length)
{
	while (packet.length < length)
		packet_put(&packet, 0, 1);
	packet.length = length;
	return packet;
}

static struct packet edgegap_header(__u64 user, __u8 type)
{
	struct packet packet = {};

	packet_put(&packet, user, 8);
	packet_put(&packet, type, 1);
	return packet;
}

struct packet edgegap_ping(__u64 user)
{
	return edgegap_header(user, 1);
}

struct packet edgegap_from_player(__u64 user, struct packet payload)
{
	return packet_join(edgegap_header(user, 2), payload);
}

struct packet edgegap_to_host(__u32 connection, struct packet payload)
{
	struct packet packet = PACKET(2);

	packet_put(&packet, connection, 4);
	return packet_join(packet, payload);
}

struct packet edgegap_from_host(__u64 user, __u32 connection, struct packet payload)
{
	struct packet packet = edgegap_header(user, 2);

	packet_put(&packet, connection, 4);
	return packet_join(packet, payload);
}

struct packet edgegap_to_player(struct packet payload)
{
	return packet_join(PACKET(2), payload);
}

struct packet promul_unreliable(__u8 number, __u64 id, struct packet data)
{
	struct packet packet = PACKET(1 | number << 5, 0);

	packet_put(&packet, id, 8);
	return packet_join(packet, data);
}

struct packet promul_sequenced(__u8 number, __u16 sequence, __u64 id, struct packet data)
{
	struct packet packet = PACKET(2 | number << 5, sequence, sequence >> 8, 1, 0);

	packet_put(&packet, id, 8);
	return packet_join(packet, data);
}

struct packet promul_probe(__u8 first, __u32 size)
{
	struct packet packet = PACKET(first);

	packet_put(&packet, size, 4);
	packet = packet_sized(packet, size - 4);
	packet_put(&packet, size, 4);
	return packet;
}
