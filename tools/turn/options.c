// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The command line. See xrelay-turn(8). */
#include "daemon/arguments.h"
#include "turn.h"

#define STUN_PORT 3478
#define SECURE_PORT 5349
#define FIRST_RELAYED_PORT 49152
#define MAX_RATE 10000000
#define DAY 86400
#define DEFAULT_PACKET_RATE 5000
/* 10,000 kilobits a second. */
#define DEFAULT_KILOBYTE_NS 819200

struct options options = { .pins = XRELAY_DEFAULT_PINS,
			   .http = "127.0.0.1:9641",
			   .user_quota = 16,
			   .address_quota = 64,
			   .total_quota = TURN_SLOTS,
			   .max_connections = 16384,
			   .request_rate = 100,
			   .max_lifetime = 3600,
			   .permission_lifetime = 300,
			   .channel_lifetime = 600,
			   .nonce_lifetime = 600 };

static const char usage[] =
	"Usage: xrelay-turn --address IP[=PUBLIC]... --realm NAME [OPTION]...\n"
	"Serves STUN and TURN, on a relay that xrelay-loader has attached.\n"
	"  --address IP[=PUBLIC]     on the relay's device, IPv4 or IPv6; and outside NAT\n"
	"  --realm NAME              part of every key, such as turn.example\n"
	"  --users FILE              long-term users, one NAME:PASSWORD a line\n"
	"  --cert FILE, --key FILE   turn on TLS and DTLS\n"
	"  --port PORT, --tls-port PORT   3478 and 5349\n"
	"  --other-port PORT         for RFC 5780, given two addresses (--port plus one)\n"
	"  --relay-ports FIRST-LAST  49152-65535\n"
	"  --allow-peer CIDR, --deny-peer CIDR   by default, only public addresses are peers\n"
	"  --lowest-peer-port PORT   1024\n"
	"  --user-quota N, --address-quota N, --total-quota N   allocations (16, 64, all ports)\n"
	"  --packet-rate N, --kbps N   for each allocation and direction (5000, 10000)\n"
	"  --request-rate N          for each allocation (100)\n"
	"  --answer-rate N, --total-answer-rate N   without credentials (50 an address, 20000)\n"
	"  --max-lifetime S, --permission-lifetime S   3600 and 300\n"
	"  --channel-lifetime S, --nonce-lifetime S    600 and 600\n"
	"  --max-connections N       TCP, TLS and DTLS (16384)\n"
	"  --strict-allocate         never let a client replace its allocation\n"
	"  --negotiate-sha256        offer password algorithms in challenges\n"
	"  --log-allocations         print each one's usage when it ends\n"
	"  --http IP:PORT            for /health and /metrics (127.0.0.1:9641)\n"
	"  --pins DIR                " XRELAY_DEFAULT_PINS "\n"
	"The shared secret is in XRELAY_TURN_SECRET. See xrelay-turn(8).\n";

static bool other_port_given;

static void take_other_port(const struct argument *row)
{
	take_port(row);
	other_port_given = true;
}

static void take_lowest_port(const struct argument *row)
{
	config.lowest_peer_port = argument_number(row);
}

static void take_range(const struct argument *row)
{
	__be16 first, last;

	argument_two_ports(row->name, "-", &first, &last);
	if (!first || ntohs(last) < ntohs(first) || ntohs(last) - ntohs(first) >= TURN_MAX_PORTS)
		errx(EXIT_USAGE, "--relay-ports: give up to %d ports, lowest first",
		     TURN_MAX_PORTS);
	config.first_relayed_port = ntohs(first);
	config.relayed_ports = ntohs(last) - ntohs(first) + 1;
}

static void take_address(const struct argument *row)
{
	static size_t count;
	struct turn_address *address = &config.addresses[count];

	if (count == TURN_MAX_ADDRESSES)
		errx(EXIT_USAGE, "--address: give at most %d", TURN_MAX_ADDRESSES);
	argument_address(&address->bound, &address->outside);
	if (xrelay_ip_is_v4(&address->bound) != xrelay_ip_is_v4(&address->outside))
		errx(EXIT_USAGE, "--address: '%s' mixes IPv4 and IPv6; give two of one family",
		     optarg);
	for (const struct turn_address *known = config.addresses; known < address; known++)
		if (xrelay_ip_equal(&known->bound, &address->bound) ||
		    xrelay_ip_equal(&known->outside, &address->outside))
			errx(EXIT_USAGE, "--address: '%s' repeats an address; give each once",
			     optarg);
	address->number = ++count;
}

