// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/filter.h>
#include <netinet/in.h>
#include <netinet/ip6.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "transport.h"

#define GATHER_US 250

struct listener {
	int fd;
	struct udp_path path;
};

static struct listener **listeners;
static struct pollfd *polled; /* one for each listener */
static size_t listener_count;
static struct event *turn_ender;
static unsigned int received_this_turn;

/*
 * Waking costs more than relaying. So when packets trickle in close together, the
 * next few are left to gather. A lone one is not held up, and neither is a flood.
 */
static void end_turn(void)
{
	static __u64 last_turn_ns;

	udp_flush();
	if (received_this_turn && received_this_turn < UDP_BATCH / 2 &&
	    monotonic_ns() - last_turn_ns < GATHER_US * 1000ULL)
		usleep(GATHER_US);
	received_this_turn = 0;
	last_turn_ns = monotonic_ns();
}

static void take(const struct udp_datagram *datagram, void *data)
{
	const struct listener *listener = data;
	struct udp_path path = listener->path;

	path.peer = datagram->peer;
	path.peer_port = datagram->peer_port;
	received_this_turn++;
	if (datagram->size <= PROMUL_MAX_DATAGRAM)
		promul_receive(listener->fd, &path, datagram->bytes, datagram->size);
}

static void receive(evutil_socket_t fd, short what, void *listener)
{
	udp_receive(fd, take, listener);
	event_active(turn_ender, EV_TIMEOUT, 0);
}

void transport_catch_up(void)
{
	if (poll(polled, listener_count, 0) <= 0)
		return;
	for (size_t i = 0; i < listener_count; i++)
		if (polled[i].revents)
			receive(polled[i].fd, EV_READ, listeners[i]);
	udp_flush();
}

/* The program leaves those to the host unread, so no rate limit has seen them. */
static void refuse_extension_headers(int fd)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS,
			 SKF_NET_OFF + (int)offsetof(struct ip6_hdr, ip6_nxt)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IPPROTO_UDP, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	const struct sock_fprog filter = { sizeof(code) / sizeof(*code), code };

	if (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)))
		err(EXIT_FAILURE, "SO_ATTACH_FILTER");
}

static void listen_on(const union xrelay_ip *ip, __be16 port)
{
	struct listener *listener = allocated(calloc(1, sizeof(*listener)));
	int fd = udp_listen(ip, port);

	if (!xrelay_ip_is_v4(ip))
		refuse_extension_headers(fd);
	*listener = (struct listener){ fd, { .local = *ip, .local_port = port } };
	listeners =
		allocated(reallocarray(listeners, listener_count + 1, sizeof(struct listener *)));
	polled = allocated(reallocarray(polled, listener_count + 1, sizeof(*polled)));
	polled[listener_count] = (struct pollfd){ .fd = fd, .events = POLLIN };
	listeners[listener_count++] = listener;
	event_add(allocated(event_new(loop, fd, EV_READ | EV_PERSIST, receive, listener)), NULL);
}

void transport_start(void)
{
	turn_ender = loop_timer(end_turn);
	for (const union xrelay_ip *ip = config.addresses;
	     ip < config.addresses + ROOM_MAX_ADDRESSES && (ip->halves[0] || ip->halves[1]); ip++) {
		if (config.edgegap_host_port) {
			udp_listen(ip, config.edgegap_host_port);
			udp_listen(ip, config.edgegap_player_port);
		}
		if (config.promul_port)
			listen_on(ip, config.promul_port);
		for (int port = ntohs(config.first_room_port);
		     port && port <= ntohs(config.last_room_port); port++)
			listen_on(ip, htons(port));
	}
}

int transport_socket(const struct udp_path *path)
{
	for (size_t i = 0; i < listener_count; i++)
		if (listeners[i]->path.local_port == path->local_port &&
		    !memcmp(&listeners[i]->path.local, &path->local, sizeof(path->local)))
			return listeners[i]->fd;
	return -1;
}
