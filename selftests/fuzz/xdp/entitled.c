// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Was the sender entitled to the frame that left? Time and rates play no part here. */
#include "route_stamp.h"
#include "xdp.h"

/* With all four addresses of RFC 5780 in IPv6, and a fingerprint. */
#define LARGEST_BINDING_ANSWER (STUN_HEADER_SIZE + 4 * 24 + STUN_FINGERPRINT_SIZE)

/* A digest of each session packet that has been forwarded. */
static __u64 forwarded[FUZZ_MAX_STEPS];
static size_t forwarded_count;

void entitled_reset(void)
{
	forwarded_count = 0;
}

static bool comes_by(const struct datagram *in, const struct udp_path *path)
{
	return !memcmp(&in->path, path, offsetof(struct udp_path, link));
}

static bool leaves_by(const struct datagram *out, const struct udp_path *path)
{
	return xrelay_ip_equal(&out->path.local, &path->peer) &&
	       xrelay_ip_equal(&out->path.peer, &path->local) &&
	       out->path.local_port == path->peer_port && out->path.peer_port == path->local_port;
}

static bool goes_to(const struct datagram *out, __be32 address, __be16 port)
{
	return out->ipv4 && out->path.local.words[3] == address && out->path.local_port == port;
}

/* Are they the same from these offsets on? */
static bool same_rest(const struct datagram *in, size_t in_at, const struct datagram *out,
		      size_t out_at)
{
	return in->length >= in_at && in->length - in_at == out->length - out_at &&
	       !memcmp(in->payload + in_at, out->payload + out_at, in->length - in_at);
}

/* With either of the two keys that a setting changes between. */
static bool ping_names(const struct datagram *in, __be32 address)
{
	struct route_ping_claim claim = ping_claim(in, address);
	__u8 token[XRELAY_SHA256_SIZE], key[XRELAY_KEY_SIZE];

	memcpy(key, rig.relay.state.ping_key, sizeof(key));
	for (int i = 0; i < 2; i++, key[0] ^= 1) {
		route_ping_token(token, key, &claim);
		if (!sodium_memcmp(token, in->payload + in->length - sizeof(token), sizeof(token)))
			return true;
	}
	return false;
}

static struct route_session session_of(__u64 id, __u8 version)
{
	return MAP_GET(rig.relay.maps.sessions, struct route_session, __u64,
		       session_map_key(id, version));
}

static void check_request(const struct datagram *in, const struct datagram *out)
{
	const size_t prefix = sizeof(struct route_prefix), size = request_token_size(in);
	struct route_session session;
	union {
		struct route_token route;
		struct route_continue_token renewal;
	} token;
	bool authentic = route_open(&token, size, in->payload + prefix,
				    rig.relay.config.secret_key);

	assert(authentic && same_rest(in, prefix + ROUTE_SEALED_SIZE(size), out, prefix));
	if (in->payload[0] == ROUTE_REQUEST) {
		assert(goes_to(out, token.route.next_address, token.route.next_port));
		return;
	}
	session = session_of(token.renewal.session_id, token.renewal.session_version);
	assert(goes_to(out, session.addresses[TO_NEXT], session.ports[TO_NEXT]));
}

static void check_session_packet(const struct datagram *in, const struct datagram *out)
{
	const struct route_session_packet *packet = (const void *)in->payload;
	enum route_direction to = travels_to_server(packet->prefix.type) ? TO_NEXT : TO_PREV;
	struct route_session session = session_of(packet->header.session_id,
						  packet->header.session_version);

	assert(in->length >= sizeof(*packet) && !session.revoked);
	assert(packet->tag ==
	       route_header_tag(session.session_key, packet->prefix.type, &packet->header));
	assert(in->path.peer.words[3] == session.addresses[!to]);
	assert(goes_to(out, session.addresses[to], session.ports[to]));
	assert(same_rest(in, sizeof(packet->prefix), out, sizeof(packet->prefix)));
	for (size_t i = 0; i < forwarded_count; i++)
		assert(forwarded[i] != (packet->tag ^ session.serial));
	forwarded[forwarded_count++] = packet->tag ^ session.serial;
}

static void check_route(const struct datagram *in, const struct datagram *out)
{
	const struct xrelay_config *config = &rig.relay.config;
	__u8 type = in->payload[0];

	assert(out->length >= sizeof(struct route_prefix) && out->length <= in->length);
	assert(route_stamp_plausible(out->payload, &(__u8){ false }));
	assert(out->payload[0] == type + !!ping_size(type));
	if (ping_size(type)) {
		assert(in->length == ping_size(type));
		assert(ping_names(in, config->public_address) ||
		       (type == ROUTE_RELAY_PING && ping_names(in, config->internal_address)));
		assert(goes_to(out, in->path.peer.words[3], in->path.peer_port));
	} else if (request_token_size(in)) {
		check_request(in, out);
	} else {
		check_session_packet(in, out);
	}
}

static bool goes_to_seat(const struct datagram *out, __u32 room, __u32 number)
{
	struct room_seat seat = SEAT(&rig, room_key(room, number));

	return leaves_by(out, &seat.path);
}

