// SPDX-License-Identifier: GPL-2.0 OR MIT
/* turn: shows and ends allocations in the maps, with or without the daemon, and mints credentials. */
#include "ctl.h"
#include "daemon/environment.h"
#include "ip_prefix.h"
#include "map_walk.h"
#include "daemon/turn_password.h"
#include "turn_store.h"

#define DEFAULT_LIFETIME 86400

static struct turn_maps maps;
static struct turn_config config;

static void open_maps(void)
{
	int result = turn_maps_open(&maps, options.pins);

	if (result)
		fail(result == -ENOENT ? EXIT_NOT_FOUND : EXIT_FAILURE, "%s: %s", options.pins,
		     relay_pins_fault(result));
	must(bpf_map_lookup_elem(maps.config, &(__u32){ 0 }, &config), "turn_config_map");
}

static struct turn_allocation *live_allocation(const struct turn_book *book)
{
	struct turn_allocation *allocation = &maps.allocations[book->allocation % TURN_SLOTS];

	return allocation->id == book->allocation && turn_is_live(allocation, monotonic_ns()) ?
		       allocation :
		       NULL;
}

static void visit_books(map_visitor_t *visit, void *data)
{
	open_maps();
	must(map_walk_all(MAP_WALK(maps.books, __u32, struct turn_book, visit, data)),
	     "turn_book_map");
}

static void list_one(const void *slot, const void *book, void *rows)
{
	if (live_allocation(book))
		json_array_append_new(rows, turn_show(&maps, &config, book));
}

static int list(char **arguments)
{
	json_t *rows = json_array();

	visit_books(list_one, rows);
	return print(rows);
}

static void add_to(json_t *sums, const char *name, json_int_t amount)
{
	json_object_set_new(sums, name,
			    json_integer(json_integer_value(json_object_get(sums, name)) + amount));
}

static void sum_one(const void *slot, const void *book, void *users)
{
	static const char *const summed[] = { "packets_up", "bytes_up", "packets_down",
					      "bytes_down" };
	json_t *row = live_allocation(book) ? turn_show(&maps, &config, book) : NULL, *sums;
	const char *user = json_string_value(json_object_get(row, "user"));

	if (!row)
		return;
	if (!json_object_get(users, user))
		json_object_set_new(users, user, json_pack("{ss}", "user", user));
	sums = json_object_get(users, user);
	add_to(sums, "allocations", 1);
	for (size_t i = 0; i < sizeof(summed) / sizeof(*summed); i++)
		add_to(sums, summed[i], json_integer_value(json_object_get(row, summed[i])));
	json_decref(row);
}

static int usage(char **arguments)
{
	json_t *users = json_object(), *rows = json_array(), *sums;
	const char *user;

	visit_books(sum_one, users);
	json_object_foreach(users, user, sums)
		json_array_append(rows, sums);
	json_decref(users);
	return print(rows);
}

struct revocation {
	/* NULL: all. */
	const char *whom;
	json_int_t count;
};

/* The program stops at once, and the daemon clears up after it. */
static void revoke_one(const void *slot, const void *value, void *data)
{
	const struct turn_book *book = value;
	const union xrelay_ip *relayed =
		&config.addresses[turn_slot_address(book->allocation)].outside;
	struct turn_allocation *allocation = live_allocation(book);
	struct revocation *revocation = data;
	const char *whom = revocation->whom;

	if (allocation &&
	    (!whom || !strcmp(whom, turn_user(book)) || !strcmp(whom, book->username) ||
	     !strcasecmp(whom, IP_TEXT(relayed, htons(book->port)))))
		revocation->count += __sync_bool_compare_and_swap(&allocation->id, book->allocation,
								  0);
}

static int revoke_some(char **arguments)
{
	struct revocation revocation = { arguments[0], 0 };

	visit_books(revoke_one, &revocation);
	if (!revocation.count)
		fail(EXIT_NOT_FOUND, "%s has no allocation: see 'xrelayctl turn list'",
		     arguments[0]);
	return print(json_pack("{sI}", "revoked", revocation.count));
}

static int switch_off(char **arguments)
{
	struct revocation revocation = {};

	if (!turn_take_charge(options.pins))
		fail(EXIT_FAILURE, "xrelay-turn is running: stop it first");
	visit_books(revoke_one, &revocation);
	config.port = 0;
	must(bpf_map_update_elem(maps.config, &(__u32){ 0 }, &config, BPF_ANY), "turn_config_map");
	return print(json_pack("{sI}", "revoked", revocation.count));
}

struct wish {
	__u32 lifetime;
};

static const struct field wish_fields[] = { FIELD(struct wish, lifetime, NUMBER,
						  "seconds in which it may allocate (86400)"),
					    {} };

static int credentials(char **arguments)
{
	const char *secret = environment_secret(TURN_SECRET_VARIABLE);
	struct wish wish = { DEFAULT_LIFETIME };
	json_int_t expires;
	json_t *username;

	fields_parse(wish_fields, &wish, arguments + 1);
	if (!wish.lifetime)
		fail(EXIT_USAGE, "lifetime: give at least one second");
	if (!secret)
		fail(EXIT_USAGE,
		     "set " TURN_SECRET_VARIABLE " to the daemon's secret, or " TURN_SECRET_VARIABLE
		     "_FILE to its file");
	expires = wall_clock_ns() / XRELAY_NSEC_PER_SEC + wish.lifetime;
	username = json_sprintf("%lld:%s", expires, arguments[0]);
	if (!turn_username_is_sound(json_string_value(username), json_string_length(username)))
		fail(EXIT_USAGE,
		     "give a name in UTF-8 of under 490 bytes, without control characters");
	return print(json_pack("{so ss sI}", "username", username, "password",
			       turn_password(secret, json_string_value(username)).text, "expires",
			       expires));
}

const struct command turn_commands[] = {
	{ "turn list", "", "TURN's allocations, with their traffic", NULL, list },
	{ "turn usage", "", "the same, summed for each user", NULL, usage },
	{ "turn revoke", "USER|ADDRESS:PORT", "end a user's allocations, or one", NULL,
	  revoke_some },
	{ "turn credentials", "NAME", "mint time-limited ones", wish_fields, credentials },
	{ "turn off", "", "end all, and stop answering STUN", NULL, switch_off },
	{}
};
