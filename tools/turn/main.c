// SPDX-License-Identifier: GPL-2.0 OR MIT
/* xrelay-turn: answers TURN's requests, and relays what the XDP program cannot. */
#include <signal.h>
#include <systemd/sd-daemon.h>

#include "connection.h"
#include "credentials.h"
#include "daemon/http_server.h"
#include "hops.h"
#include "relay_maps.h"

struct turn_config config;
struct turn_maps maps;
struct tally tally;
bool draining;

static void open_maps(void)
{
	int result = turn_maps_open(&maps, options.pins);

	if (result)
		errx(EXIT_FAILURE, "%s: %s", options.pins, relay_pins_fault(result));
	if (!turn_take_charge(options.pins))
		errx(EXIT_FAILURE, "another xrelay-turn serves %s: stop it, or check --pins",
		     options.pins);
}

static void heartbeat(void)
{
	if (relay_pin_is_gone(options.pins, "turn_config_map", maps.config))
		errx(EXIT_FAILURE,
		     "%s was unloaded, and its allocations with it: attach it, and start again",
		     options.pins);
	sd_notify(0, "WATCHDOG=1");
}

static void reload(void)
{
	bool sound = credentials_load();

	sound &= listeners_load_certificate();
	http_server_reload();
	warnx(sound ? "reloaded" : "reloaded, but what that file held before stays in use");
}

static void drain(void)
{
	draining = true;
	warnx("draining: %u allocations are left", allocations_count());
}

static void resume(void)
{
	draining = false;
	warnx("taking new allocations");
}

static void stop(void)
{
	loop_stop(EXIT_SUCCESS);
}

/* The allocations of UDP clients live on without us. */
static void close_connections(void)
{
	for (__u32 slot = 0; slot < TURN_SLOTS; slot++)
		if (allocation_at(slot) && allocation_at(slot)->connection)
			connection_close(allocation_at(slot)->connection);
}

int main(int argc, char **argv)
{
	options_read(argc, argv);
	loop_start();
	loop_on_signal(SIGINT, stop);
	loop_on_signal(SIGTERM, stop);
	loop_on_signal(SIGHUP, reload);
	loop_on_signal(SIGUSR1, drain);
	loop_on_signal(SIGUSR2, resume);
	if (!credentials_load() || !listeners_load_certificate())
		return EXIT_FAILURE;
	open_maps();
	restore_addresses();
	/* The ports come first: a daemon that cannot have them must leave the maps alone. */
	listeners_start();
	metrics_start();
	ports_start();
	hops_start();
	restore_allocations();
	allocations_start();
	loop_every(XRELAY_NSEC_PER_SEC, heartbeat);
	warnx("ready, with %u allocations from before", allocations_count());
	sd_notify(0, "READY=1");
	loop_run();
	close_connections();
	udp_flush();
	return EXIT_SUCCESS;
}
