// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The command line. See xrelay-rooms(8). */
#include "daemon/arguments.h"
#include "rooms.h"

#define EDGEGAP_HOST_PORT 8888
#define EDGEGAP_PLAYER_PORT 9999
#define PROMUL_PORT 4098
#define MAX_ROOM_PORTS 4096
#define HOST_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-"

struct options options = { .pins = XRELAY_DEFAULT_PINS,
			   .http = "127.0.0.1:3000",
			   .quota = 100000,
			   .idle_seconds = 600 };

static const char usage[] =
	"Usage: xrelay-rooms --address IP[=PUBLIC]... [OPTION]...\n"
	"Serves rooms to Edgegap's and Promul's clients, on a relay that xrelay-loader has attached.\n"
	"  --address IP[=PUBLIC]     on the relay's device, IPv4 or IPv6; and outside NAT\n"
	"  --http IP:PORT            for the APIs and the admin page (127.0.0.1:3000)\n"
	"  --host-name NAME          what clients are told in place of an address\n"
	"  --edgegap-ports HOST,PLAYER   8888,9999; 0,0 turns it off\n"
	"  --promul-port PORT        4098; 0 turns it off\n"
	"  --room-ports FIRST-LAST   a port for each Promul room, where the code TEST finds it\n"
	"  --any-address             let Edgegap users come from any address\n"
	"  --reserve-host            only a room's creator, or its first user, may be its host\n"
	"  --closed                  creating a Promul room needs a secret too\n"
	"  --quota N                 rooms for each secret, and for those without (100000)\n"
	"  --idle-seconds N          until a silent room is deleted (600)\n"
	"  --packet-rate N, --kbps N   each player's limits (20000, 81920); a host has 16 times\n"
	"  --promul-mtu N            the largest that probes may find (1392)\n"
	"  --pins DIR                " XRELAY_DEFAULT_PINS "\n"
	"Secrets are in XRELAY_API_SECRET and XRELAY_ADMIN_SECRET. See xrelay-rooms(8).\n";

static void take_address(const struct argument *row)
{
	static size_t count;

	if (count == ROOM_MAX_ADDRESSES)
		errx(EXIT_USAGE, "--address: give at most %d", ROOM_MAX_ADDRESSES);
	argument_address(&config.addresses[count], &options.public_addresses[count]);
	count++;
}

static void take_edgegap_ports(const struct argument *row)
{
	argument_two_ports(row->name, ",", &config.edgegap_host_port, &config.edgegap_player_port);
}

static void take_room_ports(const struct argument *row)
{
	argument_two_ports(row->name, "-", &config.first_room_port, &config.last_room_port);
}

static void take_mtu(const struct argument *row)
{
	config.promul_mtu = argument_number(row);
}

static const struct argument rows[] = {
	{ "address", take_address, NULL, 0, 0 },
	{ "http", take_text, &options.http, 0, 0 },
	{ "host-name", take_text, &options.host_name, 0, 0 },
	{ "edgegap-ports", take_edgegap_ports, NULL, 0, 0 },
	{ "promul-port", take_port, &config.promul_port, 0, 0xffff },
	{ "room-ports", take_room_ports, NULL, 0, 0 },
	{ "any-address", take_switch, &options.any_address, 0, 0 },
	{ "reserve-host", take_switch, &options.reserve_host, 0, 0 },
	{ "closed", take_switch, &options.closed, 0, 0 },
	{ "quota", take_number, &options.quota, 1, 10000000 },
	{ "idle-seconds", take_number, &options.idle_seconds, 1, 30L * 86400 },
	{ "packet-rate", take_rate, &config.packet_ns, 10, 10000000 },
	{ "kbps", take_kbps, &config.kilobyte_ns, 0, 0 },
	{ "promul-mtu", take_mtu, NULL, PROMUL_SMALLEST_MTU, PROMUL_MAX_DATAGRAM },
	{ "pins", take_text, &options.pins, 0, 0 },
	{}
};

static void check_ports(void)
{
	int first = ntohs(config.first_room_port), last = ntohs(config.last_room_port);

	if (!config.edgegap_host_port != !config.edgegap_player_port)
		errx(EXIT_USAGE, "--edgegap-ports: give two ports, or 0,0");
	if (last < first || last - first >= MAX_ROOM_PORTS ||
	    (last && (!first || !config.promul_port)))
		errx(EXIT_USAGE, "--room-ports: give up to %d ports, lowest first, with Promul on",
		     MAX_ROOM_PORTS);
}

void options_read(int argc, char **argv)
{
	config.edgegap_host_port = htons(EDGEGAP_HOST_PORT);
	config.edgegap_player_port = htons(EDGEGAP_PLAYER_PORT);
	config.promul_port = htons(PROMUL_PORT);
	arguments_read(argc, argv, "xrelay-rooms", usage, rows);
	if (optind < argc || (!config.addresses[0].halves[0] && !config.addresses[0].halves[1]))
		errx(EXIT_USAGE, "give --address, and only options: see 'xrelay-rooms --help'");
	if (options.host_name && options.host_name[strspn(options.host_name, HOST_LETTERS)])
		errx(EXIT_USAGE, "--host-name: give a bare name, such as relay.example");
	check_ports();
}
