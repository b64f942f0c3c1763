// SPDX-License-Identifier: GPL-2.0 OR MIT
/* VLAN tags in every pairing of sender and receiver, with headroom and without. */
#include "harness.h"

struct tags {
	size_t size;
	__u8 bytes[8];
};

static const struct tags taggings[] = {
	{ 0, {} },
	{ 4, { 0x81, 0x00, 0x00, 0x0a } },
	{ 8, { 0x88, 0xa8, 0x0f, 0xfe, 0x81, 0x00, 0x01, 0x23 } },
};

RELAY_FIXTURE(links, 64, false)

static int send_tagged(struct relay *r, const struct host *from, struct route_packet *packet,
		       const struct tags *tags, size_t padding)
{
	__u8 *type = r->in.bytes + offsetof(struct ether_header, ether_type);

	relay_prepare(r, from, packet);
	memmove(type + tags->size, type, r->in.size);
	memcpy(type, tags->bytes, tags->size);
	r->in.size += tags->size + padding;
	return relay_run(r);
}

/* Did it leave with these tags? If so they are taken off, for the rest to be compared. */
static bool left_tagged(struct relay *r, const struct tags *tags)
{
	__u8 *type = r->out.bytes + offsetof(struct ether_header, ether_type);

	if (r->changes[COUNTER_BYTES_SENT] != r->out.size ||
	    memcmp(type, tags->bytes, tags->size) != 0)
		return false;
	r->out.size -= tags->size;
	memmove(type, type + tags->size, r->out.size);
	return true;
}

RELAY_TEST(links, each_end_gets_the_tags_it_pinged_with)
{
	struct relay *r = &self->relay;

	for (int i = 0; i < 3 * 3 * 2 * 2; i++) {
		const struct tags *client = &taggings[i % 3], *server = &taggings[i / 3 % 3];
		size_t padding = i / 18 ? 5 : 0;
		struct route_packet packet = make_ping(r, ROUTE_CLIENT_PING, &r->client);

		r->config.assume_no_headroom = i / 9 % 2;
		relay_apply(r);
		r->ticket.session_id++;
		send_tagged(r, &r->client, &packet, client, padding);
		packet.bytes[0]++;
		packet.length = 34;
		ASSERT_TRUE(left_tagged(r, client) && relay_sent(r, &r->client, packet, false));
		packet = make_ping(r, ROUTE_SERVER_PING, &r->server);
		ASSERT_EQ(XDP_TX, send_tagged(r, &r->server, &packet, server, padding));

		packet = make_request(r, ROUTE_REQUEST);
		send_tagged(r, &r->client, &packet, client, padding);
		packet.length -= 111;
		memmove(packet.bytes + 18, packet.bytes + 18 + 111, packet.length - 18);
		ASSERT_TRUE(left_tagged(r, server) && relay_sent(r, &r->server, packet, false));

		for (int sequence = 1; sequence <= 2; sequence++) {
			packet = make_session_packet(r, ROUTE_CLIENT_TO_SERVER, sequence,
						     sequence == 1 ? 1200 : i);
			send_tagged(r, &r->client, &packet, client, padding);
			ASSERT_TRUE(left_tagged(r, server) &&
				    relay_sent(r, &r->server, packet, true));
			packet = make_session_packet(r, ROUTE_SERVER_TO_CLIENT, sequence,
						     sequence == 1 ? i : 1200);
			send_tagged(r, &r->server, &packet, server, padding);
			ASSERT_TRUE(left_tagged(r, client) &&
				    relay_sent(r, &r->client, packet, true));
		}
	}
}

RELAY_TEST(links, a_priority_is_not_echoed_and_foreign_frames_keep_their_tags)
{
	const struct tags priority = { 4, { 0x81, 0x00, 0xa0, 0x00 } };
	struct relay *r = &self->relay;
	struct route_packet packet = make_ping(r, ROUTE_CLIENT_PING, &r->client);

	ASSERT_EQ(XDP_TX, send_tagged(r, &r->client, &packet, &priority, 0));
	EXPECT_EQ(htons(ETHERTYPE_IP), r->out.ethernet.ether_type);
	r->self.endpoint.port++;
	ASSERT_EQ(XDP_PASS, send_tagged(r, &r->client, &packet, &taggings[2], 0));
	EXPECT_EQ(0, memcmp(r->in.bytes, r->out.bytes, r->in.size));
}

TEST_HARNESS_MAIN
