/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Talking to the module over generic netlink. */
#ifndef XRELAY_LIB_MODULE_CLIENT_H
#define XRELAY_LIB_MODULE_CLIENT_H

#include <libmnl/libmnl.h>

#include "xrelay_netlink.h"

/* Where an agent leaves each key that it stored, under its id, for a swap of the module. */
#define XRELAY_AGENT_KEY_FOLDER "/run/xrelay-keys"

struct module_client {
	struct mnl_socket *socket;
	__u16 family;
	__u32 keys_group;
	/* Why the last call failed: the module's own words, if it gave any. */
	char error[160];
};

/* @attributes is indexed by XRELAY_A_*, and holds NULL for those that are absent. */
typedef void module_reader_t(int command, const struct nlattr **attributes, void *data);

struct module_request {
	__u8 command;
	bool dump;
	__u32 key_id; /* 0: none */
	const __u8 *key;
	module_reader_t *reader;
	void *data;
};

/* All return 0 or a negative errno; opening gives -ENOENT if there is no module. */
int module_open(struct module_client *client);
void module_close(struct module_client *client);
int module_call(struct module_client *client, struct module_request request);
int module_subscribe(struct module_client *client);
/* Waits for the next announcements. */
int module_listen(struct module_client *client, module_reader_t *reader, void *data);

#endif /* XRELAY_LIB_MODULE_CLIENT_H */
