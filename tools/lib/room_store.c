// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <string.h>
#include <sys/file.h>

#include "clock.h"
#include "fatal.h"
#include "map_walk.h"
#include "relay_maps.h"
#include "room_store.h"

/* Without those that look like others. Ten of them cannot be guessed. */
#define CODE_LETTERS "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
#define CODE_LENGTH 10

int room_maps_open(struct room_maps *maps, const char *pins)
{
	static const char *const names[] = { "room_config_map", "room_map",	 "room_book_map",
					     "room_member_map", "room_seat_map", "room_order_map" };
	int *const fds[] = { &maps->config,  &maps->rooms, &maps->books,
			     &maps->members, &maps->seats, &maps->order };
	struct xrelay_snapshot snapshot;
	int result = relay_read_snapshot(pins, &snapshot);

	for (size_t i = 0; result >= 0 && i < sizeof(fds) / sizeof(*fds); i++) {
		*fds[i] = relay_pin_open(pins, names[i]);
		result = *fds[i] == -ENOENT ? -EOPNOTSUPP : *fds[i];
	}
	if (result < 0)
		return result;
	maps->folder = open(pins, O_DIRECTORY | O_CLOEXEC);
	return maps->folder < 0 ? -errno : 0;
}

__u32 room_random_token(void)
{
	return 1 + randombytes_uniform(UINT32_MAX);
}

static struct room_name draw_name(__u8 protocol)
{
	struct room_name name = {};

	if (protocol == ROOM_EDGEGAP)
		snprintf(name.text, sizeof(name.text), "%04x%08x-S", randombytes_random() & 0xffff,
			 randombytes_random());
	for (int i = 0; protocol == ROOM_PROMUL && i < CODE_LENGTH; i++)
		name.text[i] = CODE_LETTERS[randombytes_uniform(strlen(CODE_LETTERS))];
	return name;
}

int room_create(const struct room_maps *maps, struct room_entry *entry)
{
	struct room *room = &entry->room;
	int result;

	room->created_ns = monotonic_ns();
	room->active_ns = room->created_ns;
	do {
		entry->book.room = room_random_token();
		room->name = draw_name(room->protocol);
		result = bpf_map_update_elem(maps->rooms, &entry->book.room, room, BPF_NOEXIST);
		if (result)
			continue;
		result = bpf_map_update_elem(maps->books, &room->name, &entry->book, BPF_NOEXIST);
		if (result)
			bpf_map_delete_elem(maps->rooms, &entry->book.room);
	} while (result == -EEXIST);
	return result;
}

int room_find(const struct room_maps *maps, const char *name, struct room_entry *entry)
{
	struct room_name key = {};

	if (strlen(name) >= sizeof(key.text))
		return -ENOENT;
	memcpy(key.text, name, strlen(name));
	return bpf_map_lookup_elem(maps->books, &key, &entry->book) ?:
		       bpf_map_lookup_elem(maps->rooms, &entry->book.room, &entry->room);
}

int room_find_number(const struct room_maps *maps, __u32 number, struct room_entry *entry)
{
	int result = bpf_map_lookup_elem(maps->rooms, &number, &entry->room);

	if (result || bpf_map_lookup_elem(maps->books, &entry->room.name, &entry->book) ||
	    entry->book.room != number)
		entry->book = (struct room_book){ .room = number };
	return result;
}

/* The book is read afresh, since another manager may have changed it. */
static int edit_book(const struct room_maps *maps, struct room_entry *entry, __u32 id,
		     int (*edit)(struct room_book *book, __u32 id))
{
	const struct room_name *name = &entry->room.name;
	int result;

	if (!*name->text)
		return edit(&entry->book, id);
	flock(maps->folder, LOCK_EX);
	result = bpf_map_lookup_elem(maps->books, name, &entry->book) ?: edit(&entry->book, id);
	if (!result)
		result = bpf_map_update_elem(maps->books, name, &entry->book, BPF_EXIST);
	flock(maps->folder, LOCK_UN);
	return result;
}

static int add_to_book(struct room_book *book, __u32 id)
{
	if (book->member_count >= ROOM_MAX_MEMBERS)
		return -EUSERS;
	book->members[book->member_count++] = id;
	return 0;
}

static int strike_from_book(struct room_book *book, __u32 id)
{
	for (size_t i = 0; i < book->member_count; i++) {
		if (book->members[i] != id)
			continue;
		book->member_count--;
		memmove(&book->members[i], &book->members[i + 1],
			(book->member_count - i) * sizeof(id));
		return 0;
	}
	return -ENOENT;
}