static void check_edgegap(const struct datagram *in, const struct datagram *out)
{
	const struct edgegap_header *header = (const void *)in->payload;
	bool from_host = in->path.local_port == htons(HOST_PORT);
	bool known = load64(header) - world_user(0) < WORLD_SEATS;

	assert(in->length >= sizeof(*header) && out->payload[0] == header->type);
	if (header->type == EDGEGAP_PING) {
		assert(leaves_by(out, &in->path) && out->length == 2);
		assert(known || out->payload[1] == EDGEGAP_INVALID);
		return;
	}
	assert(known && header->type == EDGEGAP_DATA);
	assert(goes_to_seat(out, header->session, from_host ? load32(header + 1) : ROOM_HOST_SEAT));
	assert(same_rest(in, sizeof(*header) + (from_host ? 4 : 0), out, from_host ? 1 : 5));
}

static void check_promul(const struct datagram *in, const struct datagram *out)
{
	__u64 key = promul_member_key(&in->path, rig.config.address_seed);
	__u8 kind = PROMUL_KIND(in->payload[0]);
	size_t id = promul_header_size(in->payload[0]) + offsetof(struct promul_message, id);
	struct room_member member;

	if (bpf_map_lookup_elem(rig.members, &key, &member) ||
	    !comes_by(in, &member.bindings[ROOM_PLAYER].path)) {
		assert(in->length && leaves_by(out, &in->path));
		assert(out->length == 1 && out->payload[0] == PROMUL_PEER_NOT_FOUND);
	} else if (kind == PROMUL_PING || kind == PROMUL_MTU_CHECK) {
		assert(member.stage != PROMUL_UNPROVED && leaves_by(out, &in->path));
		assert(out->length ==
		       (kind == PROMUL_PING ? sizeof(struct promul_pong) : in->length));
	} else {
		assert(member.stage == PROMUL_SEATED && same_rest(in, id + 8, out, id + 8));
		assert(goes_to_seat(out, member.room, load64(in->payload + id)));
		assert(load64(out->payload + id) == member.bindings[ROOM_PLAYER].seat);
	}
}

struct data {
	const __u8 *bytes;
	size_t length;
};

/* What ChannelData or an indication holds. */
static struct data unwrapped(const struct datagram *datagram)
{
	const __u8 *message = datagram->payload;
	struct data data = {};
	size_t at;

	if (turn_is_channel(message[0])) {
		data = (struct data){ message + TURN_CHANNEL_HEADER, stun_get16(message + 2) };
		assert(TURN_CHANNEL_HEADER + data.length <= datagram->length);
		return data;
	}
	assert(datagram->length >= STUN_HEADER_SIZE);
	assert(stun_header_is_sound(message, datagram->length));
	for (at = STUN_HEADER_SIZE; at < datagram->length;
	     at += STUN_ATTRIBUTE_HEADER + STUN_PADDED(stun_get16(message + at + 2)))
		if (stun_get16(message + at) == STUN_DATA && !data.bytes)
			data = (struct data){ message + at + STUN_ATTRIBUTE_HEADER,
					      stun_get16(message + at + 2) };
	assert(at == datagram->length && data.bytes);
	return data;
}

static void check_same_data(struct data a, struct data b)
{
	assert(a.length == b.length && !memcmp(a.bytes, b.bytes, a.length));
}

static void check_from_peer(const struct datagram *in, const struct datagram *out,
			    const struct turn_user *user)
{
	assert(xrelay_ip_equal(&in->path.peer, &user->peer.peer) && leaves_by(out, &user->client));
	check_same_data((struct data){ in->payload, in->length }, unwrapped(out));
}

static void check_from_client(const struct datagram *in, const struct datagram *out, size_t number)
{
	struct udp_path peer = turn_users[number].peer;

	peer.peer_port = out->path.local_port;
	if (leaves_by(out, &peer)) {
		assert(ntohs(peer.peer_port) >= 1024);
		check_same_data(unwrapped(in), (struct data){ out->payload, out->length });
		return;
	}
	assert(leaves_by(out, &turn_users[number ^ 2].client) ||
	       leaves_by(out, &turn_users[number].client));
	check_same_data(unwrapped(in), unwrapped(out));
}

static void check_turn(const struct datagram *in, const struct datagram *out)
{
	for (size_t i = 0; i < COUNT_OF(turn_users); i++) {
		if (in->path.local_port == turn_users[i].peer.local_port)
			return check_from_peer(in, out, &turn_users[i]);
		if (comes_by(in, &turn_users[i].client) && stun_get16(in->payload) != STUN_BINDING)
			return check_from_client(in, out, i);
	}
	assert(in->length >= STUN_HEADER_SIZE && stun_get16(in->payload) == STUN_BINDING);
	assert(leaves_by(out, &in->path) && out->length <= LARGEST_BINDING_ANSWER);
	assert(stun_header_is_sound(out->payload, out->length));
	assert(stun_get16(out->payload) == (STUN_BINDING | STUN_SUCCESS));
	assert(!memcmp(in->payload + STUN_ID_OFFSET, out->payload + STUN_ID_OFFSET, STUN_ID_SIZE));
}

void check_entitled(const struct datagram *in, const struct datagram *out)
{
	__u16 port = ntohs(in->path.local_port);

	if (in->path.local_port == rig.relay.config.port)
		check_route(in, out);
	else if (port == HOST_PORT || port == PLAYER_PORT)
		check_edgegap(in, out);
	else if (port == PROMUL_PORT || (port >= FIRST_ROOM_PORT && port <= LAST_ROOM_PORT))
		check_promul(in, out);
	else
		check_turn(in, out);
}
