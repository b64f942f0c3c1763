// SPDX-License-Identifier: GPL-2.0 OR MIT
/* server BACKEND-URL ADDRESS:PORT < TICKETS: echoes whatever its players send. */
#include "post.h"

int main(int argc, char **argv)
{
	relay_RelayServer *server = argc == 3 ? relay_server_create(argv[2]) : NULL;
	relay_Socket *socket = relay_server_socket(server);
	uint8_t buffer[RELAY_MAX_PAYLOAD];
	char ticket[1024];
	struct post post;
	uint64_t player;
	int size;

	if (!socket) {
		fprintf(stderr, "usage: server BACKEND-URL ADDRESS:PORT < TICKETS\n");
		return 2;
	}
	/* A real one adds each as the matchmaker sends it. */
	while (fgets(ticket, sizeof(ticket), stdin)) {
		int error = relay_server_add_ticket(server, ticket, &player);

		if (error)
			fprintf(stderr, "%s\n", relay_error_text(error));
	}
	post_open(&post, argv[1]);

	for (;;) {
		relay_socket_pump(socket, 16);

		size = relay_server_write_report(server, buffer, sizeof(buffer));
		size = post_exchange(&post, buffer, size);
		if (size)
			relay_server_read_update(server, post.update, size);

		while ((size = relay_server_recv_packet(server, &player, buffer, sizeof(buffer))))
			relay_server_send(server, player, buffer, size);
	}
}
