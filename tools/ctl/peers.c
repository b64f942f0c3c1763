// SPDX-License-Identifier: GPL-2.0 OR MIT
/* peer: the relays that may ping this one. allow: what dedicated mode passes. */
#include <arpa/inet.h>

#include "ctl.h"
#include "ip_prefix.h"

static void changed(int result, const char *map)
{
	if (result == -ENOENT)
		fail(EXIT_NOT_FOUND, "%s has no such entry: list them to see", map);
	if (result == -E2BIG || result == -ENOSPC)
		fail(EXIT_FAILURE, "%s is full: delete an entry", map);
	must(result, map);
}

struct relay_key peer_parse(char *text)
{
	struct endpoint peer = {};

	operand_parse("peer", FIELD_ENDPOINT, &peer, sizeof(peer), text);
	return (struct relay_key){ .port = peer.port, .address = peer.address };
}

static int peer_add(char **arguments)
{
	struct relay_key key = peer_parse(arguments[0]);

	changed(relay_add_peer(relay(), (struct endpoint){ key.address, key.port }), "relay_map");
	return 0;
}

static int peer_delete(char **arguments)
{
	struct relay_key key = peer_parse(arguments[0]);

	changed(bpf_map_delete_elem(relay()->relays, &key), "relay_map");
	return 0;
}

static int peer_list(char **arguments)
{
	int reserve = relay_pin("reserve_map");
	json_t *peers = json_array();
	__u64 now = relay_now();
	struct relay_key key;

	while (!bpf_map_get_next_key(relay()->relays, json_array_size(peers) ? &key : NULL, &key)) {
		const struct whitelist_key peer = { .address = key.address, .port = key.port };
		struct whitelist_entry entry = {};

		if (bpf_map_lookup_elem(relay()->whitelist, &peer, &entry))
			bpf_map_lookup_elem(reserve, &peer, &entry);
		json_array_append_new(
			peers, json_pack("{so so}", "peer",
					 show_endpoint((struct endpoint){ key.address, key.port }),
					 "seconds_since_heard",
					 entry.expire_timestamp > WHITELIST_CLAIMED ?
						 json_integer(now + WHITELIST_LIFETIME -
							      entry.expire_timestamp) :
						 json_null()));
	}
	return print(peers);
}

struct rule {
	__be16 local_port;
	__be16 remote_port;
	char *from;
};

static const struct field rule_fields[] = {
	FIELD(struct rule, local_port, PORT, "ours; give this or the next, or neither"),
	FIELD(struct rule, remote_port, PORT, "the sender's"),
	FIELD(struct rule, from, TEXT, "ADDRESS or ADDRESS/BITS, IPv4 or IPv6; anyone if absent"),
	{}
};

static const struct {
	const char *name;
	__u8 number;
} protocols[] = { { "tcp", IPPROTO_TCP },
		  { "udp", IPPROTO_UDP },
		  { "icmp", IPPROTO_ICMP },
		  { "icmpv6", IPPROTO_ICMPV6 },
		  {} };

static void parse_prefix(char *text, struct allow_key *key)
{
	struct ip_prefix prefix;

	if (!ip_prefix_parse(&prefix, text))
		fail(EXIT_USAGE, "from: '%s' is not ADDRESS or ADDRESS/BITS", text);
	memcpy(key->remote_address, &prefix.address, sizeof(key->remote_address));
	key->prefix_bits += prefix.bits;
}

struct allow_key rule_parse(char **arguments)
{
	struct allow_key key = { .prefix_bits = ALLOW_FIXED_BITS };
	struct rule rule = {};

	for (int i = 0; protocols[i].name; i++)
		if (!strcasecmp(arguments[0], protocols[i].name))
			key.protocol = protocols[i].number;
	if (!key.protocol)
		operand_parse("tcp, udp, icmp, icmpv6 or protocol", FIELD_NUMBER, &key.protocol, 1,
			      arguments[0]);
	fields_parse(rule_fields, &rule, arguments + 1);
	if (rule.local_port && rule.remote_port)
		fail(EXIT_USAGE, "give local_port or remote_port, not both");
	key.port = rule.local_port ?: rule.remote_port;
	if (key.port)
		key.match = rule.local_port ? ALLOW_LOCAL_PORT : ALLOW_REMOTE_PORT;
	if (rule.from)
		parse_prefix(rule.from, &key);
	return key;
}

static int allow_add(char **arguments)
{
	struct allow_key key = rule_parse(arguments);

	changed(bpf_map_update_elem(relay_pin("allow_map"), &key, &(__u32){ 1 }, BPF_ANY),
		"allow_map");
	return 0;
}

static int allow_delete(char **arguments)
{
	struct allow_key key = rule_parse(arguments);

	changed(bpf_map_delete_elem(relay_pin("allow_map"), &key), "allow_map");
	return 0;
}

static json_t *show_rule(const struct allow_key *key)
{
	int bits = key->prefix_bits - ALLOW_FIXED_BITS;
	bool ipv4 = bits >= IPV4_MAPPED_BITS && IN6_IS_ADDR_V4MAPPED(key->remote_address);
	json_t *protocol = json_sprintf("%u", key->protocol);
	char address[INET6_ADDRSTRLEN];

	for (int i = 0; protocols[i].name; i++)
		if (key->protocol == protocols[i].number)
			json_string_set(protocol, protocols[i].name);
	inet_ntop(ipv4 ? AF_INET : AF_INET6, key->remote_address + (ipv4 ? 3 : 0), address,
		  sizeof(address));
	return json_pack(
		"{so so so so}", "protocol", protocol, "local_port",
		key->match == ALLOW_LOCAL_PORT ? json_integer(ntohs(key->port)) : json_null(),
		"remote_port",
		key->match == ALLOW_REMOTE_PORT ? json_integer(ntohs(key->port)) : json_null(),
		"from", json_sprintf("%s/%d", address, bits - (ipv4 ? IPV4_MAPPED_BITS : 0)));
}

static int allow_list(char **arguments)
{
	int map = relay_pin("allow_map");
	json_t *rules = json_array();
	struct allow_key key;

	while (!bpf_map_get_next_key(map, json_array_size(rules) ? &key : NULL, &key))
		json_array_append_new(rules, show_rule(&key));
	return print(rules);
}

const struct command peer_commands[] = {
	{ "peer list", "", "the relays that may ping this one", NULL, peer_list },
	{ "peer add", "ADDRESS:PORT", "add one", NULL, peer_add },
	{ "peer delete", "ADDRESS:PORT", "delete one", NULL, peer_delete },
	{ "allow list", "", "what else dedicated mode passes to the host", NULL, allow_list },
	{ "allow add", "PROTOCOL", "add a rule", rule_fields, allow_add },
	{ "allow delete", "PROTOCOL", "delete one", rule_fields, allow_delete },
	{}
};
