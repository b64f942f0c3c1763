// SPDX-License-Identifier: GPL-2.0 OR MIT
/* STUN's messages and ChannelData, built the slow and obvious way. */
#include <string.h>

#include "random.h"
#include "turn_rig.h"

struct packet message_begin(__u64 *random, __u16 type)
{
	return packet_join(PACKET(type >> 8, type, 0, 0, 0x21, 0x12, 0xa4, 0x42),
			   packet_random(random, 12));
}

struct packet message_like(const __u8 *bytes, __u16 type)
{
	struct packet message = message_begin(&(__u64){ 0 }, type);

	memcpy(message.bytes + 8, bytes + 8, 12);
	return message;
}

/* An attribute begins in the same way. */
struct packet channel_data(__u16 channel, struct packet data)
{
	return packet_join(PACKET(channel >> 8, channel, data.length >> 8, data.length), data);
}

void message_add(struct packet *message, __u16 type, struct packet value, __u8 padding)
{
	*message = packet_join(*message, channel_data(type, value));
	while (message->length % 4)
		packet_put(message, padding, 1);
	store16(message->bytes + 2, htons(message->length - 20));
}

void message_add_address(struct packet *message, __u16 type, const union xrelay_ip *ip, __be16 port)
{
	bool ipv4 = xrelay_ip_is_v4(ip);
	struct packet value = PACKET(0, ipv4 ? 1 : 2);

	packet_put(&value, port, 2);
	for (int i = ipv4 ? 12 : 0; i < 16; i++)
		packet_put(&value, ip->bytes[i], 1);
	if (type == STUN_XOR_MAPPED_ADDRESS || type == STUN_XOR_PEER_ADDRESS)
		for (size_t i = 2; i < value.length; i++)
			value.bytes[i] ^= message->bytes[i < 4 ? i + 2 : i];
	message_add(message, type, value, 0);
}

void message_add_fingerprint(struct packet *message)
{
	size_t covered = message->length;
	__u32 crc = 0xffffffff;

	message_add(message, STUN_FINGERPRINT, PACKET(0, 0, 0, 0), 0);
	for (size_t i = 0; i < covered; i++) {
		crc ^= message->bytes[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	store32(message->bytes + covered + 4, htonl(~crc ^ 0x5354554e));
}
