// SPDX-License-Identifier: GPL-2.0 OR MIT
/* xrelay-agent: keeps one relay in a fleet. Relaying never waits for it. */
#include <signal.h>
#include <systemd/sd-daemon.h>

#include "agent.h"
#include "daemon/arguments.h"

static const char usage[] =
	"Usage: xrelay-agent [--pins DIR]\n"
	"Reports to a backend, pings the other relays and keeps the pinned maps current.\n"
	"It needs RELAY_NAME, RELAY_PUBLIC_ADDRESS, RELAY_PUBLIC_KEY, RELAY_PRIVATE_KEY,\n"
	"RELAY_BACKEND_PUBLIC_KEY and RELAY_BACKEND_URL, which 'xrelayctl fleet init' writes.\n"
	"SIGTERM and SIGHUP drain the relay; SIGINT stops at once. See xrelay-agent(8).\n";

static void read_options(int argc, char **argv)
{
	static const struct argument rows[] = { { "pins", take_text, &settings.pins, 0, 0 }, {} };

	arguments_read(argc, argv, "xrelay-agent", usage, rows);
	if (optind < argc)
		errx(EXIT_USAGE, "wrong arguments: see 'xrelay-agent --help'");
}

static void stop(void)
{
	loop_stop(EXIT_SUCCESS);
}

static void drain(void)
{
	if (updater_is_draining())
		return;
	warnx("draining for %ld s; SIGINT stops at once", settings.drain_seconds);
	sd_notifyf(0, "STOPPING=1\nSTATUS=draining\nEXTEND_TIMEOUT_USEC=%ld000000",
		   settings.drain_seconds + 10);
	updater_drain();
	loop_schedule(loop_timer(stop), settings.drain_seconds * XRELAY_NSEC_PER_SEC);
}

static void every_second(void)
{
	plane_follow_fleet();
	sd_notify(0, "WATCHDOG=1");
}

int main(int argc, char **argv)
{
	read_options(argc, argv);
	loop_start();
	loop_on_signal(SIGINT, stop);
	loop_on_signal(SIGTERM, drain);
	loop_on_signal(SIGHUP, drain);
	settings_read();
	updater_start();
	status_start();
	/* The port comes first: a second agent must fail before it touches the maps. */
	plane_start(pinger_start());
	loop_every(XRELAY_NSEC_PER_SEC, every_second);
	sd_notify(0, "READY=1\nSTATUS=waiting for the backend");
	return loop_run();
}
