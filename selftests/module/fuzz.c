// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Damaged requests to the module's netlink family and sysfs files. It empties the
 * key store, so it is only for a guest, whose runner looks for kernel reports.
 *
 * Where the kernel can, KCOV chooses the inputs to keep and allocations are made
 * to fail. XRELAY_FUZZ_SECONDS replaces the fixed count; XRELAY_FUZZ_SEED, the seed.
 */
#include <err.h>
#include <fcntl.h>
#include <kselftest.h>
#include <linux/genetlink.h>
#include <sys/param.h>

#include "clock.h"
#include "kcov.h"
#include "module_client.h"
#include "random.h"

#define RUNS 2000
#define CORPUS_MAX 4096
#define AUDIT_EVERY 100
#define FILL_EVERY 2000
#define NOBODY 65534

/* Every key holds this several times, and nothing that the module says may. */
#define MARK "\xf3secret\x9d"
#define MARK_SIZE (sizeof(MARK) - 1)
#define MARKED_KEY ((const __u8 *)MARK MARK MARK MARK)

enum target { AS_ROOT, AS_NOBODY, FORCE_FALLBACK, SELFTEST, TARGETS };

struct input {
	enum target target;
	__u16 flags;
	/* Which allocation fails, counting from 1. */
	unsigned int fault;
	/* What follows the netlink header, or what is written to the file. */
	unsigned int size;
	__u8 bytes[256];
};

static struct module_client clients[AS_NOBODY + 1], auditor, listener;
static int fds[TARGETS], fail_nth = -1;
static struct input corpus[CORPUS_MAX], current;
static unsigned int corpus_size, keys, refused_as_full;
static __u64 state, runs;

static void require(bool holds, const char *property)
{
	if (holds)
		return;
	printf("# run %llu: target %d, flags %#x, fault %u, bytes", runs, current.target,
	       current.flags, current.fault);
	for (unsigned int i = 0; i < current.size; i++)
		printf(" %02x", current.bytes[i]);
	printf("\n");
	ksft_test_result_fail("%s\n", property);
	ksft_exit_fail();
}

static unsigned int below(unsigned int limit)
{
	return random_below(&state, limit);
}

static void append(struct input *input, const void *bytes, size_t size)
{
	size = MIN(size, sizeof(input->bytes) - input->size);
	memcpy(input->bytes + input->size, bytes, size);
	input->size += size;
}

static void append_attribute(struct input *input, __u16 type, const void *value, size_t size)
{
	append(input, &(struct nlattr){ NLA_HDRLEN + size, type }, NLA_HDRLEN);
	append(input, value, size);
	append(input, "\0\0\0", NLA_ALIGN(size) - size);
}

/* Mostly ids that are, or will be, in the store. */
static __u32 some_id(void)
{
	static const __u32 edges[] = { 0, 1, 0x7fffffff, 0x80000000, 0xfffffffe, 0xffffffff };

	if (below(2))
		return below(2 * XRELAY_MAX_KEYS);
	return below(4) ? edges[below(ARRAY_SIZE(edges))] : random_next(&state);
}

static struct input well_formed(__u8 command)
{
	struct input input = { .target = AS_ROOT };
	bool dump = command == XRELAY_CMD_STATS_GET || (command == XRELAY_CMD_KEY_GET && !below(4));

	append(&input, &(struct genlmsghdr){ .cmd = command }, GENL_HDRLEN);
	if (dump)
		input.flags = NLM_F_DUMP;
	else if (command >= XRELAY_CMD_KEY_GET)
		append_attribute(&input, XRELAY_A_KEY_ID, &(__u32){ some_id() }, sizeof(__u32));
	if (command == XRELAY_CMD_KEY_ADD || command == XRELAY_CMD_KEY_REPLACE)
		append_attribute(&input, XRELAY_A_KEY, MARKED_KEY, XRELAY_KEY_SIZE);
	return input;
}

static struct input fresh_input(void)
{
	static const char *const words[] = { "0", "1", "1\n", "on", "off", "y", "N\n" };
	const char *word = words[below(ARRAY_SIZE(words))];
	struct input input = { .target = below(2) ? FORCE_FALLBACK : SELFTEST };

	if (below(8))
		return well_formed(1 + below(XRELAY_CMD_KEY_DEL));
	append(&input, word, strlen(word));
	return input;
}

