// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The loaded program, in namespaces of its own. It shows no coverage, so outcomes guide the search. */
#include <dirent.h>
#include <sys/socket.h>

#include "xdp.h"

/* Larger maps hold nothing that matters to the next input, or are written afresh for it. */
#define LARGEST_ARRAY RIG_SEATS
#define LARGEST_HASH 4096

static struct {
	int fd;
	struct bpf_map_info info;
} maps[64];
static size_t map_count;

static void open_maps(void)
{
	DIR *pins = allocated(opendir(TEST_PINS));

	for (const struct dirent *pin; (pin = readdir(pins));) {
		if ((!strstr(pin->d_name, "_map") && strcmp(pin->d_name, "sweep_queue") != 0) ||
		    !strcmp(pin->d_name, "snapshot_map"))
			continue;
		assert(map_count < COUNT_OF(maps));
		maps[map_count].fd = relay_pin_open(TEST_PINS, pin->d_name);
		if (bpf_obj_get_info_by_fd(maps[map_count].fd, &maps[map_count].info,
					   &(__u32){ sizeof(maps->info) }))
			err(EXIT_FAILURE, "%s", pin->d_name);
		map_count++;
	}
	closedir(pins);
}

void target_start(struct rig *rig)
{
	const struct sockaddr_in6 daemon = { .sin6_family = AF_INET6,
					     .sin6_port = htons(TURN_PORT) };
	int fd;

	fake_clock_is_off = true;
	rig_start(rig);
	open_maps();
	/* Without a daemon's socket, the program passes nothing of TURN's. */
	fd = socket(AF_INET6, SOCK_DGRAM, 0);
	if (fd < 0 || bind(fd, (const void *)&daemon, sizeof(daemon)))
		err(EXIT_FAILURE, "cannot bind TURN's port");
}

static void empty(int map, const struct bpf_map_info *info)
{
	static const struct stranger_limits zeros;
	__u8 scratch[256];

	if (info->type == BPF_MAP_TYPE_HASH && info->max_entries <= LARGEST_HASH)
		while (!bpf_map_get_next_key(map, NULL, scratch))
			bpf_map_delete_elem(map, scratch);
	if (info->type == BPF_MAP_TYPE_QUEUE)
		while (!bpf_map_lookup_and_delete_elem(map, NULL, scratch))
			continue;
	if (info->type != BPF_MAP_TYPE_ARRAY || info->max_entries > LARGEST_ARRAY)
		return;
	assert(info->value_size <= sizeof(zeros));
	for (__u32 key = 0; key < info->max_entries; key++)
		map_write(map, &key, &zeros);
}

/* This also stops the sweep, whose timer is in one of the arrays. */
void target_empty(void)
{
	for (size_t i = 0; i < map_count; i++)
		empty(maps[i].fd, &maps[i].info);
}

void target_prepare(__u8 machine)
{
}
