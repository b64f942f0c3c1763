// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Which peers an allocation may have. */
#include <linux/rtnetlink.h>

#include "hops.h"

#define TUNNELS "2001::/32", "2002::/16"

struct prefix_list {
	const char *texts[24];
	struct ip_prefix prefixes[24];
};

static struct prefix_list public = { .texts = { "0.0.0.0/0", "2000::/3" } };
static struct prefix_list special = {
	.texts = { "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12",
		   "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16",
		   "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4",
		   "2001:db8::/32", TUNNELS }
};

/* No rule opens these. */
static struct prefix_list nobody = { .texts = { "0.0.0.0/8", "224.0.0.0/4", "255.255.255.255",
						"::", "ff00::/8" } };
static struct prefix_list tunnels = { .texts = { TUNNELS } };

/* ::/0 does not hold IPv4, though that is written inside it. */
static bool holds(const struct ip_prefix *prefix, const union xrelay_ip *ip)
{
	return (prefix->bits >= IPV4_MAPPED_BITS || !xrelay_ip_is_v4(ip)) &&
	       ip_prefix_holds(prefix, (const struct in6_addr *)ip);
}

static bool is_among(struct prefix_list *list, const union xrelay_ip *ip)
{
	for (int i = 0; list->texts[i]; i++) {
		if (!list->prefixes[i].bits)
			ip_prefix_parse(&list->prefixes[i], list->texts[i]);
		if (holds(&list->prefixes[i], ip))
			return true;
	}
	return false;
}

/* RFC 8656, section 21.4: a tunnel's packets could be made to go round between us and it. */
bool client_is_tunnelled(const union xrelay_ip *client)
{
	return is_among(&tunnels, client);
}

static const struct peer_rule *rule_for(const union xrelay_ip *peer)
{
	const struct peer_rule *best = NULL;

	for (const struct peer_rule *rule = options.rules;
	     rule < options.rules + options.rule_count; rule++)
		if (holds(&rule->prefix, peer) &&
		    (!best || rule->prefix.bits > best->prefix.bits ||
		     (rule->prefix.bits == best->prefix.bits && !rule->allows)))
			best = rule;
	return best;
}

/* Whoever allows a network seldom means the relay's own services too. */
static bool opens_this_host(const struct peer_rule *rule)
{
	return rule && rule->allows &&
	       (rule->prefix.bits == 128 || ip_is_loopback(&rule->prefix.address));
}

static __u8 own_address(const union xrelay_ip *peer)
{
	for (const struct turn_address *address = config.addresses;
	     address < config.addresses + TURN_MAX_ADDRESSES; address++)
		if (xrelay_ip_equal(peer, &address->outside) ||
		    xrelay_ip_equal(peer, &address->bound))
			return address->number;
	return 0;
}

enum stun_code peer_judge(__u32 allocation, struct turn_grant *grant)
{
	const union xrelay_ip *peer = &grant->peer;
	const struct peer_rule *rule = rule_for(peer);
	struct route route;

	grant->hop = 0;
	grant->own_address = own_address(peer);
	grant->inside_only = grant->own_address && !opens_this_host(rule);
	if (grant->own_address)
		return STUN_OK;
	if (is_among(&nobody, peer) ||
	    !(rule ? rule->allows : is_among(&public, peer) && !is_among(&special, peer)))
		return STUN_FORBIDDEN;
	route = route_toward(turn_slot_address(allocation), peer);
	grant->hop = route.hop;
	if (route.type == RTN_UNICAST)
		return route.crowded ? STUN_NO_CAPACITY : STUN_OK;
	/* A route may yet come. Without one, loopback is known by its look. */
	if (route.type == RTN_UNSPEC && !ip_is_loopback((const struct in6_addr *)peer))
		return STUN_OK;
	return opens_this_host(rule) ? STUN_OK : STUN_FORBIDDEN;
}
