/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* /etc/xrelay/DEV.conf, which xrelay.conf(5) describes. */
#ifndef XRELAY_CTL_SERVICE_FILE_H
#define XRELAY_CTL_SERVICE_FILE_H

#include "xrelay_maps.h"

#define SERVICE_LOADER_OPTIONS 6
#define SERVICE_LIST_SIZE 1024

struct key_list {
	size_t count;
	union {
		struct allow_key rule; /* the larger */
		struct relay_key peer;
	} keys[SERVICE_LIST_SIZE];
};

/* Holds no pointer, since the last one applied is kept in a file. */
struct relay_settings {
	struct xrelay_config config;
	struct xrelay_state state;
	/* Not zero in the members that the file names. */
	struct xrelay_config config_given;
	struct xrelay_state state_given;
	/* What the files of key_id and second_key_id hold. */
	__u8 named_keys[2][XRELAY_KEY_SIZE];
	struct key_list peers;
	struct key_list rules;
};

struct service_file {
	char *pins;
	bool portable;
	char *loader_options[2 * SERVICE_LOADER_OPTIONS + 1];
	struct relay_settings settings;
};

/* No file means no settings. A mistake ends the program, and names its line. */
void service_file_read(struct service_file *service, const char *device);

#endif /* XRELAY_CTL_SERVICE_FILE_H */
