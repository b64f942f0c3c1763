// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <ctype.h>
#include <string.h>

#include "counters.h"

#define NAME_SIZE 64

#define COUNTER_DESCRIPTION(index, name, kind) \
	.names[index] = #name, .kinds[index] = COUNTER_KIND_##kind,

static const struct {
	const char *names[XRELAY_COUNTER_SLOTS];
	enum counter_kind kinds[XRELAY_COUNTER_SLOTS];
} all_counters = { XRELAY_COUNTERS(COUNTER_DESCRIPTION, COUNTER_SKIP) };

const char *relay_counter_name(unsigned int counter)
{
	return counter < XRELAY_COUNTER_SLOTS ? all_counters.names[counter] : NULL;
}

const char *relay_counter_lower_name(unsigned int counter)
{
	static char names[XRELAY_COUNTER_SLOTS][NAME_SIZE];
	const char *upper = relay_counter_name(counter);

	if (!upper)
		return NULL;
	if (!*names[counter])
		for (size_t i = 0; upper[i] && i < NAME_SIZE - 1; i++)
			names[counter][i] = tolower(upper[i]);
	return names[counter];
}

enum counter_kind relay_counter_kind(unsigned int counter)
{
	return all_counters.kinds[counter];
}

void metric_heading(FILE *stream, const char *name, const char *help)
{
	fprintf(stream, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
		strcmp(strrchr(name, '_'), "_total") != 0 ? "gauge" : "counter");
}

void metric_write(FILE *stream, const char *name, const char *help, __u64 value)
{
	metric_heading(stream, name, help);
	fprintf(stream, "%s %llu\n", name, value);
}

void relay_counters_as_metrics(FILE *stream, const __u64 *counters)
{
	for (unsigned int i = 0; i < XRELAY_COUNTER_SLOTS; i++) {
		char name[2 * NAME_SIZE];

		if (!relay_counter_name(i) || relay_counter_kind(i) == COUNTER_KIND_DROP)
			continue;
		snprintf(name, sizeof(name), "xrelay_%s%s", relay_counter_lower_name(i),
			 relay_counter_kind(i) == COUNTER_KIND_EVENT ? "_total" : "");
		metric_write(stream, name, "See the manual's page on counters.", counters[i]);
	}
	metric_heading(stream, "xrelay_drops_total", "Frames that the relay dropped.");
	for (unsigned int i = 0; i < XRELAY_COUNTER_SLOTS; i++)
		if (relay_counter_kind(i) == COUNTER_KIND_DROP)
			fprintf(stream, "xrelay_drops_total{reason=\"%s\"} %llu\n",
				relay_counter_lower_name(i), counters[i]);
}
