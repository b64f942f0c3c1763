// SPDX-License-Identifier: GPL-2.0 OR MIT
/* xrelay-rooms: makes and deletes rooms, and is the far end of Promul's reliable channels. */
#include <signal.h>
#include <sodium.h>
#include <systemd/sd-daemon.h>

#include "daemon/environment.h"
#include "promul/transport.h"
#include "relay_maps.h"

struct room_config config;
struct room_maps maps;
struct tally tally;

static const struct http_route *const routes[] = { edgegap_routes, promul_routes, admin_routes,
						   http_page_routes, NULL };

static void heartbeat(void)
{
	if (relay_pin_is_gone(options.pins, "room_map", maps.rooms))
		errx(EXIT_FAILURE,
		     "%s was unloaded, and its rooms with it: attach it, and start again",
		     options.pins);
	config.daemon_seen_ns = monotonic_ns();
	config.promul_clock_at_zero = PROMUL_UNIX_EPOCH + wall_clock_ns() / 100 -
				      config.daemon_seen_ns / 100;
	bpf_map_update_elem(maps.config, &(__u32){ 0 }, &config, BPF_ANY);
	sd_notify(0, "WATCHDOG=1");
}

static void open_maps(void)
{
	int result = room_maps_open(&maps, options.pins);

	if (result)
		errx(EXIT_FAILURE, "%s: %s", options.pins, relay_pins_fault(result));
}

static void stop(void)
{
	loop_stop(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
	const char *readers;

	options_read(argc, argv);
	loop_start();
	loop_on_signal(SIGINT, stop);
	loop_on_signal(SIGTERM, stop);
	loop_on_signal(SIGHUP, http_server_reload);
	open_maps();
	/* The ports come first: a second daemon must fail before it touches the maps. */
	transport_start();
	http_server_start(routes, "XRELAY_API_SECRET");
	http_listen("--http", options.http, false);
	readers = environment_text("XRELAY_READER_LISTEN");
	if (readers)
		http_listen("XRELAY_READER_LISTEN", readers, true);
	randombytes_buf(&config.address_seed, sizeof(config.address_seed));
	api_start();
	promul_start();
	reaper_start();
	heartbeat();
	loop_every(XRELAY_NSEC_PER_SEC, heartbeat);
	sd_notify(0, "READY=1");
	loop_run();
	promul_dismiss_all();
	return EXIT_SUCCESS;
}
