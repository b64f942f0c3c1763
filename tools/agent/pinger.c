// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Pings every peer ten times a second, spread evenly. The kernel stamps each pong
 * as it arrives, so they are read in batches, and no pause of ours adds to a round trip.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "agent.h"
#include "route_pings.h"
#include "route_socket.h"

#define PING_PERIOD_NS (100 * NSEC_PER_MSEC)
#define SHORTEST_SLEEP_NS (10 * NSEC_PER_MSEC)
#define PONG_BATCH 64
/* Pings to a neighbour that is down wait for ARP in our buffer, and must not fill it. */
#define SOCKET_BUFFER (16 << 20)
#define IP_AND_UDP_HEADERS 28

struct peer {
	struct control_peer entry;
	bool has_answered;
	struct ping_history history;
};

/* Sorted by address. */
static struct peer *peers;
static size_t peer_count;
/* For public peers, and for internal ones. A host with one address has one descriptor. */
static struct route_socket sockets[2];
static struct event *timer;
static __u64 round_start_ns, pings_sent;
static size_t next_peer;

static int compare_addresses(const void *a, const void *b)
{
	return memcmp(&((const struct control_peer *)a)->address,
		      &((const struct control_peer *)b)->address, sizeof(struct control_address));
}

static struct peer *find_peer(struct control_address address)
{
	const struct control_peer wanted = { .address = address };

	return peer_count ? bsearch(&wanted, peers, peer_count, sizeof(*peers), compare_addresses) :
			    NULL;
}

static void send_ping(struct peer *peer)
{
	const struct route_socket *socket = &sockets[!!peer->entry.internal];
	struct endpoint to = control_endpoint(peer->entry.address);
	struct route_ping_claim claim = route_ping_claim(ROUTE_RELAY_PING,
							 fleet_time() + PING_TOKEN_LIFETIME,
							 socket->self, to);
	struct route_packet ping;

	route_packet_ping(&ping, ROUTE_RELAY_PING, peer->history.next_sequence,
			  !!peer->entry.internal, fleet.state.ping_key, &claim);
	ping_sent(&peer->history, monotonic_ns());
	pings_sent += !route_socket_send(socket, &ping, to);
}

static void take_pong(struct peer *peer, __u64 sequence, __u64 age_ns, __u64 now_ns)
{
	__u64 sent_ns = peer->history.records[sequence % PING_HISTORY].sent_ns;

	/* The kernel's stamp is by the wall clock, which may have been stepped since. */
	if (!ping_answered(&peer->history, sequence,
			   age_ns < now_ns - sent_ns ? now_ns - age_ns : now_ns))
		return;
	if (!peer->has_answered)
		ping_forget_before(&peer->history, sequence);
	peer->has_answered = true;
}

static int read_batch(int fd)
{
	static struct {
		__u8 bytes[ROUTE_PONG_SIZE(struct route_relay_ping)];
		struct sockaddr_in from;
		struct iovec vector;
		_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timespec))];
	} pongs[PONG_BATCH];
	struct mmsghdr messages[PONG_BATCH];
	__u64 wall_ns, now_ns;
	int count;

	for (int i = 0; i < PONG_BATCH; i++) {
		pongs[i].vector = (struct iovec){ pongs[i].bytes, sizeof(pongs[i].bytes) };
		messages[i].msg_hdr = (struct msghdr){ .msg_name = &pongs[i].from,
						       .msg_namelen = sizeof(pongs[i].from),
						       .msg_iov = &pongs[i].vector,
						       .msg_iovlen = 1,
						       .msg_control = pongs[i].control,
						       .msg_controllen = sizeof(pongs[i].control) };
	}
	count = recvmmsg(fd, messages, PONG_BATCH, MSG_TRUNC, NULL);
	wall_ns = wall_clock_ns();
	now_ns = monotonic_ns();
	for (int i = 0; i < count; i++) {
		struct peer *peer = find_peer(control_address(endpoint_of(&pongs[i].from)));
		const struct timespec *stamp =
			(void *)CMSG_DATA((struct cmsghdr *)pongs[i].control);

		if (peer && messages[i].msg_len == sizeof(pongs[i].bytes) &&
		    pongs[i].bytes[0] == ROUTE_RELAY_PONG)
			take_pong(peer, load64(pongs[i].bytes + sizeof(struct route_prefix)),
				  wall_ns - timespec_ns(*stamp), now_ns);
	}
	return count;
}

static void read_pongs(void)
{
	for (int i = 0; i < (sockets[0].fd == sockets[1].fd ? 1 : 2); i++)
		for (int read = 0; read < CONTROL_MAX_PEERS; read += PONG_BATCH)
			if (read_batch(sockets[i].fd) < PONG_BATCH)
				break;
}

static __u64 next_due_ns(void)
{
	return round_start_ns + PING_PERIOD_NS * next_peer / peer_count;
}

