// SPDX-License-Identifier: GPL-2.0 OR MIT
/* client BACKEND-URL < TICKET: greets the server until ten answers have come. */
#include "post.h"

int main(int argc, char **argv)
{
	relay_RelayClient *client = relay_client_create("0.0.0.0:0");
	relay_Socket *socket = relay_client_socket(client);
	uint8_t buffer[RELAY_MAX_PAYLOAD];
	int size, error, answers = 0;
	relay_ClientStatus status;
	char ticket[1024] = "";
	struct post post;

	if (argc != 2 || !socket || !fgets(ticket, sizeof(ticket), stdin)) {
		fprintf(stderr, "usage: client BACKEND-URL < TICKET\n");
		return 2;
	}
	error = relay_client_open_ticket(client, ticket);
	if (error) {
		fprintf(stderr, "%s\n", relay_error_text(error));
		return 1;
	}
	post_open(&post, argv[1]);

	while (answers < 10) {
		/* Each frame: the network, then the backend, then the game's own packets. */
		relay_socket_pump(socket, 16);

		size = relay_client_write_report(client, buffer, sizeof(buffer));
		size = post_exchange(&post, buffer, size);
		if (size)
			relay_client_read_update(client, post.update, size);

		relay_client_get_status(client, &status);
		while ((size = relay_client_recv_packet(client, buffer, sizeof(buffer)))) {
			printf("%.*s by %s\n", size, (char *)buffer,
			       status.ways & RELAY_WAY_ROUTE ? status.route_name : "no relay");
			answers++;
		}
		relay_client_send_packet(client, (const uint8_t *)"hello", 5);
	}
	relay_socket_close(socket);
	relay_client_destroy(client);
	return 0;
}
