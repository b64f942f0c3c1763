// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 *   turn_clients SERVER FIRST-CLIENT FIRST-PEER COUNT USER REALM PASSWORD
 *
 * Clients on consecutive addresses, and as many peers, all with the same port. For each line of
 * input every client makes one request, and a line of JSON follows when all have succeeded:
 *
 *   allocate   with the challenge before it
 *   bind       channel 0x4000 to its peer
 *   pair       channel 0x4001 to its neighbour's relayed address
 *   release
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"
#include "turn_request.h"

#define SERVER_PORT 3478
#define OWN_PORT 40000
#define IN_FLIGHT 64
#define PATIENCE_US 500000
#define MOST_SILENCES 20

struct client {
	struct request_nonce nonce;
	struct request_address relayed;
	/* Of the request that awaits an answer, or zero. */
	__u32 serial;
};

static struct client *clients;
static struct sockaddr_in server;
static __u32 count, first_client, first_peer;
static __u32 serial;
static char stage[16];
static int sock;

static struct sockaddr_in address_of(__u32 address, __u16 port)
{
	return (struct sockaddr_in){ AF_INET, htons(port), { htonl(address) }, {} };
}

static void send_from(__u32 address, void *data, size_t size)
{
	const struct in_pktinfo source = { .ipi_spec_dst = { htonl(address) } };
	union {
		struct cmsghdr header;
		__u8 bytes[CMSG_SPACE(sizeof(source))];
	} control = { .header = { CMSG_LEN(sizeof(source)), IPPROTO_IP, IP_PKTINFO } };
	struct msghdr message = { .msg_name = &server,
				  .msg_namelen = sizeof(server),
				  .msg_iov = &(struct iovec){ data, size },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	memcpy(CMSG_DATA(&control.header), &source, sizeof(source));
	if (sendmsg(sock, &message, 0) < 0)
		err(1, "cannot send a request");
}

static void send_request(__u32 index)
{
	struct request request = { .client = index, .serial = clients[index].serial };
	struct request_address peer = { .port = htons(OWN_PORT) };

	xrelay_ip_set_v4(&peer.ip, htonl(first_peer + index));
	if (!strcmp(stage, "allocate"))
		request_allocate(&request);
	else if (!strcmp(stage, "bind"))
		request_bind(&request, 0x4000, &peer);
	else if (!strcmp(stage, "pair"))
		request_bind(&request, 0x4001, &clients[index ^ 1].relayed);
	else if (!strcmp(stage, "release"))
		request_release(&request);
	else
		errx(2, "there is no stage '%s'", stage);
	send_from(first_client + index, &request, request_finish(&request, &clients[index].nonce));
}

static void ask(__u32 index)
{
	clients[index].serial = ++serial;
	send_request(index);
}

static void ask_again(void)
{
	for (__u32 index = 0; index < count; index++) {
		if (clients[index].serial)
			send_request(index);
	}
}

/* Returns whether a client has finished its stage. */
static bool take_answer(const struct request *message, size_t size)
{
	struct request_answer answer = request_read_answer(message, size);
	struct client *client;

	if (message->client >= count || clients[message->client].serial != message->serial)
		return false;
	client = &clients[message->client];
	if (answer.error == 438 || (answer.error == 401 && !client->nonce.size)) {
		client->nonce = answer.nonce;
		ask(message->client);
		return false;
	}
	if (answer.error)
		errx(1, "%s: client %u got %d", stage, message->client, answer.error);
	if (answer.relayed.port)
		client->relayed = answer.relayed;
	client->serial = 0;
	return true;
}

static void run_stage(void)
{
	__u32 begun = 0, finished = 0, silences = 0;
	__u64 start = monotonic_ns();
	struct request message;
	ssize_t size;

	while (finished < count) {
		while (begun < count && begun - finished < IN_FLIGHT)
			ask(begun++);
		size = recv(sock, &message, sizeof(message), 0);
		if (size >= STUN_HEADER_SIZE)
			finished += take_answer(&message, size);
		else if (++silences > MOST_SILENCES)
			errx(1, "%s: %u clients got no answer", stage, count - finished);
		else
			ask_again();
	}
	printf("{\"ns\": %llu, \"silences\": %u, \"ports\": [", monotonic_ns() - start, silences);
	for (__u32 index = 0; index < count; index++)
		printf("%s%u", index ? ", " : "", ntohs(clients[index].relayed.port));
	puts("]}");
	fflush(stdout);
}

int main(int argc, char **argv)
{
	const struct timeval patience = { .tv_usec = PATIENCE_US };
	struct sockaddr_in own = address_of(INADDR_ANY, OWN_PORT);

	if (argc != 8)
		errx(2,
		     "usage: turn_clients SERVER FIRST-CLIENT FIRST-PEER COUNT USER REALM PASSWORD");
	server = address_of(inet_network(argv[1]), SERVER_PORT);
	first_client = inet_network(argv[2]);
	first_peer = inet_network(argv[3]);
	count = strtoul(argv[4], NULL, 10);
	request_set_user(argv[5], argv[6], argv[7]);
	clients = calloc(count + 1, sizeof(*clients));
	sock = socket(AF_INET, SOCK_DGRAM, 0);
	if (!clients || sock < 0 || bind(sock, (struct sockaddr *)&own, sizeof(own)) ||
	    setsockopt(sock, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ 1 << 22 }, sizeof(int)) ||
	    setsockopt(sock, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)))
		err(1, "cannot make the clients");
	while (scanf("%15s", stage) == 1)
		run_stage();
	return 0;
}
