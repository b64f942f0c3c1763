// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Relayed ports: choosing them, holding them for a token, and keeping the host off them. */
#include <sys/param.h>
#include <sys/resource.h>

#include "host_ports.h"
#include "turn.h"

#define RESERVATION_SECONDS 30
#define SPARE_DESCRIPTORS 128
/* Of ports that turn out to be another program's, before we give up. */
#define BIND_TRIES 64
#define EPHEMERAL_PORTS_LEFT 4096

struct reservation {
	struct port_choice choice;
	__u64 user;
	struct event *timer;
};

static struct reservation *reservations[TURN_SLOTS];
static struct rlimit descriptors;

bool descriptor_is_spare(int fd)
{
	if ((rlim_t)fd + SPARE_DESCRIPTORS < descriptors.rlim_cur)
		return true;
	warn_rarely("out of descriptors: raise the limit of open files above %lu",
		    descriptors.rlim_cur);
	return false;
}

static bool is_free(__u32 address, __u32 port)
{
	__u32 slot = turn_slot(address, port);

	return turn_is_relayed_port(&config, port) && !allocation_at(slot) && !reservations[slot];
}

static bool bind_port(struct port_choice *choice, __u32 address, __u16 port)
{
	*choice = (struct port_choice){ turn_slot(address, port), port,
					udp_bind(&config.addresses[address].bound, htons(port)),
					0 };
	if (choice->fd >= 0 && !descriptor_is_spare(choice->fd)) {
		udp_close(choice->fd);
		return false;
	}
	return choice->fd >= 0;
}

static void forget(struct reservation *reservation)
{
	reservations[reservation->choice.slot] = NULL;
	count_add(USER_RESERVATIONS, reservation->user, -1);
	event_free(reservation->timer);
	free(reservation);
}

static void lapse(evutil_socket_t fd, short what, void *reservation)
{
	udp_close(((struct reservation *)reservation)->choice.fd);
	forget(reservation);
}

/* The token ends in the slot, by which it is found. */
static bool reserve_next(struct port_choice *choice, __u32 address, __u64 user)
{
	struct reservation *reservation;
	struct port_choice next;

	if (!bind_port(&next, address, choice->port + 1))
		return false;
	next.token = ((__u64)randombytes_random() << 32 | randombytes_random() | 1) * TURN_SLOTS +
		     next.slot;
	choice->token = next.token;
	reservation = allocated(malloc(sizeof(*reservation)));
	*reservation = (struct reservation){ next, user,
					     allocated(evtimer_new(loop, lapse, reservation)) };
	loop_schedule(reservation->timer, seconds_ns(RESERVATION_SECONDS));
	reservations[next.slot] = reservation;
	count_add(USER_RESERVATIONS, user, 1);
	return true;
}

static bool suits(__u32 address, __u32 port, bool even, const __u64 *reserver)
{
	return !(even && port % 2) && (!reserver || is_free(address, port + 1));
}

static bool inherit(struct port_choice *choice, __u32 address, bool even, const __u64 *reserver,
		    const struct allocation *old)
{
	*choice = (struct port_choice){ old->book.allocation % TURN_SLOTS, old->book.port, old->fd,
					0 };
	return choice->fd >= 0 && turn_slot_address(choice->slot) == address &&
	       suits(address, choice->port, even, reserver) &&
	       (!reserver || reserve_next(choice, address, *reserver));
}

bool port_choose(struct port_choice *choice, __u32 address, bool even, const __u64 *reserver,
		 const struct allocation *old)
{
	__u32 start = randombytes_uniform(config.relayed_ports), tries = BIND_TRIES;

	if (reserver && count_of(USER_RESERVATIONS, *reserver) >= options.user_quota)
		return false;
	for (__u32 i = 0; tries && i < config.relayed_ports; i++) {
		__u32 port = config.first_relayed_port + (start + i) % config.relayed_ports;

		if (!is_free(address, port) || !suits(address, port, even, reserver))
			continue;
		tries--;
		if (!bind_port(choice, address, port))
			continue;
		if (!reserver || reserve_next(choice, address, *reserver))
			return true;
		udp_close(choice->fd);
	}
	return old && inherit(choice, address, even, reserver, old);
}

bool port_redeem(struct port_choice *choice, __u64 token)
{
	struct reservation *reservation = reservations[token % TURN_SLOTS];

	if (!reservation || reservation->choice.token != token)
		return false;
	*choice = reservation->choice;
	choice->token = 0;
	forget(reservation);
	return true;
}

/* Otherwise, while no daemon runs, the host's own DNS could be given the port of a live call. */
static void keep_from_host(void)
{
	long first = config.first_relayed_port, last = first + config.relayed_ports - 1;
	char *rest;
	long lowest = strtol(host_read_line(HOST_PORT_RANGE), &rest, 10);
	long highest = strtol(rest, NULL, 10);
	long left = MAX(first - lowest, 0) + MAX(highest - last, 0);

	if (first <= highest && last >= lowest &&
	    (left < EPHEMERAL_PORTS_LEFT || !host_reserve_ports(first, last)))
		warnx("cannot reserve ports %ld-%ld: keep --relay-ports and net.ipv4.ip_local_port_range apart",
		      first, last);
}

void ports_start(void)
{
	getrlimit(RLIMIT_NOFILE, &descriptors);
	keep_from_host();
}
