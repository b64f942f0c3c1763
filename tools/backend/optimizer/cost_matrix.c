// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The cost matrix: the relays, and the cost of the link between every two. */
#include "fatal.h"
#include "matrix.h"

enum { VERSION_WITHOUT_PRICES = 1, VERSION_WITH_PRICES };
enum { ADDRESS_NONE, ADDRESS_IPV4 };

#define ADDRESS_KIND_BITS 2
#define NAME_LENGTH_BITS 6

#define TRUNCATED "the cost matrix is cut short; fetch all of it again"
#define FETCH_AGAIN "it is damaged, so fetch it again"

_Static_assert(FLEET_MAX_RELAYS == 1000 && FLEET_MAX_NAME == 62, "the messages name these");

static void put_relay(struct bit_writer *writer, const struct fleet_relay *relay)
{
	bool has_address = relay->address.address || relay->address.port;
	size_t name_length = strnlen(relay->name, FLEET_MAX_NAME);

	put_u64(writer, relay->id);
	put_bits(writer, has_address ? ADDRESS_IPV4 : ADDRESS_NONE, ADDRESS_KIND_BITS);
	if (has_address) {
		put_bytes(writer, &relay->address.address, sizeof(relay->address.address));
		put_bits(writer, ntohs(relay->address.port), 16);
	}
	put_bits(writer, name_length, NAME_LENGTH_BITS);
	put_bytes(writer, relay->name, name_length);
	put_float(writer, relay->latitude);
	put_float(writer, relay->longitude);
	put_u64(writer, relay->datacenter_id);
}

void put_relays(struct bit_writer *writer, const struct fleet *fleet)
{
	put_bits(writer, fleet->count, 32);
	for (size_t i = 0; i < fleet->count; i++)
		put_relay(writer, &fleet->relays[i]);
}

void put_dest_flags(struct bit_writer *writer, const struct fleet *fleet)
{
	for (size_t i = 0; i < fleet->count; i++)
		put_bits(writer, fleet->relays[i].dest, 1);
}

void put_costs_and_prices(struct bit_writer *writer, const struct fleet *fleet, const __u8 *costs)
{
	put_bytes(writer, costs, pair_count(fleet->count));
	for (size_t i = 0; i < fleet->count; i++)
		put_bytes(writer, &fleet->relays[i].price, 1);
}

struct bytes cost_matrix_write(const struct fleet *fleet, const __u8 *costs)
{
	struct bit_writer writer = bit_writer_to_memory(matrix_size_limit(fleet->count));

	put_bits(&writer, VERSION_WITH_PRICES, 32);
	put_relays(&writer, fleet);
	put_costs_and_prices(&writer, fleet, costs);
	put_dest_flags(&writer, fleet);
	return bit_writer_take(&writer);
}

static const char *get_relay(struct bit_reader *reader, struct fleet_relay *relay)
{
	size_t kind, name_length;

	relay->id = get_u64(reader);
	kind = get_bits(reader, ADDRESS_KIND_BITS);
	if (kind > ADDRESS_IPV4)
		return "the cost matrix has a relay whose address is not IPv4; give it an IPv4 address";
	if (kind == ADDRESS_IPV4) {
		get_bytes(reader, &relay->address.address, sizeof(relay->address.address));
		relay->address.port = htons(get_bits(reader, 16));
	}
	name_length = get_bits(reader, NAME_LENGTH_BITS);
	if (name_length > FLEET_MAX_NAME)
		return "the cost matrix has a relay name of more than 62 bytes; shorten it";
	get_bytes(reader, relay->name, name_length);
	relay->latitude = get_float(reader);
	relay->longitude = get_float(reader);
	relay->datacenter_id = get_u64(reader);
	if (reader->truncated)
		return TRUNCATED;
	if (strlen(relay->name) != name_length)
		return "the cost matrix has a zero byte in a relay name; " FETCH_AGAIN;
	return NULL;
}

static const char *get_body(struct bit_reader *reader, __u32 version, struct fleet *fleet,
			    __u8 *costs)
{
	for (size_t i = 0; i < fleet->count; i++) {
		const char *problem = get_relay(reader, &fleet->relays[i]);

		if (problem)
			return problem;
	}
	get_bytes(reader, costs, pair_count(fleet->count));
	for (size_t i = 0; version == VERSION_WITH_PRICES && i < fleet->count; i++)
		get_bytes(reader, &fleet->relays[i].price, 1);
	for (size_t i = 0; i < fleet->count; i++)
		fleet->relays[i].dest = get_bits(reader, 1);
	get_padding(reader);

	if (reader->truncated)
		return TRUNCATED;
	if (reader->position / 8 < reader->size)
		return "more bytes follow the cost matrix; give one matrix and nothing else";
	if (reader->bad_padding)
		return "the cost matrix has padding that is not zero; " FETCH_AGAIN;
	return NULL;
}

const char *cost_matrix_read(const __u8 *data, size_t size, struct fleet **fleet, __u8 **costs)
{
	struct bit_reader reader = { .data = data, .size = size };
	__u32 version = get_bits(&reader, 32);
	size_t count = get_bits(&reader, 32);
	const char *problem;

	*fleet = NULL;
	*costs = NULL;
	if (!size)
		return "the cost matrix is empty; give what a backend serves as /cost_matrix";
	if (reader.truncated)
		return TRUNCATED;
	if (version != VERSION_WITHOUT_PRICES && version != VERSION_WITH_PRICES)
		return "not a cost matrix of version 1 or 2; give what a backend serves as /cost_matrix";
	if (count > FLEET_MAX_RELAYS)
		return "the cost matrix has more than 1000 relays; split the fleet";
	if (count + pair_count(count) > size)
		return TRUNCATED;

	*fleet = allocated(calloc(1, sizeof(**fleet) + count * sizeof(struct fleet_relay)));
	(*fleet)->count = count;
	*costs = allocated(malloc(pair_count(count) ?: 1));
	problem = get_body(&reader, version, *fleet, *costs);
	if (problem) {
		free(*fleet);
		free(*costs);
		*fleet = NULL;
		*costs = NULL;
	}
	return problem;
}
