// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <linux/genetlink.h>
#include <stdio.h>
#include <string.h>

#include "module_client.h"

#define BUFFER_SIZE 32768
#define MAX_ATTRIBUTES 32

struct exchange {
	struct module_client *client;
	module_reader_t *reader;
	void *data;
};

static int index_attribute(const struct nlattr *attribute, void *table)
{
	if (mnl_attr_get_type(attribute) < MAX_ATTRIBUTES)
		((const struct nlattr **)table)[mnl_attr_get_type(attribute)] = attribute;
	return MNL_CB_OK;
}

static int on_message(const struct nlmsghdr *message, void *data)
{
	const struct genlmsghdr *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *attributes[MAX_ATTRIBUTES] = {};
	const struct exchange *exchange = data;

	mnl_attr_parse(message, sizeof(*header), index_attribute, attributes);
	if (exchange->reader)
		exchange->reader(header->cmd, attributes, exchange->data);
	return MNL_CB_OK;
}

static int on_error(const struct nlmsghdr *message, void *data)
{
	const struct nlmsgerr *error = mnl_nlmsg_get_payload(message);
	const struct nlattr *attributes[MAX_ATTRIBUTES] = {};
	struct module_client *client = ((struct exchange *)data)->client;

	if (!error->error)
		return MNL_CB_STOP;
	mnl_attr_parse(message, sizeof(*error), index_attribute, attributes);
	if (attributes[NLMSGERR_ATTR_MSG])
		snprintf(client->error, sizeof(client->error), "%s",
			 mnl_attr_get_str(attributes[NLMSGERR_ATTR_MSG]));
	errno = -error->error;
	return MNL_CB_ERROR;
}

static int failure(struct module_client *client)
{
	int err = errno;

	if (!client->error[0])
		snprintf(client->error, sizeof(client->error), "%s", strerror(err));
	return -err;
}

/* Returns an MNL_CB_* value. */
static int receive(struct exchange *exchange)
{
	mnl_cb_t controls[] = { [NLMSG_ERROR] = on_error };
	char buffer[BUFFER_SIZE] __attribute__((aligned(8)));
	ssize_t size = mnl_socket_recvfrom(exchange->client->socket, buffer, sizeof(buffer));

	if (size < 0)
		return MNL_CB_ERROR;
	return mnl_cb_run2(buffer, size, 0, 0, on_message, exchange, controls,
			   MNL_ARRAY_SIZE(controls));
}

static struct nlmsghdr *message_start(void *buffer, __u16 family, __u8 command, bool dump)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));

	message->nlmsg_type = family;
	message->nlmsg_flags = NLM_F_REQUEST | (dump ? NLM_F_DUMP : NLM_F_ACK);
	header->cmd = command;
	header->version = XRELAY_FAMILY_VERSION;
	return message;
}

static int transact(struct exchange exchange, struct nlmsghdr *message)
{
	ssize_t sent = mnl_socket_sendto(exchange.client->socket, message, message->nlmsg_len);
	int result = sent < 0 ? MNL_CB_ERROR : MNL_CB_OK;

	explicit_bzero(message, message->nlmsg_len);
	exchange.client->error[0] = '\0';
	while (result == MNL_CB_OK)
		result = receive(&exchange);
	return result == MNL_CB_STOP ? 0 : failure(exchange.client);
}

static void read_family(int command, const struct nlattr **attributes, void *data)
{
	/* The family has one group. */
	const struct nlattr *group = mnl_attr_get_payload(attributes[CTRL_ATTR_MCAST_GROUPS]);
	const struct nlattr *fields[MAX_ATTRIBUTES] = {};
	struct module_client *client = data;

	mnl_attr_parse_nested(group, index_attribute, fields);
	client->family = mnl_attr_get_u16(attributes[CTRL_ATTR_FAMILY_ID]);
	client->keys_group = mnl_attr_get_u32(fields[CTRL_ATTR_MCAST_GRP_ID]);
}

int module_open(struct module_client *client)
{
	__u32 buffer[64] = {};
	struct nlmsghdr *message = message_start(buffer, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, false);
	int on = 1, err;

	*client =
		(struct module_client){ .socket = mnl_socket_open2(NETLINK_GENERIC, SOCK_CLOEXEC) };
	if (!client->socket)
		return failure(client);
	mnl_socket_bind(client->socket, 0, MNL_SOCKET_AUTOPID);
	mnl_socket_setsockopt(client->socket, NETLINK_EXT_ACK, &on, sizeof(on));
	/* Or a refusal would quote the request, key and all. */
	mnl_socket_setsockopt(client->socket, NETLINK_CAP_ACK, &on, sizeof(on));
	mnl_attr_put_strz(message, CTRL_ATTR_FAMILY_NAME, XRELAY_FAMILY_NAME);
	err = transact((struct exchange){ client, read_family, client }, message);
	if (err)
		module_close(client);
	return err;
}

void module_close(struct module_client *client)
{
	mnl_socket_close(client->socket);
}

int module_call(struct module_client *client, struct module_request request)
{
	__u32 buffer[64] = {};
	struct nlmsghdr *message = message_start(buffer, client->family, request.command,
						 request.dump);

	if (request.key_id)
		mnl_attr_put_u32(message, XRELAY_A_KEY_ID, request.key_id);
	if (request.key)
		mnl_attr_put(message, XRELAY_A_KEY, XRELAY_KEY_SIZE, request.key);
	return transact((struct exchange){ client, request.reader, request.data }, message);
}

int module_subscribe(struct module_client *client)
{
	if (mnl_socket_setsockopt(client->socket, NETLINK_ADD_MEMBERSHIP, &client->keys_group,
				  sizeof(client->keys_group)))
		return failure(client);
	return 0;
}

int module_listen(struct module_client *client, module_reader_t *reader, void *data)
{
	return receive(&(struct exchange){ client, reader, data }) == MNL_CB_ERROR ?
		       failure(client) :
		       0;
}
