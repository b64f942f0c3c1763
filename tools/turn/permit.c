// SPDX-License-Identifier: GPL-2.0 OR MIT
/* CreatePermission and ChannelBind: RFC 8656, sections 10.2 and 12.2. */
#include "request.h"

static enum stun_code read_peer(const struct request *request, struct stun_value value,
				struct turn_grant *grant, __be16 *port)
{
	*grant = (struct turn_grant){};
	if (!stun_read_address(request->message.bytes, value.bytes, value.length, &grant->peer,
			       port))
		return STUN_BAD_REQUEST;
	return xrelay_ip_is_v4(&grant->peer) == allocation_is_v4(request->allocation) ?
		       STUN_OK :
		       STUN_FAMILY_MISMATCH;
}

static bool is_listed(const struct turn_grant *grants, size_t count, const union xrelay_ip *peer)
{
	for (size_t i = 0; i < count; i++)
		if (xrelay_ip_equal(&grants[i].peer, peer))
			return true;
	return false;
}

enum stun_code method_create_permission(struct request *request)
{
	struct stun_value value = stun_value(&request->message, STUN_XOR_PEER_ADDRESS);
	struct allocation *allocation = request->allocation;
	struct turn_grant grants[MAX_PERMISSIONS + 1];
	size_t count = 0, fresh = 0;

	for (; value.bytes; value = stun_next_value(&request->message, value)) {
		enum stun_code code = read_peer(request, value, &grants[count], &(__be16){ 0 });

		if (code != STUN_OK)
			return code;
		count += !is_listed(grants, count, &grants[count].peer);
		if (count > MAX_PERMISSIONS)
			return STUN_NO_CAPACITY;
	}
	for (size_t i = 0; i < count; i++)
		fresh += !grant_for_peer(allocation, &grants[i].peer, 0);
	/* First, since judging a peer makes the kernel look for it. */
	if (!grants_have_room(allocation, fresh, 0))
		return STUN_NO_CAPACITY;
	for (size_t i = 0; i < count; i++) {
		enum stun_code code = peer_judge(allocation->book.allocation, &grants[i]);

		if (code != STUN_OK)
			return code;
	}
	for (size_t i = 0; i < count; i++)
		if (!grant_permission(allocation, &grants[i]))
			return STUN_NO_CAPACITY;
	return count ? STUN_OK : STUN_BAD_REQUEST;
}

enum stun_code method_channel_bind(struct request *request)
{
	const __u8 *number = stun_value(&request->message, STUN_CHANNEL_NUMBER).bytes;
	struct stun_value value = stun_value(&request->message, STUN_XOR_PEER_ADDRESS);
	struct allocation *allocation = request->allocation;
	const struct grant *up, *down;
	struct turn_grant grant;
	enum stun_code code;
	__be16 port;

	if (!number || !value.bytes || !turn_is_channel(*number))
		return STUN_BAD_REQUEST;
	code = read_peer(request, value, &grant, &port);
	if (code != STUN_OK)
		return code;
	up = grant_for_channel(allocation, load16(number));
	down = port ? grant_for_peer(allocation, &grant.peer, port) : NULL;
	if ((up &&
	     (up->value.peer_port != port || !xrelay_ip_equal(&up->value.peer, &grant.peer))) ||
	    (down && down->value.channel != load16(number)))
		return STUN_BAD_REQUEST;
	if (!grants_have_room(allocation, !grant_for_peer(allocation, &grant.peer, 0), !up))
		return STUN_NO_CAPACITY;
	code = turn_port_is_open(&config, port) ? peer_judge(allocation->book.allocation, &grant) :
						  STUN_FORBIDDEN;
	if (code != STUN_OK)
		return code;
	if (grant.inside_only && !turn_is_relayed_port(&config, ntohs(port)))
		return STUN_FORBIDDEN;
	return grant_channel(allocation, &grant, port, load16(number)) ? STUN_OK : STUN_NO_CAPACITY;
}