int room_enrol(const struct room_maps *maps, struct room_entry *entry, __u32 id)
{
	return edit_book(maps, entry, id, add_to_book);
}

static int write_port(struct room_book *book, __u32 port)
{
	book->port = port;
	return 0;
}

int room_set_port(const struct room_maps *maps, struct room_entry *entry, __be16 port)
{
	return edit_book(maps, entry, port, write_port);
}

int room_authorize(const struct room_maps *maps, struct room_entry *entry,
		   const struct in6_addr *address, __u32 *token)
{
	struct room_member member = { .any_address = entry->book.any_address };
	__u64 key;
	int result;

	memcpy(&member.allowed, address, sizeof(member.allowed));
	for (*token = *token ?: room_random_token();; *token = room_random_token()) {
		key = room_key(entry->book.room, *token);
		result = bpf_map_update_elem(maps->members, &key, &member, BPF_NOEXIST);
		if (result != -EEXIST)
			break;
	}
	if (result)
		return result;
	result = room_enrol(maps, entry, *token);
	if (result)
		bpf_map_delete_elem(maps->members, &key);
	return result;
}

static int member_key(const struct room_maps *maps, const struct room_entry *entry, __u32 id,
		      __u64 *key)
{
	struct room_seat seat;

	*key = room_key(entry->book.room, id);
	if (entry->room.protocol == ROOM_EDGEGAP)
		return 0;
	if (bpf_map_lookup_elem(maps->seats, key, &seat))
		return -ENOENT;
	*key = seat.member;
	return 0;
}

int room_read_member(const struct room_maps *maps, const struct room_entry *entry, __u32 id,
		     struct room_member *member)
{
	__u64 key;

	return member_key(maps, entry, id, &key) ?:
						   bpf_map_lookup_elem(maps->members, &key, member);
}

static void vacate(const struct room_maps *maps, __u32 room, __u32 number, __u64 member)
{
	__u64 key = room_key(room, number);
	struct room_seat seat;

	if (!bpf_map_lookup_elem(maps->seats, &key, &seat) && seat.member == member)
		bpf_map_delete_elem(maps->seats, &key);
}

/* The member goes first, or its next packet would take the seat again. */
static void evict(const struct room_maps *maps, const struct room_entry *entry, __u32 id)
{
	struct room_member member = { .bindings[ROOM_PLAYER].seat = id };
	__u64 key;

	if (member_key(maps, entry, id, &key))
		return;
	bpf_map_lookup_elem(maps->members, &key, &member);
	bpf_map_delete_elem(maps->members, &key);
	vacate(maps, entry->book.room, member.bindings[ROOM_PLAYER].seat, key);
	vacate(maps, entry->book.room, ROOM_HOST_SEAT, key);
}

int room_remove_member(const struct room_maps *maps, struct room_entry *entry, __u32 id)
{
	int result = edit_book(maps, entry, id, strike_from_book);

	if (!result)
		evict(maps, entry, id);
	return result;
}

/* The book goes last, so that whoever finds one without its room can finish the job. */
void room_close(const struct room_maps *maps, const struct room_entry *entry)
{
	bpf_map_delete_elem(maps->rooms, &entry->book.room);
	for (size_t i = 0; i < entry->book.member_count; i++)
		evict(maps, entry, entry->book.members[i]);
	bpf_map_delete_elem(maps->books, &entry->room.name);
}

static void list_room(const void *number, const void *room, void *data)
{
	struct room_listing *listing = data;

	if (!(listing->count & (listing->count - 1)))
		listing->rows = allocated(reallocarray(listing->rows, 2 * listing->count + 1,
						       sizeof(*listing->rows)));
	listing->rows[listing->count++] = (struct room_row){ load32(number),
							     *(const struct room *)room };
}

static int compare_rows(const void *a, const void *b)
{
	const struct room_row *first = a, *second = b;

	if (first->room.created_ns != second->room.created_ns)
		return first->room.created_ns > second->room.created_ns ? 1 : -1;
	return (first->number > second->number) - (first->number < second->number);
}

struct room_listing room_list(const struct room_maps *maps)
{
	struct room_listing listing = {};

	map_walk_all(MAP_WALK(maps->rooms, __u32, struct room, list_room, &listing));
	if (listing.count)
		qsort(listing.rows, listing.count, sizeof(*listing.rows), compare_rows);
	return listing;
}
