// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Allocate and Refresh: RFC 8656, sections 7.2 and 8.2. */
#include <sys/param.h>

#include "daemon/rate_limit.h"
#include "request.h"

#define RESERVE_NEXT_PORT 0x80
/* Two ticks of the program's clock at its slowest. */
#define HEAD_START_NS (20 * NSEC_PER_MSEC)

static __u32 lifetime_asked(const struct stun_message *message)
{
	const __u8 *value = stun_value(message, STUN_LIFETIME).bytes;

	return value ? stun_get32(value) : DEFAULT_LIFETIME;
}

static __u32 lifetime_given(const struct stun_message *message)
{
	return MIN(MAX(lifetime_asked(message), DEFAULT_LIFETIME), options.max_lifetime);
}

static void add_lifetime(struct stun_answer *answer, __u32 lifetime)
{
	stun_add(answer, STUN_LIFETIME, &(__be32){ htonl(lifetime) }, sizeof(lifetime));
}

static enum stun_code succeed(struct request *request, const struct turn_book *book)
{
	struct stun_answer *answer = &request->answer;

	answer->size =
		stun_write_address(answer->bytes, answer->size, STUN_XOR_RELAYED_ADDRESS,
				   &config.addresses[turn_slot_address(book->allocation)].outside,
				   htons(book->port));
	add_lifetime(answer, book->lifetime);
	answer->size = stun_write_address(answer->bytes, answer->size, STUN_XOR_MAPPED_ADDRESS,
					  &request->flow->client, request->flow->client_port);
	if (book->token)
		stun_add(answer, STUN_RESERVATION_TOKEN, &book->token, sizeof(book->token));
	return STUN_OK;
}

static bool offers(__u32 index, __u8 family)
{
	const struct turn_address *address = &config.addresses[index % TURN_MAX_ADDRESSES];

	return address->number &&
	       family == (xrelay_ip_is_v4(&address->bound) ? STUN_IPV4 : STUN_IPV6);
}

static __u8 family_asked(const struct stun_message *message)
{
	const __u8 *family = stun_value(message, STUN_ADDRESS_FAMILY).bytes;

	return family ? *family : STUN_IPV4;
}

static enum stun_code check_wishes(const struct stun_message *message)
{
	const __u8 *transport = stun_value(message, STUN_TRANSPORT).bytes;

	if (!transport)
		return STUN_BAD_REQUEST;
	if (*transport != IPPROTO_UDP)
		return STUN_TRANSPORT_UNSUPPORTED;
	if (stun_has(message, STUN_RESERVATION_TOKEN))
		return stun_has(message, STUN_EVEN_PORT) || stun_has(message, STUN_ADDRESS_FAMILY) ?
			       STUN_BAD_REQUEST :
			       STUN_OK;
	for (int i = 0; i < TURN_MAX_ADDRESSES; i++)
		if (offers(i, family_asked(message)))
			return STUN_OK;
	return STUN_FAMILY_UNSUPPORTED;
}

/* The address that the client talks to comes first. */
static bool find_port(const struct request *request, __u64 user, struct port_choice *choice)
{
	const __u8 *token = stun_value(&request->message, STUN_RESERVATION_TOKEN).bytes;
	const __u8 *even = stun_value(&request->message, STUN_EVEN_PORT).bytes;

	if (token)
		return port_redeem(choice, load64(token));
	for (int i = 0; i < TURN_MAX_ADDRESSES; i++) {
		__u32 address = (request->flow->address + i) % TURN_MAX_ADDRESSES;

		if (offers(address, family_asked(&request->message)) &&
		    port_choose(choice, address, even,
				even && *even & RESERVE_NEXT_PORT ? &user : NULL,
				request->allocation))
			return true;
	}
	return false;
}

/* Each allocation begins with a burst, which a user who keeps making new ones does not get. */
static void limit_bursts(struct turn_allocation *shared, __u64 user)
{
	static struct rate_limit bursts;

	bursts.per_second = MAX(options.user_quota / 16, 1);
	bursts.burst = 2 * options.user_quota;
	if (rate_limit_take(&bursts, user))
		return;
	for (int way = 0; way < TURN_DIRECTIONS; way++) {
		shared->traffic[way].packets_full_ns = monotonic_ns() + RATE_BURST_NS -
						       HEAD_START_NS;
		shared->traffic[way].bytes_full_ns = shared->traffic[way].packets_full_ns;
	}
}

/* The allocation that is to be replaced does not count. */
static bool within_quotas(const struct request *request, __u64 user)
{
	const struct allocation *old = request->allocation;
	bool same_user = old && allocation_user_key(&old->book) == user;

	return count_of(USER_ALLOCATIONS, user) - same_user < options.user_quota &&
	       count_of(PARTY_ALLOCATIONS, xrelay_ip_party(&request->flow->client)) - !!old <
		       options.address_quota &&
	       allocations_count() - !!old < options.total_quota;
}

static enum stun_code create(struct request *request)
{
	const struct identity *identity = &request->identity;
	struct turn_book book = { .user_offset = identity->user_offset,
				  .created_ns = monotonic_ns(),
				  .lifetime = lifetime_given(&request->message) };
	struct allocation *allocation;
	struct port_choice choice;
	__u64 user;

	memcpy(book.transaction, request->message.bytes + STUN_ID_OFFSET, STUN_ID_SIZE);
	memcpy(book.keys, identity->keys, sizeof(book.keys));
	memcpy(book.username, identity->username, sizeof(book.username));
	user = allocation_user_key(&book);
	if (!within_quotas(request, user))
		return STUN_QUOTA_REACHED;
	if (!find_port(request, user, &choice))
		return STUN_NO_CAPACITY;
	/* Only now, so that a refusal costs the client nothing. */
	if (request->allocation)
		allocation_give_way(request->allocation, choice.fd);
	book.allocation = choice.slot;
	book.port = choice.port;
	book.token = choice.token;
	allocation = allocation_create(request->flow, &book, choice.fd);
	if (!allocation)
		return STUN_NO_CAPACITY;
	limit_bursts(allocation->shared, user);
	if (request->connection)
		connection_hold(request->connection, allocation);
	return succeed(request, &book);
}

enum stun_code method_allocate(struct request *request)
{
	struct allocation *old = request->allocation;
	enum stun_code code = check_wishes(&request->message);

	if (old && !strcmp(old->book.username, request->identity.username) &&
	    !memcmp(old->book.transaction, request->message.bytes + STUN_ID_OFFSET, STUN_ID_SIZE))
		return succeed(request, &old->book);
	/* Only who is at this address and port now can have a nonce for it that is newer. */
	if (old && (options.strict_allocate || request->identity.nonce_ns < old->book.created_ns))
		return STUN_ALLOCATION_MISMATCH;
	if (code != STUN_OK)
		return code;
	if (client_is_tunnelled(&request->flow->client))
		return STUN_FORBIDDEN;
	if (draining)
		return STUN_NO_CAPACITY;
	return create(request);
}

enum stun_code method_refresh(struct request *request)
{
	const struct stun_message *message = &request->message;
	__u32 lifetime = lifetime_asked(message) ? lifetime_given(message) : 0;

	if (stun_has(message, STUN_ADDRESS_FAMILY) &&
	    !offers(turn_slot_address(request->allocation->book.allocation), family_asked(message)))
		return STUN_FAMILY_MISMATCH;
	if (lifetime)
		request->allocation->shared->expires_ns = monotonic_ns() + seconds_ns(lifetime);
	else
		allocation_end(request->allocation);
	add_lifetime(&request->answer, lifetime);
	return STUN_OK;
}
