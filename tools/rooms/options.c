// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The command line. See xrelay-rooms(8). */
#include <getopt.h>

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

static void add_address(void)
{
	static size_t count;

	if (count == ROOM_MAX_ADDRESSES)
		errx(EXIT_USAGE, "--address: give at most %d", ROOM_MAX_ADDRESSES);
	argument_address(&config.addresses[count], &options.public_addresses[count]);
	count++;
}

static void take_option(int letter, const char *name)
{
	switch (letter) {
	case 'a':
		return add_address();
	case 'e':
		return argument_two_ports(name, ",", &config.edgegap_host_port,
					  &config.edgegap_player_port);
	case 'r':
		return argument_two_ports(name, "-", &config.first_room_port,
					  &config.last_room_port);
	case 'P':
		config.promul_port = htons(argument_number(name, 0, 0xffff));
		break;
	case 'm':
		config.promul_mtu = argument_number(name, PROMUL_SMALLEST_MTU, PROMUL_MAX_DATAGRAM);
		break;
	case 'R':
		config.packet_ns = XRELAY_NSEC_PER_SEC / argument_number(name, 10, 10000000);
		break;
	case 'k':
		config.kilobyte_ns = argument_kilobyte_ns(name);
		break;
	case 'q':
		options.quota = argument_number(name, 1, 10000000);
		break;
	case 'i':
		options.idle_seconds = argument_number(name, 1, 30L * 86400);
		break;
	case 'H':
	case 'n':
	case 'p':
		*(letter == 'H' ? &options.http :
		  letter == 'n' ? &options.host_name :
				  &options.pins) = optarg;
		break;
	case 'A':
	case 'S':
	case 'C':
		*(letter == 'A' ? &options.any_address :
		  letter == 'S' ? &options.reserve_host :
				  &options.closed) = true;
		break;
	case 'h':
	case 'v':
		exit(fputs(letter == 'h' ? usage : "xrelay-rooms " XRELAY_VERSION "\n", stdout) <
		     0);
	default:
		errx(EXIT_USAGE, "wrong arguments: see 'xrelay-rooms --help'");
	}
}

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
	static const struct option table[] = { { "address", required_argument, NULL, 'a' },
					       { "http", required_argument, NULL, 'H' },
					       { "host-name", required_argument, NULL, 'n' },
					       { "edgegap-ports", required_argument, NULL, 'e' },
					       { "promul-port", required_argument, NULL, 'P' },
					       { "room-ports", required_argument, NULL, 'r' },
					       { "any-address", no_argument, NULL, 'A' },
					       { "reserve-host", no_argument, NULL, 'S' },
					       { "closed", no_argument, NULL, 'C' },
					       { "quota", required_argument, NULL, 'q' },
					       { "idle-seconds", required_argument, NULL, 'i' },
					       { "packet-rate", required_argument, NULL, 'R' },
					       { "kbps", required_argument, NULL, 'k' },
					       { "promul-mtu", required_argument, NULL, 'm' },
					       { "pins", required_argument, NULL, 'p' },
					       { "help", no_argument, NULL, 'h' },
					       { "version", no_argument, NULL, 'v' },
					       {} };
	int letter, index = 0;

	config.edgegap_host_port = htons(EDGEGAP_HOST_PORT);
	config.edgegap_player_port = htons(EDGEGAP_PLAYER_PORT);
	config.promul_port = htons(PROMUL_PORT);
	while ((letter = getopt_long(argc, argv, "h", table, &index)) != -1)
		take_option(letter, table[index].name);
	if (optind < argc || (!config.addresses[0].halves[0] && !config.addresses[0].halves[1]))
		errx(EXIT_USAGE, "give --address, and only options: see 'xrelay-rooms --help'");
	if (options.host_name && options.host_name[strspn(options.host_name, HOST_LETTERS)])
		errx(EXIT_USAGE, "--host-name: give a bare name, such as relay.example");
	check_ports();
}
