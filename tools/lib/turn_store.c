// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "clock.h"
#include "ip_prefix.h"
#include "relay_maps.h"
#include "turn_store.h"

static int open_pin(const char *pins, const char *name, int *result)
{
	int fd = relay_pin_open(pins, name);

	if (fd < 0 && !*result)
		*result = fd == -ENOENT ? -EOPNOTSUPP : fd;
	return fd;
}

static void *map_pin(const char *pins, const char *name, size_t size, int *result)
{
	int fd = open_pin(pins, name, result);
	void *memory;

	if (fd < 0)
		return NULL;
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		*result = -errno;
	close(fd);
	return memory;
}

int turn_maps_open(struct turn_maps *maps, const char *pins)
{
	struct xrelay_snapshot snapshot;
	int result = relay_read_snapshot(pins, &snapshot);

	maps->config = open_pin(pins, "turn_config_map", &result);
	maps->grants = open_pin(pins, "turn_grant_map", &result);
	maps->books = open_pin(pins, "turn_book_map", &result);
	maps->allocations = map_pin(pins, "turn_allocation_map",
				    sizeof(*maps->allocations) * (size_t)TURN_SLOTS, &result);
	maps->hops = map_pin(pins, "turn_hop_map", sizeof(*maps->hops) * TURN_HOPS, &result);
	maps->limits = map_pin(pins, "turn_limit_map", sizeof(*maps->limits) * TURN_STRANGER_KINDS,
			       &result);
	return result;
}

bool turn_take_charge(const char *pins)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/turn_config_map", pins);
	return !flock(open(path, O_RDONLY | O_CLOEXEC), LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK;
}

const char *turn_transport_name(enum turn_transport transport)
{
	static const char *const names[] = { "udp", "tcp", "tls", "dtls" };

	return names[transport % TURN_TRANSPORTS];
}

const char *turn_user(const struct turn_book *book)
{
	return book->username + book->user_offset % sizeof(book->username);
}

static json_int_t seconds_between(__u64 from_ns, __u64 to_ns)
{
	return to_ns > from_ns ? (to_ns - from_ns) / XRELAY_NSEC_PER_SEC : 0;
}

json_t *turn_show(const struct turn_maps *maps, const struct turn_config *config,
		  const struct turn_book *book)
{
	const struct turn_allocation *allocation =
		&maps->allocations[book->allocation % TURN_SLOTS];
	const struct turn_address *address =
		&config->addresses[turn_slot_address(book->allocation)];
	const struct turn_traffic *up = &allocation->traffic[TURN_UP];
	const struct turn_traffic *down = &allocation->traffic[TURN_DOWN];
	__u64 now_ns = monotonic_ns();

	return json_pack("{ss ss ss so sI sI sI sI sI sI}", "relayed",
			 IP_TEXT(&address->outside, htons(book->port)), "client",
			 IP_TEXT(&allocation->flow.client, allocation->flow.client_port),
			 "transport", turn_transport_name(allocation->flow.transport), "user",
			 json_string(turn_user(book)) ?: json_string("(not UTF-8)"), "age",
			 seconds_between(book->created_ns, now_ns), "expires_in",
			 seconds_between(now_ns, allocation->expires_ns), "packets_up", up->packets,
			 "bytes_up", up->bytes, "packets_down", down->packets, "bytes_down",
			 down->bytes);
}
