// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <sodium.h>
#include <string.h>

#include "control_wire.h"

#define CONTROL_VERSION 1
#define ADDRESS_IPV4 1
#define HEADER_SIZE (1 + sizeof(struct control_address))
#define SEAL_SIZE (crypto_box_MACBYTES + XRELAY_NONCE_SIZE)
#define SMALLEST_BODY 64
#define SIGNATURE_SIZE 32
/* "XRLC". Marks counters after the first 150, where other backends have stopped reading. */
#define FURTHER_COUNTERS 0x434c5258U

/* Once it has a fault it yields zeros, so that one check at the end is enough. */
struct reader {
	const __u8 *next;
	size_t left;
	const char *fault;
};

static void expect(struct reader *reader, bool condition, const char *fault)
{
	if (!condition && !reader->fault)
		reader->fault = fault;
}

static const void *skip(struct reader *reader, size_t size)
{
	expect(reader, size <= reader->left, "it is cut short");
	if (reader->fault)
		return NULL;
	reader->left -= size;
	reader->next += size;
	return reader->next - size;
}

static void take(struct reader *reader, void *target, size_t size)
{
	const void *source = skip(reader, size);

	if (source)
		memcpy(target, source, size);
	else
		memset(target, 0, size);
}

#define TAKE(reader, value) take(reader, &(value), sizeof(value))
#define PUT(next, value) mempcpy(next, &(value), sizeof(value))

static __u32 take_count(struct reader *reader, __u32 limit, const char *fault)
{
	__u32 count;

	TAKE(reader, count);
	expect(reader, count <= limit, fault);
	return reader->fault ? 0 : count;
}

static __u8 *put_list(__u8 *next, const void *items, __u32 count, size_t item_size)
{
	next = PUT(next, count);
	return count ? mempcpy(next, items, count * item_size) : next;
}

static void take_text(struct reader *reader, char *text)
{
	__u32 length = take_count(reader, CONTROL_MAX_TEXT, "its version text is too long");

	take(reader, text, length);
	text[length] = '\0';
}

static void take_version(struct reader *reader)
{
	__u8 version;

	TAKE(reader, version);
	expect(reader, version == CONTROL_VERSION, "its format is not version 1");
}

struct control_address control_address(struct endpoint endpoint)
{
	return (struct control_address){ ADDRESS_IPV4, endpoint.address, ntohs(endpoint.port) };
}

struct endpoint control_endpoint(struct control_address address)
{
	return (struct endpoint){ address.address, htons(address.port) };
}

static struct endpoint take_address(struct reader *reader)
{
	struct control_address address;

	TAKE(reader, address);
	expect(reader, address.kind == ADDRESS_IPV4, "an address in it is not IPv4");
	return control_endpoint(address);
}

static __u8 *put_address(__u8 *next, struct endpoint endpoint)
{
	const struct control_address address = control_address(endpoint);

	return PUT(next, address);
}

size_t control_update_write(__u8 *plain, const struct control_update *update)
{
	const __u64 *further = update->counters + CONTROL_COUNTERS;
	__u32 further_count = XRELAY_COUNTER_SLOTS - CONTROL_COUNTERS;
	__u8 *next = plain;

	*next++ = CONTROL_VERSION;
	next = put_address(next, update->address);
	next = PUT(next, update->current_time);
	next = PUT(next, update->start_time);
	next = put_list(next, update->samples, update->sample_count, sizeof(*update->samples));
	next = PUT(next, update->load);
	next = put_list(next, update->version, strlen(update->version), 1);
	next = put_list(next, update->counters, CONTROL_COUNTERS, sizeof(__u64));
	while (further_count && !further[further_count - 1])
		further_count--;
	if (further_count) {
		store32(next, FURTHER_COUNTERS);
		next = put_list(next + sizeof(__u32), further, further_count, sizeof(__u64));
	}
	return next - plain;
}

/* Whatever else follows the 150 is no fault, and a newer relay may have more than we know. */
static void take_further_counters(struct reader reader, __u64 *counters)
{
	const __u32 room = XRELAY_COUNTER_SLOTS - CONTROL_COUNTERS;
	__u32 mark, count;

	memset(counters, 0, room * sizeof(*counters));
	TAKE(&reader, mark);
	TAKE(&reader, count);
	if (mark == FURTHER_COUNTERS)
		take(&reader, counters, (count < room ? count : room) * sizeof(*counters));
}

const char *control_update_read(struct control_update *update, const __u8 *plain, size_t size)
{
	struct reader reader = { .next = plain, .left = size };
	__u32 counters;

	take_version(&reader);
	update->address = take_address(&reader);
	TAKE(&reader, update->current_time);
	TAKE(&reader, update->start_time);
	update->sample_count = take_count(&reader, CONTROL_MAX_SAMPLES, "it has over 1000 samples");
	update->samples = skip(&reader, update->sample_count * sizeof(*update->samples));
	TAKE(&reader, update->load);
	take_text(&reader, update->version);
	TAKE(&reader, counters);
	expect(&reader, counters == CONTROL_COUNTERS, "it does not have 150 counters");
	take(&reader, update->counters, CONTROL_COUNTERS * sizeof(__u64));
	take_further_counters(reader, update->counters + CONTROL_COUNTERS);
	return reader.fault;
}

