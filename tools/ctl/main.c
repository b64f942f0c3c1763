// SPDX-License-Identifier: GPL-2.0 OR MIT
/* xrelayctl: finds the command, and explains itself. */
#include <getopt.h>

#include "ctl.h"

struct options options = { .pins = XRELAY_DEFAULT_PINS,
			   .all_pins = { XRELAY_DEFAULT_PINS },
			   .place = "" };

static const struct command *const groups[] = {
	settings_commands, peer_commands,  key_commands,  module_commands, session_commands,
	token_commands,	   stats_commands, top_commands,  doctor_commands, capture_commands,
	service_commands,  room_commands,  turn_commands, fleet_commands,  NULL
};

#define for_each_command()                                                 \
	for (const struct command *const *group = groups; *group; group++) \
		for (const struct command *command = *group; command->name; command++)

static int count_words(const char *text)
{
	int words = *text != '\0';

	for (; *text; text++)
		words += *text == ' ';
	return words;
}

/* How many of the command's words do @arguments begin with? */
static int words_matched(const struct command *command, char **arguments)
{
	char *rest = strdupa(command->name);
	int matched = 0;

	while (rest && arguments[matched] && !strcmp(strsep(&rest, " "), arguments[matched]))
		matched++;
	return matched;
}

static void describe(const struct command *command, bool fully)
{
	char synopsis[80];

	snprintf(synopsis, sizeof(synopsis), "%s%s%s%s", command->name,
		 *command->operands ? " " : "", command->operands,
		 command->fields ? " [NAME=VALUE]..." : "");
	printf("  %-42s %s\n", synopsis, command->help);
	if (fully && command->fields)
		fields_help(command->fields);
}

static int help(char **arguments)
{
	puts("Usage: xrelayctl [--pins DIR] [--json] COMMAND");
	for_each_command()
		if (!arguments[0] || words_matched(command, arguments))
			describe(command, arguments[0]);
	puts("'xrelayctl COMMAND --help' lists a command's names. The pins are in " XRELAY_DEFAULT_PINS
	     ".\n"
	     "Exit status: 0; 1 failed; 2 wrong usage; 3 not found; 4 unhealthy, or no answer.");
	return 0;
}

static int run(const struct command *command, char **arguments)
{
	int operands = count_words(command->operands), count = 0;

	while (arguments[count])
		count++;
	if (count < operands || (count > operands && !command->fields))
		fail(EXIT_USAGE, "usage: xrelayctl %s %s", command->name, command->operands);
	return command->run(arguments);
}

static int dispatch(char **arguments)
{
	bool is_group = false;

	for_each_command() {
		int matched = words_matched(command, arguments);

		if (matched == count_words(command->name))
			return run(command, arguments + matched);
		is_group |= matched > 0;
	}
	fail(EXIT_USAGE, "no such command: 'xrelayctl%s%s --help' lists them", is_group ? " " : "",
	     is_group ? arguments[0] : "");
}

int main(int argc, char **argv)
{
	static const struct option table[] = { { "pins", required_argument, NULL, 'p' },
					       { "json", no_argument, NULL, 'j' },
					       { "help", no_argument, NULL, 'h' },
					       { "version", no_argument, NULL, 'v' },
					       {} };
	bool helping = false;
	int letter, pins = 0, status;

	while ((letter = getopt_long(argc, argv, "h", table, NULL)) != -1) {
		if (letter == 'v')
			return print(json_pack("{ss}", "version", XRELAY_VERSION));
		if (letter == '?' || (letter == 'p' && pins == MAX_PINS))
			fail(EXIT_USAGE, "wrong options: see 'xrelayctl --help'");
		if (letter == 'p')
			options.pins = options.all_pins[pins++] = optarg;
		options.json |= letter == 'j';
		helping |= letter == 'h';
	}
	if (helping)
		return help(argv + optind);
	if (optind == argc)
		fail(EXIT_USAGE, "give a command: 'xrelayctl --help' lists them");
	if (sodium_init() < 0)
		fail(EXIT_FAILURE, "libsodium cannot start");
	status = dispatch(argv + optind);
	if (fflush(stdout) || ferror(stdout))
		fail(EXIT_FAILURE, "cannot write the output");
	return status;
}
