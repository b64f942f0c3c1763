// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A connection's life, and keeping the maps in step with it. */
#include <search.h>
#include <sys/mman.h>

#include "connection.h"
#include "map_walk.h"
#include "relay_maps.h"

#define HASH_BUCKETS (1 << 18)
#define DISCONNECT_PERIOD_NS (300 * NSEC_PER_MSEC)

struct room_order *orders;

static LIST_HEAD(, connection) by_key[HASH_BUCKETS];
static void *live_rooms;
/* The places in orders: those never used, and those given back. */
static __u32 order_capacity, orders_used, *free_orders, free_order_count;

static __u64 key_of(const struct udp_path *path)
{
	return promul_member_key(path, config.address_seed);
}

struct connection *connection_find(const struct udp_path *path)
{
	struct connection *connection = LIST_FIRST(&by_key[key_of(path) % HASH_BUCKETS]);

	while (connection && memcmp(&connection->path, path, offsetof(struct udp_path, link)) != 0)
		connection = LIST_NEXT(connection, same_hash);
	return connection;
}

/* A room begins with its number. */
static int compare_numbers(const void *a, const void *b)
{
	return (load32(a) > load32(b)) - (load32(a) < load32(b));
}

struct live_room *live_room_find(__u32 number)
{
	struct live_room **found = tfind(&number, &live_rooms, compare_numbers);

	return found ? *found : NULL;
}

struct connection *live_room_member(const struct live_room *room, __u64 seat)
{
	for (size_t i = 0; i < room->count; i++)
		if (room->members[i]->seat == seat && room->members[i]->stage != PROMUL_UNPROVED)
			return room->members[i];
	return NULL;
}

void send_disconnect(int fd, const struct udp_path *path, __u8 number, __u64 connect_time)
{
	__u8 packet[1 + sizeof(connect_time)] = { PROMUL_FIRST(PROMUL_DISCONNECT, number) };

	store64(packet + 1, connect_time);
	transport_send(fd, path, packet, sizeof(packet));
}

void connection_forget(struct connection *connection)
{
	if (!connection->since_ns)
		return;
	LIST_REMOVE(connection, same_hash);
	connection->since_ns = 0;
	loop_schedule(&connection->watch, 0);
}

static void go_on_closing(struct connection *connection)
{
	if (connection->since_ns && monotonic_ns() - connection->since_ns < PROMUL_SILENCE_NS) {
		send_disconnect(connection->fd, &connection->path, connection->number,
				connection->connect_time);
		return loop_schedule(&connection->watch, DISCONNECT_PERIOD_NS);
	}
	connection_forget(connection);
	event_del(&connection->watch);
	channels_free(connection);
	free_orders[free_order_count++] = connection->order;
	tally.connections--;
	free(connection);
}

static bool read_member(struct connection *connection, struct room_member *member)
{
	struct room room;

	if (!bpf_map_lookup_elem(maps.members, &connection->key, member) &&
	    !bpf_map_lookup_elem(maps.rooms, &connection->room->number, &room))
		return true;
	connection_close(connection, FAREWELL_DISCONNECT);
	return false;
}

bool connection_check(struct connection *connection)
{
	return connection->stage != PROMUL_CLOSING &&
	       read_member(connection, &(struct room_member){});
}

/* The program notes when a member was last heard, since most of its packets never come here. */
static void watch(evutil_socket_t unused, short what, void *data)
{
	struct connection *connection = data;
	struct room_member member;
	__u64 deadline_ns, now_ns = monotonic_ns();

	if (connection->stage == PROMUL_CLOSING)
		return go_on_closing(connection);
	if (!read_member(connection, &member))
		return;
	deadline_ns = member.bindings[ROOM_PLAYER].heard_ns + PROMUL_SILENCE_NS;
	if (connection->stage == PROMUL_UNPROVED || deadline_ns <= now_ns)
		connection_close(connection, FAREWELL_NONE);
	else
		loop_schedule(&connection->watch, deadline_ns - now_ns);
}

static struct live_room *live_room_open(__u32 number)
{
	struct live_room *room = allocated(calloc(1, sizeof(*room)));

	room->number = number;
	allocated(tsearch(room, &live_rooms, compare_numbers));
	return room;
}

