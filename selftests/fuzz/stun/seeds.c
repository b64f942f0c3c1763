// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Calls of each kind, unsigned: the fixes sign them. */
#include "stun.h"

#define SIGNED (FIX_HEADER | FIX_CREDENTIALS | FIX_SHA1)

static struct message message;

static void begin(__u16 type)
{
	message = (struct message){ STUN_HEADER_SIZE };
	store32(message.bytes, stun_heading(type, 0));
	store32(message.bytes + 4, htonl(STUN_COOKIE));
}

static void add_word(__u16 type, __u32 word)
{
	message_add(&message, type, &(__be32){ htonl(word) }, sizeof(word));
}

static void add_peer(const union xrelay_ip *peer, __u16 port)
{
	message.size = stun_write_address(message.bytes, message.size, STUN_XOR_PEER_ADDRESS, peer,
					  htons(port));
}

static void finish(int client, __u8 fixes)
{
	seed_add((struct step){ .fixes = fixes, .who = client, .wait = 1 }, message.bytes,
		 message.size);
}

static void allocate(int client, __u8 fixes, __u16 wish, __u32 value)
{
	begin(STUN_ALLOCATE);
	add_word(STUN_TRANSPORT, IPPROTO_UDP << 24);
	add_word(wish, value);
	finish(client, fixes);
}

static void use_peer(int client, __u8 fixes, const char *address, __u16 port)
{
	struct {
		union xrelay_ip ip;
		__be16 port;
		char data[6];
	} peer = { .port = htons(port), .data = "hello" };

	ip_parse((struct in6_addr *)&peer.ip, address);
	begin(STUN_CREATE_PERMISSION);
	add_peer(&peer.ip, port);
	finish(client, fixes);
	begin(STUN_SEND_INDICATION);
	add_peer(&peer.ip, port);
	message_add(&message, STUN_DATA, "hello", 5);
	finish(client, FIX_HEADER);
	seed_add((struct step){ .action = ACTION_FROM_PEER, .who = client }, &peer, sizeof(peer));
	begin(STUN_CHANNEL_BIND);
	add_word(STUN_CHANNEL_NUMBER, 0x4000 << 16);
	add_peer(&peer.ip, port);
	finish(client, fixes);
	seed_add((struct step){ .who = client }, "\x40\0\0\5hello", 9);
	seed_add((struct step){ .action = ACTION_FROM_PEER, .who = client }, &peer, sizeof(peer));
}

static void seed_call(int client, __u8 fixes)
{
	bool ipv6 = client % 2;

	allocate(client, fixes, STUN_ADDRESS_FAMILY, (ipv6 ? STUN_IPV6 : STUN_IPV4) << 24);
	use_peer(client, fixes, ipv6 ? "2001:db8:2::9" : "203.0.113.9", 31000);
	begin(STUN_REFRESH);
	add_word(STUN_LIFETIME, client % 3 * 600);
	finish(client, fixes);
	seed_save();
}

void fuzz_seed(void)
{
	static const __u8 signings[CLIENTS] = { SIGNED,
						SIGNED | FIX_FINGERPRINT,
						SIGNED | FIX_SHA256,
						SIGNED | FIX_SHA256 | FIX_SHA256_KEY,
						SIGNED | FIX_OTHER_USER,
						SIGNED };

	for (int client = 0; client < CLIENTS; client++)
		seed_call(client, signings[client]);
	begin(STUN_BINDING);
	finish(0, FIX_HEADER);
	add_word(STUN_CHANGE_REQUEST, 6);
	finish(0, FIX_HEADER | FIX_FINGERPRINT);
	allocate(0, FIX_HEADER, STUN_LIFETIME, 600);
	seed_add((struct step){ .action = ACTION_SETTING, .who = 1 }, NULL, 0);
	allocate(0, SIGNED, STUN_PASSWORD_ALGORITHM, 1 << 16);
	seed_save();
	/* One of these is the port that the first client gets. */
	for (int port = 50000; port < 50008; port += 2) {
		allocate(0, SIGNED, STUN_EVEN_PORT, 0x80U << 24);
		allocate(3, SIGNED | FIX_TOKEN, STUN_LIFETIME, 600);
		use_peer(0, SIGNED, "192.0.2.1", port + 1);
		use_peer(3, SIGNED, "192.0.2.1", port);
		seed_save();
	}
	for (int counter = COUNTER_TURN_BINDING_ANSWERED; counter <= COUNTER_TURN_HAIRPINNED;
	     counter++)
		assert(tally.packets[counter]);
}
