/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* STUN (RFC 8489) and TURN (RFC 8656) on the wire, and what both program and daemon write. */
#ifndef XRELAY_TURN_WIRE_H
#define XRELAY_TURN_WIRE_H

#include "udp_path.h"

#define STUN_COOKIE 0x2112a442
#define STUN_HEADER_SIZE 20
#define STUN_ID_OFFSET 8
#define STUN_ID_SIZE 12
#define STUN_ATTRIBUTE_HEADER 4
#define STUN_FINGERPRINT_SIZE 8
#define STUN_FINGERPRINT_MASK 0x5354554e
#define STUN_PADDED(length) (((length) + 3) & ~3U)

#define TURN_CHANNEL_HEADER 4
/* That of a Data indication from an IPv6 peer. */
#define TURN_MAX_PREFIX 48

enum stun_type {
	STUN_BINDING = 0x0001,
	STUN_ALLOCATE = 0x0003,
	STUN_REFRESH = 0x0004,
	STUN_CREATE_PERMISSION = 0x0008,
	STUN_CHANNEL_BIND = 0x0009,
	STUN_SEND_INDICATION = 0x0016,
	STUN_DATA_INDICATION = 0x0017,
	/* These are added to a method. A request has none of their bits. */
	STUN_INDICATION = 0x0010,
	STUN_SUCCESS = 0x0100,
	STUN_ERROR = 0x0110,
};

enum stun_attribute {
	STUN_MAPPED_ADDRESS = 0x0001,
	STUN_CHANGE_REQUEST = 0x0003,
	STUN_USERNAME = 0x0006,
	STUN_INTEGRITY = 0x0008,
	STUN_ERROR_CODE = 0x0009,
	STUN_UNKNOWN_ATTRIBUTES = 0x000a,
	STUN_CHANNEL_NUMBER = 0x000c,
	STUN_LIFETIME = 0x000d,
	STUN_XOR_PEER_ADDRESS = 0x0012,
	STUN_DATA = 0x0013,
	STUN_REALM = 0x0014,
	STUN_NONCE = 0x0015,
	STUN_XOR_RELAYED_ADDRESS = 0x0016,
	STUN_ADDRESS_FAMILY = 0x0017,
	STUN_EVEN_PORT = 0x0018,
	STUN_TRANSPORT = 0x0019,
	STUN_DONT_FRAGMENT = 0x001a,
	STUN_INTEGRITY_SHA256 = 0x001c,
	STUN_PASSWORD_ALGORITHM = 0x001d,
	STUN_XOR_MAPPED_ADDRESS = 0x0020,
	STUN_RESERVATION_TOKEN = 0x0022,
	/* From here on, one that is not known may be ignored. */
	STUN_OPTIONAL = 0x8000,
	STUN_PASSWORD_ALGORITHMS = 0x8002,
	STUN_FINGERPRINT = 0x8028,
	STUN_RESPONSE_ORIGIN = 0x802b,
	STUN_OTHER_ADDRESS = 0x802c,
};

enum stun_family { STUN_IPV4 = 1, STUN_IPV6 };

static XRELAY_INLINE __u16 stun_get16(const void *from)
{
	return __builtin_bswap16(load16(from));
}

static XRELAY_INLINE __u32 stun_get32(const void *from)
{
	return __builtin_bswap32(load32(from));
}

/* The first word of a message, an attribute or ChannelData. */
static XRELAY_INLINE __u32 stun_heading(__u16 type, __u16 length)
{
	return __builtin_bswap32((__u32)type << 16 | length);
}

/* Older clients use all of 0x4000 to 0x7fff, where RFC 8656 stops at 0x4fff. */
static XRELAY_INLINE bool turn_is_channel(__u8 first_byte)
{
	return first_byte >> 6 == 1;
}

/* Given at least a header. */
static XRELAY_INLINE bool stun_header_is_sound(const __u8 *message, __u64 size)
{
	return !(message[0] >> 6) && stun_get32(message + 4) == STUN_COOKIE && !(size & 3) &&
	       stun_get16(message + 2) == size - STUN_HEADER_SIZE;
}

/* The value of an XOR address attribute of @message. */
static XRELAY_INLINE bool stun_read_address(const __u8 *message, const __u8 *value, __u64 length,
					    union xrelay_ip *ip, __be16 *port)
{
	if (length == 8 && value[1] == STUN_IPV4) {
		xrelay_ip_set_v4(ip, (__force __be32)(load32(value + 4) ^ load32(message + 4)));
	} else if (length == 20 && value[1] == STUN_IPV6) {
		ip->halves[0] = load64(value + 4) ^ load64(message + 4);
		ip->halves[1] = load64(value + 12) ^ load64(message + 12);
		/* An IPv4-mapped one would pass for IPv4. It becomes ::, which nobody may reach. */
		if (xrelay_ip_is_v4(ip))
			ip->halves[1] = 0;
	} else {
		return false;
	}
	*port = (__force __be16)(load16(value + 2) ^ load16(message + 4));
	return true;
}

/* Writes the attribute at offset @at of @message, and returns where it ends. */
static XRELAY_INLINE __u64 stun_write_address(__u8 *message, __u64 at, enum stun_attribute type,
					      const union xrelay_ip *ip, __be16 port)
{
	bool masked = type != STUN_MAPPED_ADDRESS && type < STUN_OPTIONAL;
	__u64 mask = masked ? load64(message + 4) : 0;
	__u8 *attribute = message + at;

	store16(attribute + 6, (__force __u16)port ^ mask);
	if (xrelay_ip_is_v4(ip)) {
		store32(attribute, stun_heading(type, 8));
		store16(attribute + 4, STUN_IPV4 << 8);
		store32(attribute + 8, (ip->halves[1] >> 32) ^ mask);
		return at + 12;
	}
	store32(attribute, stun_heading(type, 20));
	store16(attribute + 4, STUN_IPV6 << 8);
	store64(attribute + 8, ip->halves[0] ^ mask);
	store64(attribute + 16, ip->halves[1] ^ (masked ? load64(message + 12) : 0));
	return at + 24;
}

/* What goes before @length bytes of data and their padding, given the id. Returns its size. */
static XRELAY_INLINE __u64 turn_write_indication(__u8 *prefix, const union xrelay_ip *peer,
						 __be16 port, __u32 length)
{
	__u64 size;

	store32(prefix + 4, __builtin_bswap32(STUN_COOKIE));
	size = stun_write_address(prefix, STUN_HEADER_SIZE, STUN_XOR_PEER_ADDRESS, peer, port);
	store32(prefix + size, stun_heading(STUN_DATA, length));
	size += STUN_ATTRIBUTE_HEADER;
	store32(prefix,
		stun_heading(STUN_DATA_INDICATION, size - STUN_HEADER_SIZE + STUN_PADDED(length)));
	return size;
}

#endif /* XRELAY_TURN_WIRE_H */
