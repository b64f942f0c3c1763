// SPDX-License-Identifier: GPL-2.0 OR MIT
/* xrelay-backend: hears from relays, finds the best routes and gives them to games. */
#include <signal.h>
#include <string.h>
#include <systemd/sd-daemon.h>

#include "backend.h"
#include "cluster.h"
#include "fleet_file.h"
#include "plan.h"

#define EXIT_USAGE 2

struct tally tally;
struct roster *roster;

static const char usage[] =
	"Usage: xrelay-backend\n"
	"       xrelay-backend optimize <COST-MATRIX >ROUTE-MATRIX\n"
	"Hears from a fleet's relays, finds the best routes and gives them to games. It needs\n"
	"RELAY_BACKEND_PUBLIC_KEY, RELAY_BACKEND_PRIVATE_KEY and RELAY_DATA_FILE, which\n"
	"'xrelayctl fleet init' writes. SIGHUP rereads the relays file and the certificate.\n"
	"See xrelay-backend(8).\n";

static const struct http_route *const routes[] = {
	slice_routes,	  relay_update_routes, session_routes,
	history_routes,	  reader_routes,       metrics_routes,
	dashboard_routes, http_page_routes,    NULL
};

__u64 uptime(void)
{
	static __u64 start_ns;

	start_ns = start_ns ?: monotonic_ns();
	return (monotonic_ns() - start_ns) / XRELAY_NSEC_PER_SEC + 1;
}

/* Only routes to a dest relay are optimised, so without any there would be none. */
static void provide_destinations(struct fleet *fleet)
{
	for (size_t i = 0; i < fleet->count; i++)
		if (fleet->relays[i].dest)
			return;
	warnx(fleet->count ?
		      "no relay is marked \"dest\", so all of them count as such" :
		      "there are no relays: list some in the file that RELAY_DATA_FILE names");
	for (size_t i = 0; i < fleet->count; i++)
		fleet->relays[i].dest = true;
}

static bool read_relays(void)
{
	char fault[FLEET_FAULT_SIZE];
	struct fleet *fleet = settings.relays_path ?
				      fleet_file_read(settings.relays_path, settings.plain_updates,
						      fault) :
				      allocated(calloc(1, sizeof(*fleet)));

	if (!fleet) {
		warnx("%s%s", fault, roster ? "; the old list stays in force" : "");
		sd_notifyf(0, "STATUS=%s", fault);
		return false;
	}
	provide_destinations(fleet);
	roster = roster_new(fleet, settings.private_key, settings.link_history, roster);
	warnx("the fleet has %zu relays", fleet->count);
	sd_notifyf(0, "STATUS=the fleet has %zu relays", fleet->count);
	return true;
}

static void reload(void)
{
	read_relays();
	http_server_reload();
}

static void stop(void)
{
	loop_stop(EXIT_SUCCESS);
}

static int serve(void)
{
	loop_start();
	loop_on_signal(SIGHUP, reload);
	loop_on_signal(SIGINT, stop);
	loop_on_signal(SIGTERM, stop);
	settings_read();
	http_server_start(routes, "XRELAY_API_KEY");
	if (!read_relays())
		return EXIT_FAILURE;
	http_listen("XRELAY_HTTP_ADDRESS and HTTP_PORT", settings.http_address, false);
	if (settings.reader_address)
		http_listen("XRELAY_READER_LISTEN", settings.reader_address, true);
	uptime();
	cluster_start();
	plan_start();
	sd_notify(0, "READY=1");
	return loop_run();
}

int main(int argc, char **argv)
{
	if (argc == 1)
		return serve();
	if (!strcmp(argv[argc - 1], "--help") || !strcmp(argv[argc - 1], "-h"))
		return fputs(usage, stdout) < 0;
	if (argc == 2 && !strcmp(argv[1], "--version"))
		return puts("xrelay-backend " XRELAY_VERSION) < 0;
	if (argc == 2 && !strcmp(argv[1], "optimize"))
		return optimize_command();
	errx(EXIT_USAGE, "wrong arguments: see 'xrelay-backend --help'");
}
