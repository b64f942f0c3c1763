// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The only file that does I/O or reads a clock. */
#ifdef _WIN32
#include <winsock2.h>
#include <ws2tcpip.h>
#else
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <time.h>
#include <unistd.h>
#endif
#include <errno.h>

#include "client.h"
#include "server.h"

#define SOCKET_BUFFER (4 << 20)
/* A flood must not keep the game from its frame. */
#define MOST_PER_PUMP 20000

#ifdef _WIN32
typedef SOCKET descriptor_t;
#define poll WSAPoll
#define close closesocket
#define socket_error() WSAGetLastError()

static __u64 now_us(void)
{
	LARGE_INTEGER count, rate;

	QueryPerformanceCounter(&count);
	QueryPerformanceFrequency(&rate);
	return count.QuadPart / rate.QuadPart * 1000000 +
	       count.QuadPart % rate.QuadPart * 1000000 / rate.QuadPart;
}

static descriptor_t open_handle(void)
{
	WSADATA library;
	descriptor_t handle;

	WSAStartup(MAKEWORD(2, 2), &library);
	handle = socket(AF_INET, SOCK_DGRAM, 0);
	ioctlsocket(handle, FIONBIO, &(u_long){ 1 });
	return handle;
}

/* Winsock also reports a datagram that was too long, or that a peer's port is closed. */
static bool has_run_dry(void)
{
	return WSAGetLastError() != WSAEMSGSIZE && WSAGetLastError() != WSAECONNRESET;
}
#else
typedef int descriptor_t;
#define socket_error() errno

static __u64 now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

static descriptor_t open_handle(void)
{
	return socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool has_run_dry(void)
{
	return errno != EINTR;
}
#endif

/* It has a client or a server, and the functions of either ignore null. */
struct relay_Socket {
	descriptor_t handle;
	struct end *end;
	relay_RelayClient *client;
	relay_RelayServer *server;
};

static struct sockaddr_in socket_address(struct endpoint endpoint)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_addr.s_addr = endpoint.address,
				     .sin_port = endpoint.port };
}

static relay_Socket *open_socket(relay_Socket socket, struct endpoint local)
{
	const struct sockaddr_in address = socket_address(local);
	const int size = SOCKET_BUFFER;
	relay_Socket *opened = malloc(sizeof(*opened));
	int reason;

	if (!opened)
		return NULL;
	*opened = socket;
	opened->handle = open_handle();
	if (opened->handle == (descriptor_t)-1) {
		free(opened);
		return NULL;
	}
	setsockopt(opened->handle, SOL_SOCKET, SO_RCVBUF, (const void *)&size, sizeof(size));
	setsockopt(opened->handle, SOL_SOCKET, SO_SNDBUF, (const void *)&size, sizeof(size));
	if (!bind(opened->handle, (const struct sockaddr *)&address, sizeof(address)))
		return opened;
	reason = socket_error();
	relay_socket_close(opened);
	errno = reason;
	return NULL;
}

relay_Socket *relay_client_socket(relay_RelayClient *client)
{
	errno = EINVAL;
	return client && client->can_bind ?
		       open_socket((relay_Socket){ .end = &client->end, .client = client },
				   client->bind_address) :
		       NULL;
}

relay_Socket *relay_server_socket(relay_RelayServer *server)
{
	errno = EINVAL;
	return server ? open_socket((relay_Socket){ .end = &server->end, .server = server },
				    server->bind_address) :
			NULL;
}

void relay_socket_close(relay_Socket *socket)
{
	if (socket)
		close(socket->handle);
	free(socket);
}

intptr_t relay_socket_handle(relay_Socket *socket)
{
	return socket ? (intptr_t)socket->handle : RELAY_ERROR;
}

/* What the system will not take is lost, as on the network. */
void relay_socket_flush(relay_Socket *socket)
{
	__u8 datagram[RELAY_MAX_DATAGRAM];
	relay_Address to;
	int size;

	while (socket && (size = end_next_datagram(socket->end, &to, datagram, sizeof(datagram)))) {
		const struct sockaddr_in address = socket_address(endpoint_from(&to));

		sendto(socket->handle, (const void *)datagram, size, 0,
		       (const struct sockaddr *)&address, sizeof(address));
	}
}

static bool receive(relay_Socket *socket)
{
	__u8 datagram[RELAY_MAX_DATAGRAM];
	struct sockaddr_in address = {};
	socklen_t length = sizeof(address);
	int size = recvfrom(socket->handle, (void *)datagram, sizeof(datagram), 0,
			    (struct sockaddr *)&address, &length);
	relay_Address from =
		address_from((struct endpoint){ address.sin_addr.s_addr, address.sin_port });

	if (size < 0)
		return !has_run_dry();
	if (socket->client)
		relay_client_feed(socket->client, now_us(), &from, datagram, size);
	else
		relay_server_feed(socket->server, now_us(), &from, datagram, size);
	return true;
}

void relay_socket_pump(relay_Socket *socket, int wait_ms)
{
	if (!socket)
		return;
	relay_socket_flush(socket);
	if (wait_ms > 0)
		poll(&(struct pollfd){ .fd = socket->handle, .events = POLLIN }, 1, wait_ms);
	for (int count = 0; count < MOST_PER_PUMP && receive(socket); count++)
		continue;
	relay_client_tick(socket->client, now_us());
	relay_server_tick(socket->server, now_us());
	relay_socket_flush(socket);
}
