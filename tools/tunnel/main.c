// SPDX-License-Identifier: GPL-2.0 OR MIT
/* xrelay-tunnel: puts a UDP game that knows nothing of relays on the best route through them. */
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

static struct endpoint endpoint_argument(const struct argument *row)
{
	struct endpoint endpoint;

	if (!endpoint_parse(&endpoint, optarg) || !endpoint.port)
		errx(EXIT_USAGE, "--%s: '%s' is not an IPv4 ADDRESS:PORT", row->name, optarg);
	return endpoint;
}

static void take_address(const struct argument *row)
{
	endpoint_argument(row);
	take_text(row);
}

static void take_game(const struct argument *row)
{
	options.game = endpoint_argument(row);
}

static void take_invitation(const struct argument *row)
{
	static size_t count;

	options.invitations[count++] = optarg;
}

/* Those from here on are the server's. */
#define GAME_ROW 4

static const struct argument rows[] = { { "backend", take_text, &options.backend, 0, 0 },
					{ "listen", take_address, &options.listen, 0, 0 },
					{ "ticket", take_text, &options.ticket_file, 0, 0 },
					{ "multipath", take_switch, &options.multipath, 0, 0 },
					[GAME_ROW] = { "game", take_game, NULL, 0, 0 },
					{ "tickets", take_text, &options.tickets, 0, 0 },
					{ "invite", take_invitation, NULL, 0, 0 },
					{ "address", take_address, &options.address, 0, 0 },
					{ "relays-only", take_switch, &options.relays_only, 0, 0 },
					{ "kbps", take_number, &options.kbps, 1, 10000000 },
					{ "hours", take_number, &options.hours, 1, 7L * 24 },
					{} };

/* Returns whether this is the server's end. */
static bool read_options(int argc, char **argv)
{
	__u64 servers_rows;
	bool server;

	options.invitations = allocated(calloc(argc, sizeof(*options.invitations)));
	servers_rows = arguments_read(argc, argv, "xrelay-tunnel", usage, rows) >> GAME_ROW;
	server = optind < argc && !strcmp(argv[optind], "server");
	if (optind != argc - 1 || (!server && strcmp(argv[optind], "client") != 0))
		errx(EXIT_USAGE, "say 'client' or 'server': see 'xrelay-tunnel --help'");
	if (server ? options.multipath : servers_rows != 0)
		errx(EXIT_USAGE, "--%s is for the other end",
		     server ? "multipath" : rows[GAME_ROW + ffsll(servers_rows) - 1].name);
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
