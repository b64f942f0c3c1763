// SPDX-License-Identifier: GPL-2.0 OR MIT
/* keygen, and the module's key store. */
#include <poll.h>
#include <sys/stat.h>

#include "ctl.h"
#include "key_file.h"
#include "module_client.h"

#define MODULE_FOLDER "/sys/kernel/xrelay"

bool module_loaded(void)
{
	return !access(MODULE_FOLDER, F_OK);
}

/* Anew each time, since the family's number changes when the module is swapped. */
static struct module_client *module(void)
{
	static struct module_client client;
	int err;

	if (client.socket)
		module_close(&client);
	err = module_open(&client);
	if (err == -ENOENT)
		fail(EXIT_NOT_FOUND, "the xrelay module is not loaded: run 'modprobe xrelay'");
	must(err, "netlink");
	return &client;
}

void module_ask(struct module_request request)
{
	struct module_client *client = module();
	int err = module_call(client, request);

	if (err)
		fail(err == -ENOENT ? EXIT_NOT_FOUND : EXIT_FAILURE, "%s", client->error);
}

static json_t *show_key(const struct nlattr **attributes)
{
	return json_pack("{sI so}", "id", (json_int_t)mnl_attr_get_u32(attributes[XRELAY_A_KEY_ID]),
			 "fingerprint",
			 show_hex(mnl_attr_get_payload(attributes[XRELAY_A_FINGERPRINT]),
				  XRELAY_FINGERPRINT_SIZE));
}

static void read_key(int command, const struct nlattr **attributes, void *keys)
{
	json_array_append_new(keys, show_key(attributes));
}

json_t *module_keys(void)
{
	json_t *keys = json_array();

	module_ask((struct module_request){
		.command = XRELAY_CMD_KEY_GET, .dump = true, .reader = read_key, .data = keys });
	return keys;
}

json_t *module_fingerprint(__u32 id)
{
	json_t *keys = json_array();

	module_call(module(), (struct module_request){ .command = XRELAY_CMD_KEY_GET,
						       .key_id = id,
						       .reader = read_key,
						       .data = keys });
	return json_object_get(json_array_get(keys, 0), "fingerprint");
}

static int keygen(char **arguments)
{
	__u8 key[XRELAY_KEY_SIZE];
	const char *fault;

	randombytes_buf(key, sizeof(key));
	fault = key_file_create(arguments[0], key);
	if (fault)
		fail(EXIT_FAILURE, "%s: %s", arguments[0], fault);
	return print(json_pack("{so}", "fingerprint", show_fingerprint(key)));
}

static int key_list(char **arguments)
{
	return print(module_keys());
}

static int key_change(int command, char **arguments)
{
	__u8 key[XRELAY_KEY_SIZE];
	struct module_request request = { .command = command, .key = arguments[1] ? key : NULL };
	const char *fault = arguments[1] ? key_file_read(arguments[1], key) : NULL;

	operand_parse("id", FIELD_NUMBER, &request.key_id, sizeof(request.key_id), arguments[0]);
	if (!request.key_id)
		fail(EXIT_USAGE, "id: 0 stands for no key; count from 1");
	if (fault)
		fail(EXIT_FAILURE, "%s: %s", arguments[1], fault);
	module_ask(request);
	return 0;
}

static int key_add(char **arguments)
{
	return key_change(XRELAY_CMD_KEY_ADD, arguments);
}

static int key_replace(char **arguments)
{
	return key_change(XRELAY_CMD_KEY_REPLACE, arguments);
}

static int key_delete(char **arguments)
{
	return key_change(XRELAY_CMD_KEY_DEL, arguments);
}

static void announce(int command, const struct nlattr **attributes, void *unused)
{
	const char *event = command == XRELAY_CMD_KEY_ADD_NTF ? "added" :
			    command == XRELAY_CMD_KEY_DEL_NTF ? "deleted" :
								"replaced";
	json_t *key = show_key(attributes);

	if (options.json) {
		json_object_set_new(key, "event", json_string(event));
		print(key);
		return;
	}
	printf("key %lld %s: %s\n", json_integer_value(json_object_get(key, "id")), event,
	       json_string_value(json_object_get(key, "fingerprint")));
	fflush(stdout);
	json_decref(key);
}

/* Nothing tells a listener that the module has gone, so look now and then. */
static int monitor(char **arguments)
{
	struct module_client *client = module();
	struct stat before, now;

	if (stat(MODULE_FOLDER, &before))
		must(-errno, MODULE_FOLDER);
	must(module_subscribe(client), "netlink");
	fprintf(stderr, "xrelayctl: listening\n");
	while (!stat(MODULE_FOLDER, &now) && now.st_ino == before.st_ino)
		if (poll(&(struct pollfd){ mnl_socket_get_fd(client->socket), POLLIN, 0 }, 1,
			 1000) > 0)
			must(module_listen(client, announce, NULL), "netlink");
	fail(EXIT_NOT_FOUND, "the module was removed, and its keys with it");
}

const struct command key_commands[] = {
	{ "keygen", "FILE", "write a new random key", NULL, keygen },
	{ "key list", "", "ids and fingerprints in the module's store", NULL, key_list },
	{ "key add", "ID FILE", "store a key, which can never be read back", NULL, key_add },
	{ "key replace", "ID FILE", "replace one, safely under traffic", NULL, key_replace },
	{ "key delete", "ID", "wipe one", NULL, key_delete },
	{ "monitor", "", "show changes to the store as they happen", NULL, monitor },
	{}
};
