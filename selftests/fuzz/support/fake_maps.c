// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "fake_maps.h"
#include "fuzz.h"

struct entry {
	TAILQ_ENTRY(entry) next;
	__u8 key[32];
	__u8 value[];
};

TAILQ_HEAD(entries, entry);

/* By descriptor. */
static struct map {
	const char *name;
	struct bpf_map_info info;
	struct entries entries;
	size_t count;
} maps[256];
static struct entries deleted = TAILQ_HEAD_INITIALIZER(deleted);

static bool is_array(const struct map *map)
{
	return map->info.type == BPF_MAP_TYPE_ARRAY || map->info.type == BPF_MAP_TYPE_PERCPU_ARRAY;
}

/* The descriptor can be mapped, though what is written there is not found by a lookup. */
int fake_map_create(const char *name, enum bpf_map_type type, __u32 key_size, __u32 value_size,
		    __u32 max_entries)
{
	int fd = memfd_create(name, MFD_CLOEXEC);

	if (fd < 0 || ftruncate(fd, (off_t)value_size * max_entries))
		err(EXIT_FAILURE, "%s", name);
	assert(fd < (int)COUNT_OF(maps) && key_size <= sizeof(((struct entry *)0)->key));
	maps[fd] = (struct map){ .name = name,
				 .info = { .type = type,
					   .key_size = key_size,
					   .value_size = value_size,
					   .max_entries = max_entries } };
	TAILQ_INIT(&maps[fd].entries);
	return fd;
}

void fake_maps_empty(void)
{
	for (struct map *map = maps; map < maps + COUNT_OF(maps); map++) {
		if (map->count)
			TAILQ_CONCAT(&deleted, &map->entries, next);
		map->count = 0;
	}
	for (struct entry *entry; (entry = TAILQ_FIRST(&deleted)); free(entry))
		TAILQ_REMOVE(&deleted, entry, next);
}

size_t fake_map_count(int map)
{
	return maps[map].count;
}

static struct entry *add(struct map *map, const void *key)
{
	struct entry *entry = allocated(calloc(1, sizeof(*entry) + map->info.value_size));

	memcpy(entry->key, key, map->info.key_size);
	TAILQ_INSERT_TAIL(&map->entries, entry, next);
	map->count++;
	return entry;
}

static void retire(struct map *map, struct entry *entry)
{
	TAILQ_REMOVE(&map->entries, entry, next);
	TAILQ_INSERT_TAIL(&deleted, entry, next);
	map->count--;
}

/* Not memcmp(), whose arguments libFuzzer would collect. */
static bool same_key(const struct map *map, const __u8 *a, const __u8 *b)
{
	for (size_t i = 0; i < map->info.key_size; i++)
		if (a[i] != b[i])
			return false;
	return map->info.key_size;
}

/* An array's entries come into being when they are first wanted. */
static struct entry *find(struct map *map, const void *key)
{
	assert(map->name);
	for (struct entry *entry = TAILQ_FIRST(&map->entries); entry;
	     entry = TAILQ_NEXT(entry, next))
		if (same_key(map, entry->key, key))
			return entry;
	return is_array(map) && load32(key) < map->info.max_entries ? add(map, key) : NULL;
}

void *fake_map_find(int map, const void *key)
{
	struct entry *entry = find(&maps[map], key);

	return entry ? entry->value : NULL;
}

int fake_map_update(int fd, const void *key, const void *value, __u64 flags)
{
	struct map *map = &maps[fd];
	struct entry *entry = find(map, key);

	if (flags == (entry ? BPF_NOEXIST : BPF_EXIST))
		return entry ? -EEXIST : -ENOENT;
	if (!entry && (is_array(map) || map->count == map->info.max_entries))
		return -E2BIG;
	if (entry && !is_array(map))
		retire(map, entry);
	if (!is_array(map))
		entry = add(map, key);
	memcpy(entry->value, value, map->info.value_size);
	return 0;
}

int fake_map_delete(int map, const void *key)
{
	struct entry *entry = find(&maps[map], key);

	if (entry)
		retire(&maps[map], entry);
	return entry ? 0 : -ENOENT;
}

int fake_map_pop(int map, void *value)
{
	struct entry *entry = TAILQ_FIRST(&maps[map].entries);

	if (!entry)
		return -ENOENT;
	memcpy(value, entry->value, maps[map].info.value_size);
	retire(&maps[map], entry);
	return 0;
}

int bpf_obj_get(const char *path)
{
	for (size_t fd = 0; fd < COUNT_OF(maps); fd++)
		if (maps[fd].name && !strcmp(maps[fd].name, basename(path)))
			return fd;
	return -ENOENT;
}

int bpf_obj_get_info_by_fd(int map, void *info, __u32 *size)
{
	memcpy(info, &maps[map].info, sizeof(maps[map].info));
	return 0;
}

int bpf_map_lookup_elem(int map, const void *key, void *value)
{
	const void *found = fake_map_find(map, key);

	if (found)
		memcpy(value, found, maps[map].info.value_size);
	return found ? 0 : -ENOENT;
}

int bpf_map_update_elem(int map, const void *key, const void *value, __u64 flags)
{
	return fake_map_update(map, key, value, flags);
}

int bpf_map_delete_elem(int map, const void *key)
{
	return fake_map_delete(map, key);
}

/* Daemons walk the maps only when they start. */
int bpf_map_lookup_batch(int map, void *from, void *to, void *keys, void *values, __u32 *count,
			 const struct bpf_map_batch_opts *options)
{
	assert(!maps[map].count);
	*count = 0;
	return -ENOENT;
}

int libbpf_num_possible_cpus(void)
{
	return 1;
}
