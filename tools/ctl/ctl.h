/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What xrelayctl's commands share. */
#ifndef XRELAY_CTL_H
#define XRELAY_CTL_H

#include <errno.h>
#include <jansson.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "clock.h"
#include "relay_maps.h"
#include "xrelay_kfuncs.h"

#define MAX_PINS 16
#define XRELAY_CONFIG_FOLDER "/etc/xrelay"
#define XRELAY_KEY_FOLDER XRELAY_CONFIG_FOLDER "/keys"

enum { EXIT_USAGE = 2, EXIT_NOT_FOUND, EXIT_UNHEALTHY };

struct options {
	const char *pins;
	/* Every --pins that was given, or the default. Ends with NULL. */
	const char *all_pins[MAX_PINS + 1];
	bool json;
	/* Goes before an error: the file and line being read. */
	const char *place;
};

extern struct options options;

enum field_kind {
	FIELD_NUMBER,
	FIELD_ID, /* 64 bits, which a JSON number cannot hold */
	FIELD_TIME,
	FIELD_SWITCH, /* the lowest bit */
	FIELD_CHOICE,
	FIELD_ADDRESS,
	FIELD_PORT,
	FIELD_ENDPOINT,
	FIELD_MAC,
	FIELD_BYTES,
	FIELD_SECRET,
	FIELD_TEXT,
};

/* A NAME=VALUE argument, and where in a structure it goes. Lists end with {}. */
struct field {
	const char *name;
	enum field_kind kind;
	size_t offset;
	size_t size;
	const char *help; /* for a choice: the choices, with | between */
};

#define FIELD_AS(name, type, member, kind, help) \
	{ name, FIELD_##kind, offsetof(type, member), sizeof(((type *)0)->member), help }
#define FIELD(type, member, kind, help) FIELD_AS(#member, type, member, kind, help)

struct command {
	const char *name; /* one word or two */
	const char *operands; /* those before any NAME=VALUE, a word each */
	const char *help;
	const struct field *fields;
	/* Gets the operands, then the fields. Returns the exit status. */
	int (*run)(char **arguments);
};

/* Each file's commands. Lists end with {}. */
extern const struct command settings_commands[], peer_commands[], key_commands[], module_commands[],
	session_commands[], token_commands[], stats_commands[], top_commands[], doctor_commands[],
	capture_commands[], service_commands[], room_commands[], turn_commands[], fleet_commands[];

/* fields.c. Bad input ends the program. */
void fields_parse(const struct field *fields, void *target, char **arguments);
void field_parse(const struct field *field, char *text, void *target);
void operand_parse(const char *name, enum field_kind kind, void *target, size_t size, char *text);
bool field_given(char **arguments, const char *name);
json_t *fields_show(const struct field *fields, const void *source);
void fields_help(const struct field *fields);
json_t *show_hex(const void *bytes, size_t size);
json_t *show_fingerprint(const __u8 *key);
json_t *show_endpoint(struct endpoint endpoint);

/* output.c */
_Noreturn void fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* For a call that returned 0 or a negative errno. */
void must(int result, const char *what);
void render(FILE *stream, const json_t *value);
/* Prints @value as the options ask, frees it and returns 0. */
int print(json_t *value);

/* relay.c: the relay that --pins names. */
struct relay_maps *relay(void);
int relay_pin(const char *name);
/* Held until the program ends, or until the descriptor is closed. */
int relay_lock(void);
struct xrelay_config relay_config(void);
struct xrelay_state relay_state(void);
struct xrelay_snapshot relay_snapshot(void);
__u64 relay_now(void);
/* The device of this namespace that runs it, or NULL. */
const char *relay_device(void);

/* keys.c and module.c */
struct module_request;

bool module_loaded(void);
/* NULL if no key has this id. */
json_t *module_fingerprint(__u32 id);
/* Runs xrelay-loader on --pins. */
bool loader_succeeds(char *const *arguments, bool quiet);
void module_ask(struct module_request request);
/* The stored keys, or each primitive's figures, as lists. */
json_t *module_keys(void);
json_t *module_stats(void);

/* settings.c and peers.c */
extern const struct field config_fields[], state_fields[];
void config_write(const struct xrelay_config *config);
struct relay_key peer_parse(char *text);
struct allow_key rule_parse(char **arguments);

/* stats.c */
json_t *stats_gather(void);
void stats_drop_zeros(json_t *group);

#endif /* XRELAY_CTL_H */
