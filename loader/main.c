// SPDX-License-Identifier: GPL-2.0 OR MIT
/* xrelay-loader: pins the relay and exits. */
#include <fcntl.h>
#include <getopt.h>
#include <libgen.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "loader.h"

#define EXIT_USAGE 2
#define MAX_CAPACITY 10000000

static const char usage[] =
	"Usage: xrelay-loader [OPTION]... COMMAND\n"
	"  load             pin the program and its maps\n"
	"  attach DEV       start relaying on DEV; loads first if it must\n"
	"  upgrade          replace the program, keeping every session and packet\n"
	"  detach           stop relaying; sessions and settings stay\n"
	"  unload           detach, and delete the program and its maps\n"
	"Options:\n"
	"  --pins DIR       where the pins are (" XRELAY_DEFAULT_PINS ")\n"
	"  --crypto KIND    auto (default), module or portable\n"
	"  --mode MODE      native (default) or generic\n"
	"  --sessions N     room for sessions (200000)\n"
	"  --whitelist N    room for peers (as many as sessions)\n"
	"  --reserve N      further room for relays and servers only (32768)\n"
	"  --rooms N        room for rooms, with four members each on average (131072)\n"
	"  --object FILE    load FILE instead of the built-in program\n";

static bool pinned(const char *name)
{
	return !access(name, F_OK);
}

static int command_load(const struct options *options)
{
	struct bpf_object *object;

	if (pinned("prog"))
		return fail("%s is already loaded: upgrade or unload it, or choose other --pins",
			    options->pins);
	object = object_load(options, false);
	return !object || pins_create(object) ? -1 : pins_report(options);
}

static int command_attach(const struct options *options)
{
	bool loaded = pinned("prog");
	struct bpf_object *object = loaded ? NULL : object_load(options, false);
	int link, program = loaded ? pins_program(options) : object_program(object);

	if (program < 0 || (loaded && pins_report(options)))
		return -1;
	if (loaded && options->object)
		return fail("%s is already loaded: use 'upgrade', or drop --object", options->pins);
	if (pinned("link"))
		return fail("%s is already attached: detach it, or choose other --pins",
			    options->pins);
	link = link_create(options, program);
	if (link < 0)
		return -1;
	if (bpf_obj_pin(link, "link"))
		return fail("cannot pin the link: %s", strerror(errno));
	if (!loaded && (pins_create(object) || pins_report(options))) {
		link_remove();
		return -1;
	}
	printf("%s: attached in %s mode\n", options->device,
	       options->generic ? "generic" : "native");
	return 0;
}

static int command_upgrade(const struct options *options)
{
	int old = pins_program(options), new;
	struct bpf_object *object;

	/* Run once, the old one has written its layout version. */
	if (old < 0 || program_start(old) || pins_check_capacities(options))
		return -1;
	object = object_load(options, true);
	new = object_program(object);
	unlink("next_prog");
	if (new < 0 || link_replace(old, new))
		return -1;
	if (pins_add_maps(object))
		return -1;
	if (bpf_obj_pin(new, "next_prog") || rename("next_prog", "prog"))
		return fail("cannot pin the new program: %s", strerror(errno));
	pins_remove_maps(old, false);
	return pins_report(options);
}

static int command_detach(const struct options *options)
{
	if (pins_program(options) < 0)
		return -1;
	if (!pinned("link"))
		return fail("%s is not attached by this loader: check --pins", options->pins);
	return link_remove();
}

static int command_unload(const struct options *options)
{
	int program = pins_program(options);
	const char *device;

	if (program < 0 || (pinned("link") && link_remove()))
		return -1;
	device = link_other_device(program);
	if (device)
		return fail("%s still runs it: run 'bpftool net detach xdp dev %s' first", device,
			    device);
	unlink("prog");
	pins_remove_maps(program, true);
	/* The program never uses them, so they are not among the program's. */
	unlink("room_book_map");
	unlink("turn_book_map");
	return 0;
}

static const struct command {
	const char *name;
	int arguments;
	int (*run)(const struct options *options);
} commands[] = { { "load", 0, command_load },	    { "attach", 1, command_attach },
		 { "upgrade", 0, command_upgrade }, { "detach", 0, command_detach },
		 { "unload", 0, command_unload },   {} };