static void mutate(struct input *input)
{
	const struct input other = corpus_size ? corpus[below(corpus_size)] : fresh_input();
	unsigned int at = below(input->size + 1) % sizeof(input->bytes), word = at & ~3U;
	unsigned int from = below(other.size + 1) & ~3U;

	switch (below(12)) {
	case 0:
		input->bytes[at] ^= 1 << below(8);
		break;
	case 1:
		input->bytes[at] = below(2) ? below(40) : below(256);
		break;
	case 2:
		memcpy(input->bytes + word, &(__u32){ some_id() }, sizeof(__u32));
		break;
	case 3:
		memset(input->bytes + word, 0, input->size - word);
		break;
	case 4:
		input->size = below(2) ? at : word;
		break;
	case 5:
		input->size = word;
		append(input, other.bytes + from, other.size - from);
		break;
	case 6:
		append_attribute(input, below(XRELAY_A_MAX + 2) | (below(4) ? 0 : below(4) << 14),
				 MARKED_KEY, below(XRELAY_KEY_SIZE + 2));
		break;
	case 7:
		input->bytes[0] = below(XRELAY_CMD_KEY_DEL_NTF + 2);
		break;
	case 8:
		input->flags ^= below(2) ? NLM_F_DUMP : 1 << below(16);
		break;
	case 9:
		input->target = below(TARGETS);
		break;
	default:
		input->fault = below(10);
	}
}

static void set_fault(unsigned int nth)
{
	if (fail_nth >= 0 && current.fault && dprintf(fail_nth, "%u", nth) < 0)
		err(1, "fail-nth");
}

static void check_for_keys(const struct nlmsghdr *message)
{
	const struct nlattr *attribute;

	require(!memmem(message, message->nlmsg_len, MARK, MARK_SIZE), "no key is read back");
	if (message->nlmsg_type < NLMSG_MIN_TYPE)
		return;
	mnl_attr_for_each(attribute, message, GENL_HDRLEN)
		require(mnl_attr_get_type(attribute) != XRELAY_A_KEY, "no key is read back");
}

#define NO_ANSWER 1
#define ANSWER_LOST 2

/* The kernel answers within send(), so nothing is waited for. 0, -errno, or one of the above. */
static int drain(int fd)
{
	static __u8 buffer[1 << 15] __attribute__((aligned(4)));
	int result = NO_ANSWER, size;

	while ((size = recv(fd, buffer, sizeof(buffer), MSG_DONTWAIT)) >= 0 || errno != EAGAIN) {
		const struct nlmsghdr *message = (void *)buffer;

		if (size < 0) {
			require(errno == ENOBUFS, "the socket stays usable");
			result = ANSWER_LOST;
			continue;
		}
		for (; mnl_nlmsg_ok(message, size); message = mnl_nlmsg_next(message, &size)) {
			check_for_keys(message);
			if (message->nlmsg_type < NLMSG_MIN_TYPE && message->nlmsg_seq == runs)
				result = *(int *)mnl_nlmsg_get_payload(message);
		}
		require(!size, "answers are whole messages");
	}
	return result;
}

struct listing {
	unsigned int count, claimed;
	__u32 ids[XRELAY_MAX_KEYS];
};

static void note(int command, const struct nlattr **attributes, void *data)
{
	struct listing *listing = data;

	if (command == XRELAY_CMD_INFO_GET) {
		listing->claimed = mnl_attr_get_u32(attributes[XRELAY_A_KEY_COUNT]);
		return;
	}
	require(listing->count < XRELAY_MAX_KEYS, "the key limit holds");
	listing->ids[listing->count++] = mnl_attr_get_u32(attributes[XRELAY_A_KEY_ID]);
}

static struct listing list_keys(void)
{
	struct listing listing = {};
	struct module_request info = { XRELAY_CMD_INFO_GET, .reader = note, .data = &listing };
	struct module_request dump = { XRELAY_CMD_KEY_GET, true, .reader = note, .data = &listing };

	require(!module_call(&auditor, info) && !module_call(&auditor, dump) &&
			listing.count == listing.claimed,
		"the count of keys is that of their list");
	return listing;
}

static void empty_store(void)
{
	const struct listing listing = list_keys();

	for (unsigned int i = 0; i < listing.count; i++) {
		struct module_request delete = { XRELAY_CMD_KEY_DEL, .key_id = listing.ids[i] };

		require(!module_call(&auditor, delete), "a listed key can be deleted");
		drain(mnl_socket_get_fd(listener.socket));
	}
	keys = 0;
}

/* The header is never damaged, since another type or length could reach another family. */
static void send_request(const struct input *input)
{
	struct {
		struct nlmsghdr header;
		__u8 bytes[sizeof(input->bytes)];
	} request = { .header = { .nlmsg_len = NLMSG_HDRLEN + input->size,
				  .nlmsg_type = auditor.family,
				  .nlmsg_flags = input->flags | NLM_F_REQUEST | NLM_F_ACK,
				  .nlmsg_seq = runs } };
	bool faulty = input->fault && fail_nth >= 0;
	int command = input->bytes[0], result;
	ssize_t sent;

	memcpy(request.bytes, input->bytes, input->size);
	set_fault(input->fault);
	sent = send(fds[input->target], &request, request.header.nlmsg_len, 0);
	set_fault(0);
	result = drain(fds[input->target]);
	drain(mnl_socket_get_fd(listener.socket));
	require(result <= 0 || (faulty && (sent < 0 || result == ANSWER_LOST)),
		"every request is answered");
	if (result == ANSWER_LOST)
		keys = list_keys().count;
	if (result == -ENOSPC) {
		require(keys == XRELAY_MAX_KEYS, "only a full store is called full");
		refused_as_full++;
	}
	if (result)
		return;
	require(input->target == AS_ROOT ||
			(command != XRELAY_CMD_SELFTEST && command <= XRELAY_CMD_KEY_GET),
		"changes need privilege");
	keys += (command == XRELAY_CMD_KEY_ADD) - (command == XRELAY_CMD_KEY_DEL);
	require(keys <= XRELAY_MAX_KEYS, "the key limit holds");
}

