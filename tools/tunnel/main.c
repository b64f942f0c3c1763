// SPDX-License-Identifier: GPL-2.0 OR MIT
/* xrelay-tunnel: puts a UDP game that knows nothing of relays on the best route through them. */
#include <getopt.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>

#include "daemon/environment.h"
#include "text_file.h"
#include "tunnel.h"

#define DEFAULT_KBPS 8192
#define DEFAULT_HOURS 24

struct options options = { .kbps = DEFAULT_KBPS, .hours = DEFAULT_HOURS };

static const char usage[] =
	"Usage: xrelay-tunnel client --backend URL --listen ADDRESS:PORT --ticket FILE [--multipath]\n"
	"       xrelay-tunnel server --backend URL --listen ADDRESS:PORT --game ADDRESS:PORT\n"
	"                            --tickets DIR [--invite NAME]... [OPTION]...\n"
	"A player's game connects to the client's --listen. The server's is for relays and\n"
	"players, and it hands their datagrams to the game on this host.\n"
	"  --ticket FILE     one ticket, which may be in XRELAY_TICKET instead\n"
	"  --tickets DIR     a file NAME.server for each player; watched for changes\n"
	"  --invite NAME     with XRELAY_API_KEY, get tickets; DIR/NAME.ticket is the player's\n"
	"For invitations:\n"
	"  --address ADDRESS:PORT   where relays reach --listen, if not as the backend sees us\n"
	"  --relays-only            never go direct, and hide each end from the other\n"
	"  --kbps N, --hours N      each way (8192), and how long a ticket lasts (24)\n";

void show(const char *format, ...)
{
	char clock[sizeof("00:00:00")];
	va_list arguments;

	strftime(clock, sizeof(clock), "%T", localtime(&(time_t){ time(NULL) }));
	printf("%s ", clock);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
	fflush(stdout);
}

const char *given_ticket(void)
{
	const char *fault;
	char *text;

	if (!options.ticket_file)
		return environment_secret("XRELAY_TICKET");
	fault = text_file_read(options.ticket_file, &text);
	/* It may be the ticket itself, which must not be repeated. */
	if (fault)
		errx(EXIT_FAILURE, "--ticket takes the name of a file, and this one: %s", fault);
	return text;
}

static struct endpoint address_argument(const char *option)
{
	struct endpoint endpoint;

	if (!endpoint_parse(&endpoint, optarg) || !endpoint.port)
		errx(EXIT_USAGE, "--%s: '%s' is not an IPv4 ADDRESS:PORT", option, optarg);
	return endpoint;
}

static long number_argument(const char *option, long highest)
{
	char *end;
	long number = strtol(optarg, &end, 10);

	if (*end || number < 1 || number > highest)
		errx(EXIT_USAGE, "--%s: '%s' is not a number from 1 to %ld", option, optarg,
		     highest);
	return number;
}

static void take_option(int letter, const char *name, size_t *invited)
{
	switch (letter) {
	case 'b':
		options.backend = optarg;
		break;
	case 'l':
	case 'A':
		address_argument(name);
		*(letter == 'l' ? &options.listen : &options.address) = optarg;
		break;
	case 't':
		options.ticket_file = optarg;
		break;
	case 'm':
		options.multipath = true;
		break;
	case 'G':
		options.game = address_argument(name);
		break;
	case 'T':
		options.tickets = optarg;
		break;
	case 'I':
		options.invitations[(*invited)++] = optarg;
		break;
	case 'R':
		options.relays_only = true;
		break;
	case 'K':
		options.kbps = number_argument(name, 10000000);
		break;
	case 'H':
		options.hours = number_argument(name, 7L * 24);
		break;
	case 'h':
	case 'v':
		exit(fputs(letter == 'h' ? usage : "xrelay-tunnel " XRELAY_VERSION "\n", stdout) <
		     0);
	default:
		errx(EXIT_USAGE, "wrong arguments: see 'xrelay-tunnel --help'");
	}
}

/* Returns whether this is the server's end. Its options have capitals. */
static bool read_options(int argc, char **argv)
{
	static const struct option table[] = { { "backend", required_argument, NULL, 'b' },
					       { "listen", required_argument, NULL, 'l' },
					       { "ticket", required_argument, NULL, 't' },
					       { "multipath", no_argument, NULL, 'm' },
					       { "game", required_argument, NULL, 'G' },
					       { "tickets", required_argument, NULL, 'T' },
					       { "invite", required_argument, NULL, 'I' },
					       { "address", required_argument, NULL, 'A' },
					       { "relays-only", no_argument, NULL, 'R' },
					       { "kbps", required_argument, NULL, 'K' },
					       { "hours", required_argument, NULL, 'H' },
					       { "help", no_argument, NULL, 'h' },
					       { "version", no_argument, NULL, 'v' },
					       {} };
	const char *servers_option = NULL;
	int letter, index = 0;
	size_t invited = 0;
	bool server;

	options.invitations = allocated(calloc(argc, sizeof(*options.invitations)));
	while ((letter = getopt_long(argc, argv, "h", table, &index)) != -1) {
		take_option(letter, table[index].name, &invited);
		servers_option = letter < 'a' ? table[index].name : servers_option;
	}
	server = optind < argc && !strcmp(argv[optind], "server");
	if (optind != argc - 1 || (!server && strcmp(argv[optind], "client") != 0))
		errx(EXIT_USAGE, "say 'client' or 'server': see 'xrelay-tunnel --help'");
	if (server ? options.multipath : servers_option != NULL)
		errx(EXIT_USAGE, "--%s is for the other end",
		     server ? "multipath" : servers_option);
	if (!options.backend || !options.listen || (server && !options.game.port))
		errx(EXIT_USAGE, "give --backend%s --listen: see 'xrelay-tunnel --help'",
		     server ? ", --game and" : " and");
	return server;
}

static void stop(void)
{
	loop_stop(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
	bool server = read_options(argc, argv);

	loop_start();
	loop_on_signal(SIGINT, stop);
	loop_on_signal(SIGTERM, stop);
	http_client_start("--backend", options.backend);
	if (server)
		server_side_start();
	else
		player_side_start();
	return loop_run();
}
