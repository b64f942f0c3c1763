/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the parts of "xrelayctl fleet" share. Any failure ends the program. */
#ifndef XRELAY_CTL_FLEET_CTL_H
#define XRELAY_CTL_FLEET_CTL_H

#include <netinet/in.h>
#include <sys/types.h>

#include "ctl.h"
#include "fatal.h"
#include "fleet_file.h"
#include "key_file.h"
#include "text_file.h"

#define RELAYS_FILE "relays.json"
#define BACKEND_FILE "backend.env"
#define RELAYS_FOLDER "relays"

struct key_pair {
	__u8 public_key[XRELAY_KEY_SIZE];
	__u8 private_key[XRELAY_KEY_SIZE];
};

struct backend_url {
	/* Without a slash at the end. */
	const char *text;
	bool https;
	__u16 port;
	/* Where the backend must listen to be found there. */
	const char *listen_address;
};

/* All that a relay needs to know of its backend. */
struct backend {
	struct backend_url url;
	__u8 public_key[XRELAY_KEY_SIZE];
};

/* The NAME=VALUE arguments. */
struct fleet_options {
	const char *internal_address, *network, *latitude, *longitude;
	const char *backend_url, *backend_public_key;
	__u64 datacenter_id;
	__u8 dest, price, token_key;
};

/* fleet_url.c */
struct backend_url backend_url_parse(const char *name, const char *text);

/* fleet_env.c: the texts of the environment files. */
char *env_for_backend(const struct backend_url *url, const struct key_pair *keys);
char *env_for_relay(const struct fleet_relay *relay, const struct key_pair *keys,
		    const struct backend *backend);
char *env_with_keys(const char *old, const struct key_pair *keys);

/*
 * fleet_folder.c: changes to the fleet's folder. If the program ends before
 * folder_commit() has returned, all of them are undone.
 */
void folder_lock(const char *path);
/* Makes it, or takes an empty one, and locks it. */
void folder_create(const char *path);
char *folder_path(const char *name);
/* Makes a folder unless it is there. */
void folder_ensure(const char *path);
void folder_add(const char *path, const char *text, mode_t mode);
/* It keeps its owner, and those bits of its mode that are in @allowed. */
void folder_replace(const char *path, const char *text, mode_t allowed);
void folder_remove(const char *path);
void folder_commit(void);

/* fleet_edit.c: the relays file as JSON. */
extern const struct field fleet_init_fields[], fleet_add_fields[], fleet_rekey_fields[];

struct fleet_options fleet_options_parse(const struct field *fields, char **arguments);
struct exact_json relays_load(void);
struct fleet *relays_check(const struct exact_json *json);
char *relays_format(const struct exact_json *json);
json_t *relays_entries(const struct exact_json *json);
size_t relays_index(const struct exact_json *json, const char *name);
json_t *relays_append(struct exact_json *json, const char *name, char *address,
		      const struct fleet_options *given);
/* The public key becomes @member of @object. */
struct key_pair relays_new_keys(json_t *object, const char *member);
/* What the file lacks comes from @given, and is then kept in the file. */
struct backend relays_backend(struct exact_json *json, const struct fleet_options *given);

/* fleet_list.c */
int fleet_list(char **arguments);

/* The command is short-lived, so its strings are never freed. */
#define FORMAT(...)                                                                    \
	({                                                                             \
		char *__text;                                                          \
		(char *)allocated(asprintf(&__text, __VA_ARGS__) < 0 ? NULL : __text); \
	})

#endif /* XRELAY_CTL_FLEET_CTL_H */
