// SPDX-License-Identifier: GPL-2.0 OR MIT
/* stats, and the same as Prometheus text. */
#include "ctl.h"
#include "host.h"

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
					    relay_counter_lower_name(i), json_integer(counters[i]));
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

/* One metric, labelled by the names of the members. Those hold only letters and _. */
static void metric_by_name(json_t *group, const char *metric, const char *help)
{
	const char *name;
	json_t *value;

	metric_heading(stdout, metric, help);
	json_object_foreach(group, name, value)
		printf("%s{reason=\"%s\"} %lld\n", metric, name, json_integer_value(value));
}

/* One metric from one column of a table, labelled by another. */
static void metric_by_row(const json_t *rows, const char *label, const char *column,
			  const char *metric, const char *help)
{
	json_t *row;
	size_t i;

	metric_heading(stdout, metric, help);
	json_array_foreach(rows, i, row) {
		const char *text = json_string_value(json_object_get(row, label));
		char number[24];

		snprintf(number, sizeof(number), "%zu", i);
		printf("%s{%s=\"%s\"} %lld\n", metric, label, text ?: number,
		       json_integer_value(json_object_get(row, column)));
	}
}

static int metrics(char **arguments)
{
	json_t *all = stats_gather(), *tables = json_object_get(all, "tables");
	json_t *primitives = module_loaded() ? module_stats() : json_array();
	__u64 counters[XRELAY_COUNTER_SLOTS];

	json_object_set_new(all, "module", primitives);
	if (options.json)
		return print(all);
	metric_heading(stdout, "xrelay_info", "The cryptography in use.");
	printf("xrelay_info{crypto=\"%s\"} 1\n", json_string_value(json_object_get(all, "crypto")));
	must(relay_read_counters(relay(), counters), "stats_map");
	relay_counters_as_metrics(stdout, counters);
	metric_by_name(json_object_get(all, "driver"), "xrelay_driver_losses_total",
		       "The driver's own counters of XDP drops and errors.");
	metric_by_row(tables, "table", "used", "xrelay_table_entries", "Entries in use.");
	metric_by_row(tables, "table", "capacity", "xrelay_table_capacity", "Room for entries.");
	metric_by_row(json_object_get(all, "cpus"), "cpu", "packets", "xrelay_cpu_packets_total",
		      "UDP frames that each CPU received.");
	metric_by_row(primitives, "primitive", "calls", "xrelay_module_calls_total",
		      "Calls of the module.");
	metric_by_row(primitives, "primitive", "failures", "xrelay_module_failures_total",
		      "Calls that it refused.");
	metric_by_row(primitives, "primitive", "simd_fallbacks",
		      "xrelay_module_simd_fallbacks_total", "Calls that found the FPU busy.");
	return 0;
}

const struct command stats_commands[] = {
	{ "stats", "", "counters, drops by reason, tables, CPUs and the driver's losses", NULL,
	  stats },
	{ "metrics", "", "the same for Prometheus", NULL, metrics },
	{}
};