const char *control_update_sender(struct endpoint *sender, const __u8 *body, size_t size)
{
	struct reader reader = { .next = body, .left = size };

	expect(&reader, size >= SMALLEST_BODY, "it is cut short");
	take_version(&reader);
	*sender = take_address(&reader);
	return reader.fault;
}

size_t control_update_seal(__u8 *body, size_t size, const __u8 *nonce,
			   const struct fleet_secret *secret)
{
	crypto_box_easy_afternm(body + HEADER_SIZE, body + HEADER_SIZE, size - HEADER_SIZE, nonce,
				secret->box_key);
	memcpy(body + size + crypto_box_MACBYTES, nonce, XRELAY_NONCE_SIZE);
	return size + SEAL_SIZE;
}

size_t control_update_open(__u8 *plain, const __u8 *body, size_t size,
			   const struct fleet_secret *secret)
{
	memcpy(plain, body, HEADER_SIZE);
	if (crypto_box_open_easy_afternm(plain + HEADER_SIZE, body + HEADER_SIZE,
					 size - HEADER_SIZE - XRELAY_NONCE_SIZE,
					 control_update_nonce(body, size), secret->box_key))
		return 0;
	return size - SEAL_SIZE;
}

size_t control_response_write(__u8 *body, const struct control_response *response)
{
	__u8 *next = body;

	*next++ = CONTROL_VERSION;
	next = PUT(next, response->timestamp);
	next = put_list(next, response->peers, response->peer_count, sizeof(*response->peers));
	next = put_list(next, response->target_version, strlen(response->target_version), 1);
	next = PUT(next, response->magics[MAGIC_NEXT]);
	next = PUT(next, response->magics[MAGIC_CURRENT]);
	next = PUT(next, response->magics[MAGIC_PREVIOUS]);
	next = put_address(next, response->public_address);
	*next++ = response->internal_address.address != 0;
	if (response->internal_address.address)
		next = put_address(next, response->internal_address);
	next = PUT(next, response->relay_public_key);
	next = PUT(next, response->backend_public_key);
	next = PUT(next, response->test_token);
	next = PUT(next, response->ping_key);
	return next - body;
}

const char *control_response_read(struct control_response *response, const __u8 *body, size_t size)
{
	struct reader reader = { .next = body, .left = size };
	__u8 has_internal;

	take_version(&reader);
	TAKE(&reader, response->timestamp);
	response->peer_count = take_count(&reader, CONTROL_MAX_PEERS, "it has over 1024 peers");
	response->peers = skip(&reader, response->peer_count * sizeof(*response->peers));
	for (size_t i = 0; i < response->peer_count && !reader.fault; i++)
		expect(&reader, response->peers[i].address.kind == ADDRESS_IPV4,
		       "a peer in it is not IPv4");
	take_text(&reader, response->target_version);
	TAKE(&reader, response->magics[MAGIC_NEXT]);
	TAKE(&reader, response->magics[MAGIC_CURRENT]);
	TAKE(&reader, response->magics[MAGIC_PREVIOUS]);
	response->public_address = take_address(&reader);
	TAKE(&reader, has_internal);
	response->internal_address = has_internal ? take_address(&reader) : (struct endpoint){};
	TAKE(&reader, response->relay_public_key);
	TAKE(&reader, response->backend_public_key);
	TAKE(&reader, response->test_token);
	TAKE(&reader, response->ping_key);
	return reader.fault;
}

static void signature(__u8 *result, const __u8 *body, size_t size, const __u8 *nonce,
		      const struct fleet_secret *secret)
{
	crypto_generichash_state state;

	crypto_generichash_init(&state, (const __u8 *)secret->token_keys,
				sizeof(secret->token_keys), SIGNATURE_SIZE);
	crypto_generichash_update(&state, nonce, XRELAY_NONCE_SIZE);
	crypto_generichash_update(&state, body, size);
	crypto_generichash_final(&state, result, SIGNATURE_SIZE);
}

size_t control_response_sign(__u8 *body, size_t size, const __u8 *nonce,
			     const struct fleet_secret *secret)
{
	signature(body + size, body, size, nonce, secret);
	return size + SIGNATURE_SIZE;
}

bool control_response_is_signed(const __u8 *body, size_t size, const __u8 *nonce,
				const struct fleet_secret *secret)
{
	__u8 expected[SIGNATURE_SIZE];

	if (size < SIGNATURE_SIZE)
		return false;
	signature(expected, body, size - SIGNATURE_SIZE, nonce, secret);
	return !sodium_memcmp(expected, body + size - SIGNATURE_SIZE, SIGNATURE_SIZE);
}