static void tick(void)
{
	__u64 now_ns = monotonic_ns(), sleep_ns;

	read_pongs();
	if (!peer_count)
		return;
	/* After a pause, go on from here and do not catch up in a burst. */
	if (next_due_ns() + PING_PERIOD_NS < now_ns)
		round_start_ns += now_ns - next_due_ns();
	while (next_due_ns() <= now_ns) {
		send_ping(&peers[next_peer]);
		next_peer = (next_peer + 1) % peer_count;
		round_start_ns += next_peer ? 0 : PING_PERIOD_NS;
	}
	sleep_ns = next_due_ns() - now_ns;
	loop_schedule(timer, sleep_ns > SHORTEST_SLEEP_NS ? sleep_ns : SHORTEST_SLEEP_NS);
}

void pinger_follow_fleet(void)
{
	bool same = fleet.peer_count == peer_count;
	struct peer *fresh;

	qsort(fleet.peers, fleet.peer_count, sizeof(*fleet.peers), compare_addresses);
	for (size_t i = 0; same && i < peer_count; i++)
		same = !memcmp(&peers[i].entry, &fleet.peers[i], sizeof(*fleet.peers));
	if (same)
		return;
	fresh = allocated(calloc(fleet.peer_count + 1, sizeof(*fresh)));
	for (size_t i = 0; i < fleet.peer_count; i++) {
		const struct peer *old = find_peer(fleet.peers[i].address);

		fresh[i].entry = fleet.peers[i];
		if (old && !memcmp(&old->entry, &fresh[i].entry, sizeof(old->entry)))
			fresh[i] = *old;
	}
	free(peers);
	peers = fresh;
	peer_count = fleet.peer_count;
	next_peer = 0;
	round_start_ns = monotonic_ns();
	tick();
}

static __u8 whole_milliseconds(__u64 ns)
{
	return ns > 0xff * NSEC_PER_MSEC ? 0xff : (ns + NSEC_PER_MSEC - 1) / NSEC_PER_MSEC;
}

size_t pinger_samples(struct control_sample *samples)
{
	__u64 now_ns = monotonic_ns();
	size_t count = 0;

	read_pongs();
	for (size_t i = 0; i < peer_count && count < CONTROL_MAX_SAMPLES; i++) {
		struct ping_figures figures = ping_figures(&peers[i].history, now_ns,
							   PING_WINDOW_NS);

		/* Just after a restart, the backend's last sample is truer than none that is judged. */
		if (figures.judged)
			samples[count++] =
				(struct control_sample){ peers[i].entry.id,
							 { whole_milliseconds(figures.rtt_ns),
							   whole_milliseconds(figures.jitter_ns),
							   ping_loss(figures, CONTROL_ALL_LOST) } };
	}
	return count;
}

void pinger_add_counters(__u64 *counters)
{
	counters[COUNTER_PACKETS_SENT] += pings_sent;
	counters[COUNTER_RELAY_PING_PACKET_SENT] += pings_sent;
	counters[COUNTER_BYTES_SENT] += pings_sent *
					(sizeof(struct route_relay_ping) + IP_AND_UDP_HEADERS);
}

/* False if the address is not this host's. */
static bool open_socket(struct route_socket *socket, __be32 address)
{
	struct endpoint local = { address, settings.public_address.port };
	int err = route_socket_open(socket, local, &fleet.state);

	if (err == -EADDRNOTAVAIL)
		return false;
	if (err)
		errx(EXIT_FAILURE, "cannot ping from %s: %s; is another agent or relay running?",
		     ENDPOINT_TEXT(local), strerror(-err));
	fcntl(socket->fd, F_SETFL, O_NONBLOCK);
	setsockopt(socket->fd, SOL_SOCKET, SO_TIMESTAMPNS, &(int){ 1 }, sizeof(int));
	setsockopt(socket->fd, SOL_SOCKET, SO_SNDBUFFORCE, &(int){ SOCKET_BUFFER }, sizeof(int));
	setsockopt(socket->fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ SOCKET_BUFFER }, sizeof(int));
	return true;
}

enum xrelay_address_mode pinger_start(void)
{
	bool two_addresses = settings.internal_address != settings.public_address.address, dual;

	if (!open_socket(&sockets[1], settings.no_data_plane ? 0 : settings.internal_address))
		errx(EXIT_FAILURE, "%s is not an address of this host: %s",
		     two_addresses ? "RELAY_INTERNAL_ADDRESS" : "RELAY_PUBLIC_ADDRESS",
		     "behind NAT, set RELAY_INTERNAL_ADDRESS to the one on the relay's device");
	sockets[0] = sockets[1];
	dual = two_addresses && !settings.no_data_plane &&
	       open_socket(&sockets[0], settings.public_address.address);
	sockets[0].self.address = settings.public_address.address;
	sockets[1].self.address = settings.internal_address;
	timer = loop_timer(tick);
	return dual ? XRELAY_ADDRESS_DUAL : XRELAY_ADDRESS_NAT;
}
