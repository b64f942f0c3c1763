// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/filter.h>
#include <netinet/in.h>
#include <netinet/ip6.h>
#include <sys/socket.h>
#include <unistd.h>

#include "transport.h"

#define BATCH 64
#define GATHER_US 250
#define SOCKET_BUFFER (8 << 20)

union socket_address {
	struct sockaddr any;
	struct sockaddr_in four;
	struct sockaddr_in6 six;
};

struct listener {
	int fd;
	struct udp_path path;
};

struct batch {
	int fd;
	unsigned int count;
	struct mmsghdr messages[BATCH];
	struct iovec vectors[BATCH];
	union socket_address addresses[BATCH];
	__u8 packets[BATCH][PROMUL_MAX_DATAGRAM];
};

static struct listener **listeners;
static size_t listener_count;
static struct batch incoming, outgoing;
static struct event *flusher;
static unsigned int received_this_turn;

static union socket_address socket_address(const union xrelay_ip *ip, __be16 port)
{
	union socket_address address = { .six = { .sin6_family = AF_INET6, .sin6_port = port } };

	if (xrelay_ip_is_v4(ip))
		address.four = (struct sockaddr_in){ AF_INET, port, { ip->words[3] }, {} };
	else
		memcpy(&address.six.sin6_addr, ip, sizeof(*ip));
	return address;
}

static void batch_start(struct batch *batch)
{
	for (int i = 0; i < BATCH; i++) {
		batch->vectors[i] = (struct iovec){ batch->packets[i], PROMUL_MAX_DATAGRAM };
		batch->messages[i].msg_hdr =
			(struct msghdr){ .msg_name = &batch->addresses[i],
					 .msg_namelen = sizeof(batch->addresses[i]),
					 .msg_iov = &batch->vectors[i],
					 .msg_iovlen = 1 };
	}
}

/* A packet that the kernel will not take is lost, and the rest still go. */
void transport_flush(void)
{
	for (unsigned int done = 0; done < outgoing.count;) {
		int sent = sendmmsg(outgoing.fd, outgoing.messages + done, outgoing.count - done,
				    0);

		done += sent > 0 ? sent : 1;
	}
	outgoing.count = 0;
}

/*
 * Waking costs more than relaying. So when packets trickle in close together, the
 * next few are left to gather. A lone one is not held up, and neither is a flood.
 */
static void end_turn(void)
{
	static __u64 last_turn_ns;

	transport_flush();
	if (received_this_turn && received_this_turn < BATCH / 2 &&
	    monotonic_ns() - last_turn_ns < GATHER_US * 1000ULL)
		usleep(GATHER_US);
	received_this_turn = 0;
	last_turn_ns = monotonic_ns();
}

void transport_send(int fd, const struct udp_path *path, const void *packet, size_t size)
{
	if (outgoing.count == BATCH || outgoing.fd != fd)
		transport_flush();
	if (!outgoing.count)
		event_active(flusher, EV_TIMEOUT, 0);
	outgoing.fd = fd;
	outgoing.addresses[outgoing.count] = socket_address(&path->peer, path->peer_port);
	outgoing.vectors[outgoing.count].iov_len = size;
	memcpy(outgoing.packets[outgoing.count++], packet, size);
}

static void receive(evutil_socket_t fd, short what, void *data)
{
	struct udp_path path = ((const struct listener *)data)->path;
	int count = recvmmsg(fd, incoming.messages, BATCH, 0, NULL);

	event_active(flusher, EV_TIMEOUT, 0);
	for (int i = 0; i < count; i++, received_this_turn++) {
		struct in6_addr peer = ip_of_sockaddr(&incoming.addresses[i].any);

		memcpy(&path.peer, &peer, sizeof(peer));
		path.peer_port = incoming.addresses[i].four.sin_port;
		if (!(incoming.messages[i].msg_hdr.msg_flags & MSG_TRUNC))
			promul_receive(fd, &path, incoming.packets[i],
				       incoming.messages[i].msg_len);
		incoming.messages[i].msg_hdr.msg_namelen = sizeof(incoming.addresses[i]);
	}
}

static int bind_port(const union xrelay_ip *ip, __be16 port)
{
	const union socket_address address = socket_address(ip, port);
	int fd = socket(address.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || bind(fd, &address.any, sizeof(address))) {
		int reason = errno;

		errx(EXIT_FAILURE, "cannot use UDP port %u of %s: %s; %s", ntohs(port),
		     json_string_value(room_show_ip(ip)), strerror(reason),
		     reason == EADDRNOTAVAIL ? "behind NAT, give --address DEVICE'S=PUBLIC" :
					       "choose other ports, or stop what has it");
	}
	return fd;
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
	int fd = bind_port(ip, port);

	setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ SOCKET_BUFFER }, sizeof(int));
	setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &(int){ SOCKET_BUFFER }, sizeof(int));
	if (!xrelay_ip_is_v4(ip))
		refuse_extension_headers(fd);
	/* The target's path may be narrower than the sender's. */
	setsockopt(fd, IPPROTO_IP, IP_MTU_DISCOVER, &(int){ IP_PMTUDISC_DONT }, sizeof(int));
	*listener = (struct listener){ fd, { .local = *ip, .local_port = port } };
	listeners =
		allocated(reallocarray(listeners, listener_count + 1, sizeof(struct listener *)));
	listeners[listener_count++] = listener;
	event_add(allocated(event_new(loop, fd, EV_READ | EV_PERSIST, receive, listener)), NULL);
}

void transport_start(void)
{
	batch_start(&incoming);
	batch_start(&outgoing);
	flusher = loop_timer(end_turn);
	for (const union xrelay_ip *ip = config.addresses;
	     ip < config.addresses + ROOM_MAX_ADDRESSES && (ip->halves[0] || ip->halves[1]); ip++) {
		if (config.edgegap_host_port) {
			bind_port(ip, config.edgegap_host_port);
			bind_port(ip, config.edgegap_player_port);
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