struct connection *connection_open(int fd, const struct udp_path *path, __u32 number_of_room,
				   __u8 number, __u64 connect_time)
{
	struct live_room *room = live_room_find(number_of_room);
	struct room_member member = { .protocol = ROOM_PROMUL,
				      .connection_number = number,
				      .room = number_of_room,
				      .connect_time = connect_time };
	struct room_binding *binding = &member.bindings[ROOM_PLAYER];
	struct connection *connection;
	__u64 key = key_of(path);

	if ((room && (room->count == ROOM_MAX_MEMBERS || room->last_seat == INT32_MAX)) ||
	    (!free_order_count && orders_used == order_capacity))
		return NULL;
	*binding = (struct room_binding){ .path = *path,
					  .heard_ns = monotonic_ns(),
					  .seat = room ? room->last_seat + 1 : ROOM_HOST_SEAT,
					  .order = free_order_count ?
							   free_orders[free_order_count - 1] :
							   orders_used };
	if (bpf_map_update_elem(maps.members, &key, &member, BPF_NOEXIST))
		return NULL;
	if (free_order_count)
		free_order_count--;
	else
		orders_used++;
	orders[binding->order] = (struct room_order){};

	connection = allocated(malloc(sizeof(*connection)));
	*connection = (struct connection){ .key = key,
					   .path = *path,
					   .fd = fd,
					   .number = number,
					   .connect_time = connect_time,
					   .since_ns = binding->heard_ns,
					   .room = room ?: live_room_open(number_of_room),
					   .seat = binding->seat,
					   .order = binding->order };
	connection->room->last_seat = connection->seat;
	connection->room->members[connection->room->count++] = connection;
	LIST_INSERT_HEAD(&by_key[key % HASH_BUCKETS], connection, same_hash);
	channels_start(connection);
	evtimer_assign(&connection->watch, loop, watch, connection);
	loop_schedule(&connection->watch, PROMUL_SILENCE_NS);
	tally.connections++;
	return connection;
}

static void leave_room(struct connection *connection)
{
	struct live_room *room = connection->room;

	for (size_t i = 0; i < room->count; i++)
		if (room->members[i] == connection)
			room->members[i] = room->members[--room->count];
	connection->room = NULL;
	if (room->count)
		return;
	tdelete(room, &live_rooms, compare_numbers);
	free(room);
}

static void leave_maps(const struct connection *connection, bool with_room)
{
	__u64 seat = room_key(connection->room->number, connection->seat);
	struct room_entry entry;

	if (!room_find_number(&maps, connection->room->number, &entry)) {
		room_remove_member(&maps, &entry, connection->seat);
		if (with_room)
			room_close(&maps, &entry);
	}
	bpf_map_delete_elem(maps.members, &connection->key);
	bpf_map_delete_elem(maps.seats, &seat);
}

void connection_close(struct connection *connection, enum farewell farewell)
{
	struct live_room *room = connection->room;
	bool proved = connection->stage != PROMUL_UNPROVED,
	     host = connection->seat == ROOM_HOST_SEAT;

	if (connection->stage == PROMUL_CLOSING)
		return;
	connection->stage = PROMUL_CLOSING;
	while (host && room->count > 1)
		connection_close(room->members[room->count - 1], FAREWELL_KICKED);
	if (proved && !host && farewell != FAREWELL_KICKED)
		message_notify(room->members[0], PROMUL_DISCONNECTED, connection->seat);
	leave_maps(connection, proved && host);
	leave_room(connection);
	connection->since_ns = monotonic_ns();
	/* Nothing more goes to an address that has not shown that it wants it. */
	if (farewell == FAREWELL_NONE || !proved)
		connection_forget(connection);
	else
		go_on_closing(connection);
}

static bool set_stage(struct connection *connection, struct room_member *member, __u8 stage)
{
	connection->stage = stage;
	member->stage = stage;
	return !bpf_map_update_elem(maps.members, &connection->key, member, BPF_EXIST);
}

