// SPDX-License-Identifier: GPL-2.0 OR MIT
/* stats, and the same as Prometheus text. */
#include <ctype.h>

#include "ctl.h"
#include "host.h"

static const char *lower_name(int counter)
{
	static char name[80];
	const char *upper = relay_counter_name(counter);

	for (size_t i = 0; i <= strlen(upper); i++)
		name[i] = tolower(upper[i]);
	return name;
}

static json_t *show_table(const char *name, __u64 used, __u32 capacity)
{
	return json_pack("{ss sI sI}", "table", name, "used", (json_int_t)used, "capacity",
			 (json_int_t)capacity);
}

static json_t *show_tables(const __u64 *counters)
{
	int reserve = relay_pin("reserve_map");
	__u32 peers = map_info(relay()->whitelist).max_entries + map_info(reserve).max_entries;

	close(reserve);
	return json_pack("[oo]",
			 show_table("sessions", counters[COUNTER_SESSIONS],
				    map_info(relay()->sessions).max_entries),
			 show_table("whitelist", counters[COUNTER_ROUTE_WHITELIST_ENTRIES], peers));
}

json_t *stats_gather(void)
{
	static const char *const groups[] = { [COUNTER_KIND_EVENT] = "counters",
					      [COUNTER_KIND_DROP] = "drops",
					      [COUNTER_KIND_GAUGE] = "gauges" };
	const char *crypto = relay_snapshot().crypto == XRELAY_CRYPTO_MODULE ? "module" :
									       "portable";
	int cpus = libbpf_num_possible_cpus();
	__u64 counters[XRELAY_COUNTER_SLOTS],
		*received = alloca(sizeof(*received) * (cpus > 0 ? cpus : 1));
	const char *device = relay_device();
	json_t *stats;

	must(relay_read_cpu_counters(relay(), counters, received), "stats_map");
	stats = json_pack("{ss ss? s{} s{} s{} so s[] so}", "crypto", crypto, "device", device,
			  "counters", "drops", "gauges", "tables", show_tables(counters), "cpus",
			  "driver", device ? device_xdp_losses(device) : json_object());
	for (int i = 0; i < XRELAY_COUNTER_SLOTS; i++)
		if (relay_counter_name(i))
			json_object_set_new(json_object_get(stats, groups[relay_counter_kind(i)]),
					    lower_name(i), json_integer(counters[i]));
	for (int cpu = 0; cpu < cpus; cpu++)
		json_array_append_new(json_object_get(stats, "cpus"),
				      json_pack("{si sI}", "cpu", cpu, "packets",
						(json_int_t)received[cpu]));
	return stats;
}

void stats_drop_zeros(json_t *group)
{
	const char *name;
	json_t *value;
	void *next;

	json_object_foreach_safe(group, next, name, value)
		if (json_number_value(value) == 0)
			json_object_del(group, name);
}

static int stats(char **arguments)
{
	json_t *all = stats_gather();

	if (!options.json) {
		stats_drop_zeros(json_object_get(all, "counters"));
		stats_drop_zeros(json_object_get(all, "drops"));
	}
	return print(all);
}

static void metric_heading(const char *name, const char *suffix, const char *help)
{
	printf("# HELP xrelay_%s%s %s\n# TYPE xrelay_%s%s %s\n", name, suffix, help, name, suffix,
	       *suffix ? "counter" : "gauge");
}

/* A metric for each member. */
static void metrics_each(json_t *group, const char *suffix)
{
	const char *name;
	json_t *value;

	json_object_foreach(group, name, value) {
		metric_heading(name, suffix, "See the manual's page on counters.");
		printf("xrelay_%s%s %lld\n", name, suffix, json_integer_value(value));
	}
}

/* One metric, labelled by the names of the members. Those hold only letters and _. */
static void metric_by_name(json_t *group, const char *metric, const char *help)
{
	const char *name;
	json_t *value;

	metric_heading(metric, "_total", help);
	json_object_foreach(group, name, value)
		printf("xrelay_%s_total{reason=\"%s\"} %lld\n", metric, name,
		       json_integer_value(value));
}

/* One metric from one column of a table, labelled by another. */
static void metric_by_row(const json_t *rows, const char *label, const char *column,
			  const char *metric, const char *suffix, const char *help)
{
	json_t *row;
	size_t i;

	metric_heading(metric, suffix, help);
	json_array_foreach(rows, i, row) {
		const char *text = json_string_value(json_object_get(row, label));
		char number[24];

		snprintf(number, sizeof(number), "%zu", i);
		printf("xrelay_%s%s{%s=\"%s\"} %lld\n", metric, suffix, label, text ?: number,
		       json_integer_value(json_object_get(row, column)));
	}
}

static int metrics(char **arguments)
{
	json_t *all = stats_gather(), *tables = json_object_get(all, "tables");
	json_t *primitives = module_loaded() ? module_stats() : json_array();

	json_object_set_new(all, "module", primitives);
	if (options.json)
		return print(all);
	metric_heading("info", "", "The cryptography in use.");
	printf("xrelay_info{crypto=\"%s\"} 1\n", json_string_value(json_object_get(all, "crypto")));
	metrics_each(json_object_get(all, "counters"), "_total");
	metrics_each(json_object_get(all, "gauges"), "");
	metric_by_name(json_object_get(all, "drops"), "drops", "Frames that the relay dropped.");
	metric_by_name(json_object_get(all, "driver"), "driver_losses",
		       "The driver's own counters of XDP drops and errors.");
	metric_by_row(tables, "table", "used", "table_entries", "", "Entries in use.");
	metric_by_row(tables, "table", "capacity", "table_capacity", "", "Room for entries.");
	metric_by_row(json_object_get(all, "cpus"), "cpu", "packets", "cpu_packets", "_total",
		      "UDP frames that each CPU received.");
	metric_by_row(primitives, "primitive", "calls", "module_calls", "_total",
		      "Calls of the module.");
	metric_by_row(primitives, "primitive", "failures", "module_failures", "_total",
		      "Calls that it refused.");
	metric_by_row(primitives, "primitive", "simd_fallbacks", "module_simd_fallbacks", "_total",
		      "Calls that found the FPU busy.");
	return 0;
}

const struct command stats_commands[] = {
	{ "stats", "", "counters, drops by reason, tables, CPUs and the driver's losses", NULL,
	  stats },
	{ "metrics", "", "the same for Prometheus", NULL, metrics },
	{}
};
