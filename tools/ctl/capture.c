// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * capture: frames from the program's ring into a pcapng file. libpcap writes only
 * the older format, which has no place for a verdict or a reason.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>

#include "ctl.h"
#include "xrelay_capture.h"

#define LEASE_NS (3 * XRELAY_NSEC_PER_SEC)
#define POLL_MS 100

enum { BLOCK_INTERFACE = 1, BLOCK_PACKET = 6, BLOCK_SECTION = 0x0a0d0d0a };
enum { OPTION_END, OPTION_COMMENT, OPTION_FLAGS, OPTION_RESOLUTION = 9 };
enum { FLAG_INBOUND = 1, FLAG_OUTBOUND };

struct capture {
	struct capture_request request;
	__u32 count;
	__u32 seconds;
	FILE *file;
	__u64 start_ns;
	__u64 realtime_offset_ns;
	__u64 written;
};

static const struct field capture_fields[] = {
	FIELD_AS("sample", struct capture, request.one_in, NUMBER, "one frame in so many"),
	FIELD_AS("session", struct capture, request.session_id, ID,
		 "only packets that show this id"),
	FIELD_AS("address", struct capture, request.address, ADDRESS, "only frames from or to it"),
	FIELD(struct capture, count, NUMBER, "stop after so many frames"),
	FIELD(struct capture, seconds, NUMBER, "or so long; else Ctrl-C"),
	{}
};

struct block {
	size_t size;
	__u8 bytes[CAPTURE_MAX_BYTES + 256];
};

static void block_add(struct block *block, const void *data, size_t size)
{
	memcpy(block->bytes + block->size, data, size);
	block->size += (size + 3) & ~3UL;
}

static void block_add_option(struct block *block, __u16 code, const void *data, size_t size)
{
	block_add(block, (__u16[]){ code, size }, 4);
	block_add(block, data, size);
}

static void block_write(FILE *file, __u32 type, struct block *block)
{
	__u32 total;

	block_add_option(block, OPTION_END, "", 0);
	total = block->size + 3 * sizeof(total);
	fwrite((__u32[]){ type, total }, sizeof(total), 2, file);
	fwrite(block->bytes, block->size, 1, file);
	fwrite(&total, sizeof(total), 1, file);
}

static void write_file_header(FILE *file)
{
	struct block section = {}, interface = {};

	/* Byte order, version 1.0, length unknown. */
	block_add(&section, (__u32[]){ 0x1a2b3c4d, 1, ~0U, ~0U }, 16);
	block_write(file, BLOCK_SECTION, &section);
	/* Ethernet, in nanoseconds. */
	block_add(&interface, (__u32[]){ 1, CAPTURE_MAX_BYTES }, 8);
	block_add_option(&interface, OPTION_RESOLUTION, &(__u8){ 9 }, 1);
	block_write(file, BLOCK_INTERFACE, &interface);
}

static bool enough(const struct capture *capture)
{
	return capture->count && capture->written >= capture->count;
}

static int write_record(void *context, void *data, size_t size)
{
	static const char *const verdicts[] = { "ABORTED", "DROP", "PASS", "TX" };
	const struct capture_record *record = data;
	struct capture *capture = context;
	__u64 ns = record->monotonic_ns + capture->realtime_offset_ns;
	struct block block = {};
	char comment[128];

	/* What an earlier capture left in the ring is not ours. */
	if (record->monotonic_ns < capture->start_ns || enough(capture))
		return 0;
	snprintf(comment, sizeof(comment), "%s %s cpu %u", verdicts[record->verdict & 3],
		 relay_counter_name(record->reason) ?: "unknown", record->cpu);
	block_add(&block, (__u32[]){ 0, ns >> 32, ns, record->captured, record->size }, 20);
	block_add(&block, record->bytes, record->captured);
	block_add_option(&block, OPTION_COMMENT, comment, strlen(comment));
	block_add_option(&block, OPTION_FLAGS,
			 &(__u32){ record->outgoing ? FLAG_OUTBOUND : FLAG_INBOUND }, 4);
	block_write(capture->file, BLOCK_PACKET, &block);
	capture->written++;
	return 0;
}

static volatile sig_atomic_t interrupted;