static void release_held(struct connection *connection)
{
	struct packets held = STAILQ_HEAD_INITIALIZER(held);
	struct packet *packet;

	STAILQ_CONCAT(&held, &connection->held);
	STAILQ_FOREACH(packet, &held, next)
	{
		struct connection *author = live_room_member(connection->room, packet->author);

		if (author)
			message_relay(author, packet->bytes, packet->size);
	}
	packets_free(&held);
	udp_flush();
}

/* From now on the program relays for it and to it. */
static void take_seat(struct connection *connection)
{
	struct room_seat seat = { .key = room_key(connection->room->number, connection->seat),
				  .member = connection->key,
				  .heard_ns = monotonic_ns(),
				  .order = connection->order,
				  .connection_number = connection->number };
	struct room_member member;
	struct room_entry entry;

	if (!read_member(connection, &member))
		return;
	seat.path = member.bindings[ROOM_PLAYER].path;
	connection->stage = PROMUL_SEATED;
	release_held(connection);
	if (bpf_map_update_elem(maps.seats, &seat.key, &seat, BPF_ANY) ||
	    !set_stage(connection, &member, PROMUL_SEATED) ||
	    room_find_number(&maps, connection->room->number, &entry) ||
	    room_enrol(&maps, &entry, connection->seat))
		return connection_close(connection, FAREWELL_DISCONNECT);
	channels_resume(connection);
}

void connection_proved(struct connection *connection)
{
	struct connection *host = connection->room->members[0];
	struct room_member member;

	if (!read_member(connection, &member))
		return;
	if (!member.packets) {
		warn_rarely(
			"a client's packets did not pass the XDP program: is it attached to the device that they came by?");
		send_disconnect(connection->fd, &connection->path, connection->number,
				connection->connect_time);
		return connection_close(connection, FAREWELL_NONE);
	}
	if (connection == host)
		return take_seat(connection);
	set_stage(connection, &member, PROMUL_JOINING);
	message_notify(host, PROMUL_CONNECTED, connection->seat);
	message_notify(connection, PROMUL_CONNECTED, ROOM_HOST_SEAT);
	connection->host_must_release = host->senders[PROMUL_ORDERED / 2].queued;
}

void connection_acknowledged(struct connection *connection)
{
	const struct live_room *room = connection->room;

	/* From the end, since seating one may close it, and the last then takes its place. */
	for (size_t i = room->count; connection->room && --i;) {
		struct connection *joiner = room->members[i < room->count ? i : 0];

		if (joiner->stage == PROMUL_JOINING &&
		    joiner->senders[PROMUL_ORDERED / 2].released &&
		    room->members[0]->senders[PROMUL_ORDERED / 2].released >=
			    joiner->host_must_release)
			take_seat(joiner);
	}
}

void promul_check_room(__u32 number)
{
	const struct live_room *room;

	for (size_t i = 0; (room = live_room_find(number)) && i < room->count;)
		i += connection_check(room->members[i]);
}

static void dismiss(const void *key, const void *value, void *unused)
{
	const struct room_member *member = value;
	const struct room_binding *binding = &member->bindings[ROOM_PLAYER];
	struct room_entry entry;

	if (member->protocol != ROOM_PROMUL)
		return;
	if (member->stage != PROMUL_UNPROVED)
		send_disconnect(transport_socket(&binding->path), &binding->path,
				member->connection_number, member->connect_time);
	if (!room_find_number(&maps, member->room, &entry))
		room_remove_member(&maps, &entry, binding->seat);
	bpf_map_delete_elem(maps.seats, &(__u64){ room_key(member->room, binding->seat) });
	bpf_map_delete_elem(maps.members, key);
}

/* One that misses this is a stranger from then on, and is told so at its next ping. */
void promul_dismiss_all(void)
{
	map_walk_all(MAP_WALK(maps.members, __u64, struct room_member, dismiss, NULL));
	udp_flush();
}

void promul_start(void)
{
	order_capacity = map_info(maps.order).max_entries;
	free_orders = allocated(calloc(order_capacity, sizeof(*free_orders)));
	orders = mmap(NULL, order_capacity * sizeof(*orders), PROT_READ | PROT_WRITE, MAP_SHARED,
		      maps.order, 0);
	if (orders == MAP_FAILED)
		err(EXIT_FAILURE, "room_order_map");
	promul_dismiss_all();
	promul_ports_start();
}
