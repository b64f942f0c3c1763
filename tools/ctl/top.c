// SPDX-License-Identifier: GPL-2.0 OR MIT
/* top: how fast the counters rise. */
#include <curses.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "ctl.h"
#include "host.h"

#define MAX_CPUS 4096
#define EXCEPTION_ID "/sys/kernel/tracing/events/xdp/xdp_exception/id"

struct pace {
	__u16 interval_ms;
	__u32 count;
};

static const struct field top_fields[] = { FIELD(struct pace, interval_ms, NUMBER, "1000"),
					   FIELD(struct pace, count, NUMBER,
						 "stop after so many; else q quits"),
					   {} };

struct sample {
	__u64 ns;
	json_t *stats;
	json_int_t exceptions; /* -1 without tracefs */
	__u64 softirq_ticks[MAX_CPUS];
};

/* Frames that XDP aborted or a driver failed to send, on any device. Counted from the first call. */
static json_int_t count_exceptions(void)
{
	static int events[MAX_CPUS], opened = -1;
	__u64 total = 0, count;

	if (opened < 0) {
		struct perf_event_attr event = { .type = PERF_TYPE_TRACEPOINT,
						 .size = sizeof(event),
						 .config = strtoul(host_read_line(EXCEPTION_ID),
								   NULL, 10) };

		opened = 0;
		for (int cpu = 0;
		     event.config && cpu < libbpf_num_possible_cpus() && cpu < MAX_CPUS; cpu++) {
			events[opened] = syscall(SYS_perf_event_open, &event, -1, cpu, -1,
						 PERF_FLAG_FD_CLOEXEC);
			opened += events[opened] >= 0;
		}
	}
	for (int i = 0; i < opened; i++)
		total += read(events[i], &count, sizeof(count)) == sizeof(count) ? count : 0;
	return opened ? (json_int_t)total : -1;
}

/* XDP runs in softirq, which is the seventh figure of each CPU's line. */
static void read_softirq_ticks(__u64 *ticks)
{
	FILE *file = fopen("/proc/stat", "re");
	char line[512];

	while (file && fgets(line, sizeof(line), file) && !strncmp(line, "cpu", 3)) {
		char *next = line + 3;
		unsigned long cpu = *next == ' ' ? MAX_CPUS : strtoul(next, &next, 10);

		for (int i = 0; i < 7 && cpu < MAX_CPUS; i++)
			ticks[cpu] = strtoull(next, &next, 10);
	}
	if (file)
		fclose(file);
}

static void take(struct sample *sample)
{
	json_decref(sample->stats);
	sample->stats = stats_gather();
	sample->ns = monotonic_ns();
	sample->exceptions = count_exceptions();
	read_softirq_ticks(sample->softirq_ticks);
}

static json_t *rate(const json_t *before, const json_t *after, const char *name, double seconds)
{
	json_int_t rise = json_integer_value(json_object_get(after, name)) -
			  json_integer_value(json_object_get(before, name));

	/* Rounded up, so that a rare drop does not hide. */
	return json_integer(rise > 0 ? (json_int_t)((double)rise / seconds + 0.999) : 0);
}

static json_t *rates(const struct sample *before, const struct sample *after, const char *group,
		     double seconds)
{
	json_t *latest = json_object_get(after->stats, group), *all = json_object(), *value;
	const char *name;

	json_object_foreach(latest, name, value)
		json_object_set_new(all, name,
				    rate(json_object_get(before->stats, group), latest, name,
					 seconds));
	stats_drop_zeros(all);
	return all;
}

static json_t *compare(const struct sample *before, const struct sample *after)
{
	double seconds = (double)(after->ns - before->ns) / XRELAY_NSEC_PER_SEC;
	json_t *cpus = json_array(), *cpu;
	size_t i;

	json_array_foreach(json_object_get(after->stats, "cpus"), i, cpu) {
		json_t *earlier = json_array_get(json_object_get(before->stats, "cpus"), i);
		double ticks = i < MAX_CPUS ? (double)(after->softirq_ticks[i] -
						       before->softirq_ticks[i]) :
					      0;

		json_array_append_new(
			cpus,
			json_pack("{si so si}", "cpu", (int)i, "packets_per_second",
				  rate(earlier, cpu, "packets", seconds), "softirq_percent",
				  (int)(100 * ticks / (double)sysconf(_SC_CLK_TCK) / seconds)));
	}
	return json_pack("{sO sO so sO so so so so}", "crypto",
			 json_object_get(after->stats, "crypto"), "device",
			 json_object_get(after->stats, "device"), "xdp_exceptions",
			 after->exceptions < 0 ? json_null() : json_integer(after->exceptions),
			 "tables", json_object_get(after->stats, "tables"), "drops_per_second",
			 rates(before, after, "drops", seconds), "driver_losses_per_second",
			 rates(before, after, "driver", seconds), "per_second",
			 rates(before, after, "counters", seconds), "cpus", cpus);
}

static void draw(json_t *view)
{
	char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	if (!stream)
		fail(EXIT_FAILURE, "out of memory");
	render(stream, view);
	fclose(stream);
	erase();
	attron(A_REVERSE);
	printw("xrelay %s (q quits)\n", options.pins);
	attroff(A_REVERSE);
	addstr(text);
	refresh();
	free(text);
	json_decref(view);
}

static void restore_terminal(void)
{
	endwin();
}

static int top(char **arguments)
{
	bool screen = !options.json && isatty(STDOUT_FILENO) && isatty(STDIN_FILENO);
	struct pace pace = { .interval_ms = 1000 };
	static struct sample samples[2];

	fields_parse(top_fields, &pace, arguments);
	if (!pace.interval_ms)
		fail(EXIT_USAGE, "interval_ms: give at least 1");
	take(&samples[0]);
	if (screen) {
		initscr();
		atexit(restore_terminal);
		cbreak();
		noecho();
		timeout(pace.interval_ms);
	}
	for (__u32 i = 1; !pace.count || i <= pace.count; i++) {
		if (!screen)
			usleep(pace.interval_ms * 1000);
		else if (getch() == 'q')
			break;
		take(&samples[i % 2]);
		if (screen)
			draw(compare(&samples[(i - 1) % 2], &samples[i % 2]));
		else
			print(compare(&samples[(i - 1) % 2], &samples[i % 2]));
	}
	return 0;
}

const struct command top_commands[] = { { "top", "", "a live view of rates, drops, CPUs and tables",
					  top_fields, top },
					{} };