static void interrupt(int signal)
{
	interrupted = true;
}

static __u64 lost_so_far(void)
{
	__u64 counters[XRELAY_COUNTER_SLOTS];

	must(relay_read_counters(relay(), counters), "stats_map");
	return counters[COUNTER_CAPTURE_LOST];
}

static void request(int map, struct capture *capture, __u64 until_ns)
{
	capture->request.until_ns = until_ns;
	must(bpf_map_update_elem(map, &(__u32){ 0 }, &capture->request, BPF_ANY), "capture_map");
}

/* The ring has one reader. */
static void claim(int map, struct capture *capture)
{
	struct capture_request current = {};
	int lock = relay_lock();

	must(bpf_map_lookup_elem(map, &(__u32){ 0 }, &current), "capture_map");
	if (current.until_ns > monotonic_ns())
		fail(EXIT_FAILURE,
		     "another capture is running: stop it, or wait three seconds if it was killed");
	request(map, capture, monotonic_ns() + LEASE_NS);
	close(lock);
}

static void record_until_done(int map, struct capture *capture)
{
	struct ring_buffer *ring = ring_buffer__new(relay_pin("capture_ring"), write_record,
						    capture, NULL);
	char frame[ETH_HLEN] = {};
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = frame, .data_size_in = sizeof(frame));
	__u64 end_ns = 0;

	must(ring ? 0 : -errno, "capture_ring");
	/* A program that bpftool loaded has no timer before its first frame. */
	if (!relay_snapshot().layout_version)
		bpf_prog_test_run_opts(relay_pin("prog"), &run);
	/* The program notices within a second, and only then does our time begin. */
	while (!interrupted && !enough(capture) && !ferror(capture->file) &&
	       (!end_ns || monotonic_ns() < end_ns)) {
		if (!end_ns && relay_snapshot().capturing) {
			end_ns = capture->seconds ?
					 monotonic_ns() + capture->seconds * XRELAY_NSEC_PER_SEC :
					 ~0ULL;
			fprintf(stderr, "xrelayctl: capturing\n");
		}
		if (monotonic_ns() > capture->request.until_ns)
			fprintf(stderr,
				"xrelayctl: the capture has a gap, since its reader stalled\n");
		request(map, capture, monotonic_ns() + LEASE_NS);
		ring_buffer__poll(ring, POLL_MS);
		fflush(capture->file);
	}
	request(map, capture, 0);
	ring_buffer__consume(ring);
}

static int capture_frames(char **arguments)
{
	struct capture capture = { .start_ns = monotonic_ns() };
	bool piped = !strcmp(arguments[0], "-");
	struct timespec now;
	__u64 lost;
	int map, fd;

	fields_parse(capture_fields, &capture, arguments + 1);
	lost = lost_so_far();
	map = relay_pin("capture_map");
	claim(map, &capture);
	/* Players' traffic is for root's eyes only. */
	fd = piped ? STDOUT_FILENO :
		     open(arguments[0], O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	capture.file = fd < 0 ? NULL : fdopen(fd, "w");
	if (!capture.file) {
		int err = errno;

		request(map, &capture, 0);
		fail(EXIT_FAILURE, "%s: %s; name a new file", arguments[0], strerror(err));
	}
	clock_gettime(CLOCK_REALTIME, &now);
	capture.realtime_offset_ns = now.tv_sec * XRELAY_NSEC_PER_SEC + now.tv_nsec -
				     monotonic_ns();
	signal(SIGINT, interrupt);
	signal(SIGTERM, interrupt);
	write_file_header(capture.file);
	record_until_done(map, &capture);
	if (fflush(capture.file) || ferror(capture.file))
		fail(EXIT_FAILURE, "%s: cannot write: is the disk full?", arguments[0]);
	lost = lost_so_far() - lost;
	if (piped && lost)
		fprintf(stderr, "xrelayctl: %llu frames were lost; capture fewer\n", lost);
	return piped ? 0 :
		       print(json_pack("{sI sI}", "frames", (json_int_t)capture.written, "lost",
				       (json_int_t)lost));
}

const struct command capture_commands[] = {
	{ "capture", "FILE", "frames with verdict and reason, for tshark; - is standard output",
	  capture_fields, capture_frames },
	{}
};