static void write_file(const struct input *input)
{
	char text[16] = "";
	int fd = fds[input->target];
	bool answered;

	set_fault(input->fault);
	answered = pwrite(fd, input->bytes, input->size, 0) == input->size || errno == EINVAL ||
		   (input->fault && errno == ENOMEM);
	set_fault(0);
	require(answered, "a write is taken whole, or refused");
	require(pread(fd, text, sizeof(text) - 1, 0) > 0, "the file can be read");
	require(input->target == SELFTEST ? !strcmp(text, "passed\n") :
					    !strcmp(text, "0\n") || !strcmp(text, "1\n"),
		"the file holds a documented value");
}

static void run(struct input input)
{
	current = input;
	runs++;
	kcov_begin();
	if (input.target <= AS_NOBODY)
		send_request(&input);
	else
		write_file(&input);
	if (kcov_end() && corpus_size < CORPUS_MAX)
		corpus[corpus_size++] = input;
}

/* Left to chance, the store would seldom be empty or full. */
static void steer_store(__u64 round)
{
	if (round % AUDIT_EVERY == 0)
		require(list_keys().count == keys, "only accepted requests change the store");
	if (round % FILL_EVERY == 0)
		empty_store();
	if (round % FILL_EVERY != FILL_EVERY * 3 / 4)
		return;
	for (unsigned int before = refused_as_full; refused_as_full == before;)
		run(well_formed(XRELAY_CMD_KEY_ADD));
}

static void connect_client(struct module_client *client)
{
	if (module_open(client))
		errx(1, "cannot reach the module: %s", client->error);
}

/* A socket keeps the privileges of whoever opened it. */
static void open_target(enum target target, uid_t user)
{
	if (seteuid(user))
		err(1, "seteuid");
	connect_client(&clients[target]);
	fds[target] = mnl_socket_get_fd(clients[target].socket);
	/* Or a refusal would quote the request, with its key. */
	if (seteuid(0) ||
	    setsockopt(fds[target], SOL_NETLINK, NETLINK_CAP_ACK, &(int){ 1 }, sizeof(int)))
		err(1, "cannot prepare a socket");
}

static void open_all(void)
{
	connect_client(&auditor);
	connect_client(&listener);
	open_target(AS_ROOT, 0);
	open_target(AS_NOBODY, NOBODY);
	fds[FORCE_FALLBACK] = open("/sys/kernel/xrelay/force_fallback", O_RDWR);
	fds[SELFTEST] = open("/sys/kernel/xrelay/selftest", O_RDWR);
	if (module_subscribe(&listener) || fds[FORCE_FALLBACK] < 0 || fds[SELFTEST] < 0)
		errx(1, "cannot open the module's files and group");
	if (kcov_open())
		fail_nth = open("/proc/thread-self/fail-nth", O_WRONLY);
}

static __u64 setting(const char *name, __u64 otherwise)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 0) : otherwise;
}

int main(void)
{
	const __u64 seconds = setting("XRELAY_FUZZ_SECONDS", 0);
	const __u64 end = monotonic_ns() + seconds * XRELAY_NSEC_PER_SEC;

	state = setting("XRELAY_FUZZ_SEED", 1);
	ksft_print_header();
	ksft_set_plan(1);
	ksft_print_msg("seed %llu\n", state);
	open_all();
	empty_store();
	for (__u64 round = 1; seconds ? monotonic_ns() < end : round <= RUNS; round++) {
		struct input input = corpus_size && below(2) ? corpus[below(corpus_size)] :
							       fresh_input();

		for (unsigned int i = below(4); i; i--)
			mutate(&input);
		run(input);
		steer_store(round);
	}
	empty_store();
	require(pwrite(fds[FORCE_FALLBACK], "0", 1, 0) == 1, "the fallback can be ended");
	ksft_print_msg("%llu runs, %u edges, %u inputs kept, %u refused by a full store\n", runs,
		       kcov_edges(), corpus_size, refused_as_full);
	ksft_test_result_pass("damaged requests do no harm\n");
	ksft_finished();
}
