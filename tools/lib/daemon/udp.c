// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "loop.h"
#include "udp.h"

#define SOCKET_BUFFER (8 << 20)
/* No power of two, so that the starts of the buffers do not compete for one set of the cache. */
#define BUFFER_SIZE (65536 + 192)

struct batch {
	struct mmsghdr messages[UDP_BATCH];
	struct iovec vectors[UDP_BATCH];
	union socket_address addresses[UDP_BATCH];
	__u8 buffers[UDP_BATCH][BUFFER_SIZE];
};

static struct batch incoming, outgoing;
static unsigned int waiting;
static int waiting_fd;
static struct event *flusher;

union socket_address socket_address(const union xrelay_ip *ip, __be16 port)
{
	union socket_address address = { .six = { .sin6_family = AF_INET6, .sin6_port = port } };

	if (xrelay_ip_is_v4(ip))
		address.four = (struct sockaddr_in){ AF_INET, port, { ip->words[3] }, {} };
	else
		memcpy(&address.six.sin6_addr, ip, sizeof(*ip));
	return address;
}

void socket_address_read(const union socket_address *address, union xrelay_ip *ip, __be16 *port)
{
	const struct in6_addr mapped = ip_of_sockaddr(&address->any);

	memcpy(ip, &mapped, sizeof(*ip));
	*port = address->four.sin_port;
}

void socket_cannot_bind(const char *protocol, const union xrelay_ip *ip, __be16 port)
{
	const char *remedy = "choose other ports, or stop what has it";
	int reason = errno;

	if (reason == EADDRNOTAVAIL)
		remedy = "behind NAT, give --address DEVICE'S=PUBLIC";
	else if (reason == EMFILE)
		remedy = "each port of each address takes one, so raise 'ulimit -Hn' or give fewer";
	errx(EXIT_FAILURE, "cannot use %s port %u of %s: %s; %s", protocol, ntohs(port),
	     IP_TEXT(ip, 0), strerror(reason), remedy);
}

static void batch_start(struct batch *batch)
{
	for (int i = 0; i < UDP_BATCH; i++) {
		batch->vectors[i] = (struct iovec){ batch->buffers[i], BUFFER_SIZE };
		batch->messages[i].msg_hdr =
			(struct msghdr){ .msg_name = &batch->addresses[i],
					 .msg_namelen = sizeof(batch->addresses[i]),
					 .msg_iov = &batch->vectors[i],
					 .msg_iovlen = 1 };
	}
}

int udp_bind(const union xrelay_ip *ip, __be16 port)
{
	const union socket_address address = socket_address(ip, port);
	int fd = socket(address.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (!flusher) {
		flusher = loop_timer(udp_flush);
		batch_start(&incoming);
		batch_start(&outgoing);
	}
	if (fd < 0)
		return -1;
	if (bind(fd, &address.any, sizeof(address))) {
		close(fd);
		return -1;
	}
	/* The target's path may be narrower than the sender's. */
	setsockopt(fd, IPPROTO_IP, IP_MTU_DISCOVER, &(int){ IP_PMTUDISC_DONT }, sizeof(int));
	return fd;
}

int udp_listen(const union xrelay_ip *ip, __be16 port)
{
	int fd = udp_bind(ip, port);

	if (fd < 0)
		socket_cannot_bind("UDP", ip, port);
	setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ SOCKET_BUFFER }, sizeof(int));
	setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &(int){ SOCKET_BUFFER }, sizeof(int));
	return fd;
}

void udp_close(int fd)
{
	if (fd == waiting_fd)
		udp_flush();
	close(fd);
}

void udp_receive(int fd, void (*take)(const struct udp_datagram *datagram, void *data), void *data)
{
	int count = recvmmsg(fd, incoming.messages, UDP_BATCH, 0, NULL);

	for (int i = 0; i < count; i++) {
		struct udp_datagram datagram = { .bytes = incoming.buffers[i],
						 .size = incoming.messages[i].msg_len };

		socket_address_read(&incoming.addresses[i], &datagram.peer, &datagram.peer_port);
		incoming.messages[i].msg_hdr.msg_namelen = sizeof(incoming.addresses[i]);
		take(&datagram, data);
	}
}

/* A packet that the kernel will not take is lost, and the rest still go. */
void udp_flush(void)
{
	for (unsigned int done = 0; done < waiting;) {
		int sent = sendmmsg(waiting_fd, outgoing.messages + done, waiting - done, 0);

		done += sent > 0 ? sent : 1;
	}
	waiting = 0;
}

void udp_send(int fd, const union xrelay_ip *peer, __be16 port, const void *bytes, size_t size)
{
	if (size > UDP_MAX_DATAGRAM)
		return;
	if (waiting == UDP_BATCH || waiting_fd != fd)
		udp_flush();
	if (!waiting)
		event_active(flusher, EV_TIMEOUT, 0);
	waiting_fd = fd;
	outgoing.addresses[waiting] = socket_address(peer, port);
	outgoing.vectors[waiting].iov_len = size;
	memcpy(outgoing.buffers[waiting++], bytes, size);
}