/* Make the pin directory ours, against other loaders too, and work in it. */
static int enter_pins(const char *pins)
{
	struct statfs fs;
	__u32 id;
	int dir;

	if (bpf_prog_get_next_id(0, &id) && errno == EPERM)
		return fail("not privileged: run as root, with CAP_SYS_ADMIN and CAP_NET_ADMIN");
	if ((statfs(pins, &fs) && statfs(dirname(strdupa(pins)), &fs)) || fs.f_type != BPF_FS_MAGIC)
		return fail(
			"%s is not in a directory on bpffs: run 'mount -t bpf bpf /sys/fs/bpf', or check --pins",
			pins);
	if (mkdir(pins, 0700) && errno != EEXIST)
		return fail("cannot make %s (%s): bpffs takes no dot in a name", pins,
			    strerror(errno));
	dir = open(pins, O_RDONLY | O_DIRECTORY);
	if (dir < 0 || flock(dir, LOCK_EX) || fchdir(dir))
		return fail("%s: %s", pins, strerror(errno));
	return 0;
}

static int parse_choice(const char *option, const char *const *choices)
{
	for (int i = 0; choices[i]; i++)
		if (!strcasecmp(optarg, choices[i]))
			return i;
	errx(EXIT_USAGE, "--%s %s: not a choice; --help lists them", option, optarg);
}

static __u32 parse_capacity(const char *option)
{
	char *end;
	long entries = strtol(optarg, &end, 10);

	if (*end || entries < 1 || entries > MAX_CAPACITY)
		errx(EXIT_USAGE, "--%s %s: give a number from 1 to %d", option, optarg,
		     MAX_CAPACITY);
	return entries;
}

static void parse_options(int argc, char **argv, struct options *options)
{
	static const char *const cryptos[] = { "auto", "module", "portable", NULL };
	static const char *const modes[] = { "native", "generic", NULL };
	static const struct option table[] = {
		[TABLE_SESSIONS] = { "sessions", required_argument, NULL, 'n' },
		[TABLE_WHITELIST] = { "whitelist", required_argument, NULL, 'n' },
		[TABLE_RESERVE] = { "reserve", required_argument, NULL, 'n' },
		[TABLE_ROOMS] = { "rooms", required_argument, NULL, 'n' },
		{ "pins", required_argument, NULL, 'p' },
		{ "crypto", required_argument, NULL, 'c' },
		{ "mode", required_argument, NULL, 'm' },
		{ "object", required_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	int letter, row;

	while ((letter = getopt_long(argc, argv, "h", table, &row)) != -1) {
		if (letter == 'n')
			options->capacities[row] = parse_capacity(table[row].name);
		else if (letter == 'p')
			options->pins = optarg;
		else if (letter == 'c')
			options->crypto = parse_choice("crypto", cryptos);
		else if (letter == 'm')
			options->generic = parse_choice("mode", modes);
		else if (letter == 'o')
			options->object = realpath(optarg, NULL);
		else
			exit(fputs(usage, letter == 'h' ? stdout : stderr) < 0 || letter != 'h' ?
				     EXIT_USAGE :
				     0);
		if (letter == 'o' && !options->object)
			err(EXIT_USAGE, "--object %s", optarg);
	}
}

int main(int argc, char **argv)
{
	struct options options = { .pins = XRELAY_DEFAULT_PINS };

	parse_options(argc, argv, &options);
	for (size_t i = 0; optind < argc && commands[i].name; i++) {
		int failed;

		if (strcmp(argv[optind], commands[i].name) != 0 ||
		    argc - optind - 1 != commands[i].arguments)
			continue;
		options.device = argv[optind + 1];
		if (enter_pins(options.pins))
			return EXIT_FAILURE;
		failed = commands[i].run(&options);
		/* Succeeds only if nothing is pinned there. */
		rmdir(get_current_dir_name());
		return failed ? EXIT_FAILURE : EXIT_SUCCESS;
	}
	fputs(usage, stderr);
	return EXIT_USAGE;
}