static void take_rule(const struct argument *row)
{
	struct peer_rule *rule = &options.rules[options.rule_count];

	if (options.rule_count++ == MAX_PEER_RULES)
		errx(EXIT_USAGE, "--%s: give at most %d rules", row->name, MAX_PEER_RULES);
	if (!ip_prefix_parse(&rule->prefix, optarg))
		errx(EXIT_USAGE, "--%s: '%s' is not ADDRESS or ADDRESS/BITS", row->name, optarg);
	rule->allows = row->lowest;
}

static const struct argument rows[] = {
	{ "address", take_address, NULL, 0, 0 },
	{ "realm", take_text, &options.realm, 0, 0 },
	{ "users", take_text, &options.users, 0, 0 },
	{ "cert", take_text, &options.certificate, 0, 0 },
	{ "key", take_text, &options.key, 0, 0 },
	{ "port", take_port, &config.port, 1, 0xffff },
	{ "tls-port", take_port, &config.secure_port, 1, 0xffff },
	{ "other-port", take_other_port, &config.other_port, 0, 0xffff },
	{ "relay-ports", take_range, NULL, 0, 0 },
	{ "allow-peer", take_rule, NULL, true, 0 },
	{ "deny-peer", take_rule, NULL, false, 0 },
	{ "lowest-peer-port", take_lowest_port, NULL, 1, 0xffff },
	{ "user-quota", take_number, &options.user_quota, 1, MAX_RATE },
	{ "address-quota", take_number, &options.address_quota, 1, MAX_RATE },
	{ "total-quota", take_number, &options.total_quota, 1, MAX_RATE },
	{ "packet-rate", take_rate, &config.packet_ns, 1, MAX_RATE },
	{ "kbps", take_kbps, &config.kilobyte_ns, 0, 0 },
	{ "request-rate", take_number, &options.request_rate, 1, MAX_RATE },
	{ "answer-rate", take_rate, &config.answer_ns, 1, MAX_RATE },
	{ "total-answer-rate", take_rate, &config.all_answers_ns, 1, MAX_RATE },
	{ "max-lifetime", take_number, &options.max_lifetime, 1, DAY },
	{ "permission-lifetime", take_number, &options.permission_lifetime, 1, DAY },
	{ "channel-lifetime", take_number, &options.channel_lifetime, 1, DAY },
	{ "nonce-lifetime", take_number, &options.nonce_lifetime, 1, DAY },
	{ "max-connections", take_number, &options.max_connections, 1, 1000000 },
	{ "strict-allocate", take_switch, &options.strict_allocate, 0, 0 },
	{ "negotiate-sha256", take_switch, &options.negotiate_sha256, 0, 0 },
	{ "log-allocations", take_switch, &options.log_allocations, 0, 0 },
	{ "http", take_text, &options.http, 0, 0 },
	{ "pins", take_text, &options.pins, 0, 0 },
	{}
};

static bool has_two_of_a_family(void)
{
	int counts[2] = {};

	for (int i = 0; i < TURN_MAX_ADDRESSES && config.addresses[i].number; i++)
		counts[xrelay_ip_is_v4(&config.addresses[i].bound)]++;
	return counts[0] > 1 || counts[1] > 1;
}

static void settle_ports(void)
{
	if (!other_port_given)
		config.other_port = htons(ntohs(config.port) + 1);
	if (!has_two_of_a_family())
		config.other_port = 0;
	if (!options.certificate)
		config.secure_port = 0;
	if (config.port == config.other_port || config.port == config.secure_port ||
	    (config.other_port && config.other_port == config.secure_port) ||
	    turn_is_relayed_port(&config, ntohs(config.port)) ||
	    turn_is_relayed_port(&config, ntohs(config.other_port)) ||
	    turn_is_relayed_port(&config, ntohs(config.secure_port)))
		errx(EXIT_USAGE,
		     "--port, --other-port, --tls-port and --relay-ports overlap: give each its own");
}

void options_read(int argc, char **argv)
{
	config = (struct turn_config){ .port = htons(STUN_PORT),
				       .secure_port = htons(SECURE_PORT),
				       .first_relayed_port = FIRST_RELAYED_PORT,
				       .relayed_ports = TURN_MAX_PORTS,
				       .lowest_peer_port = 1024,
				       .packet_ns = XRELAY_NSEC_PER_SEC / DEFAULT_PACKET_RATE,
				       .kilobyte_ns = DEFAULT_KILOBYTE_NS };
	arguments_read(argc, argv, "xrelay-turn", usage, rows);
	if (optind < argc || !config.addresses[0].number || !options.realm)
		errx(EXIT_USAGE,
		     "give --address and --realm, and only options: see 'xrelay-turn --help'");
	if (!*options.realm || strlen(options.realm) > MAX_REALM)
		errx(EXIT_USAGE, "--realm: give 1 to %d bytes, such as turn.example", MAX_REALM);
	if (!options.certificate != !options.key)
		errx(EXIT_USAGE, "give both --cert and --key, or neither");
	settle_ports();
}
