// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Attaching the program to a device. */
#include <linux/if_link.h>
#include <net/if.h>

#include "loader.h"

static __u32 occupant(int index)
{
	LIBBPF_OPTS(bpf_xdp_query_opts, query);

	bpf_xdp_query(index, 0, &query);
	return query.drv_prog_id ?: query.skb_prog_id ?: query.hw_prog_id;
}

/* A device of this namespace that runs @program, by a link or without. */
const char *link_other_device(int program)
{
	struct bpf_prog_info info = {};

	get_info(program, &info);
	for (struct if_nameindex *device = if_nameindex(); device && device->if_index; device++)
		if (occupant(device->if_index) == info.id)
			return device->if_name;
	return NULL;
}

static int refuse_if_occupied(const char *device, int index)
{
	struct bpf_prog_info info = {};
	__u32 id = occupant(index);

	if (!id)
		return 0;
	get_info(bpf_prog_get_fd_by_id(id), &info);
	return fail(
		"%s already runs XDP program %s (id %u): detach that, or use 'load' and have it call ours",
		device, info.name, id);
}

/* Returns the link, which ends with this process unless it is pinned. */
int link_create(const struct options *options, int program)
{
	__u32 mode = options->generic ? XDP_FLAGS_SKB_MODE : XDP_FLAGS_DRV_MODE;
	LIBBPF_OPTS(bpf_link_create_opts, create, .flags = mode);
	const char *device = options->device;
	int index = (int)if_nametoindex(device);
	int link, refusal;

	if (!index)
		return fail("%s: no such device; 'ip link' lists them", device);
	if (refuse_if_occupied(device, index))
		return -1;
	link = bpf_link_create(program, index, BPF_XDP, &create);
	if (link >= 0)
		return link;

	/* Only netlink carries the driver's own words, which libbpf prints. */
	refusal = errno;
	if (!bpf_xdp_attach(index, program, mode | XDP_FLAGS_UPDATE_IF_NOEXIST, NULL))
		bpf_xdp_detach(index, mode, NULL);
	return fail(
		"%s: the driver refuses XDP (%s): %s", device, strerror(refusal),
		options->generic ?
			"see 'dmesg'" :
			"check its MTU, queues and offloads, or use --mode generic, which is slower");
}

/* In one step, so that each frame meets one program or the other. */
int link_replace(int old, int new)
{
	LIBBPF_OPTS(bpf_xdp_attach_opts, attach, .old_prog_fd = old);
	int link = bpf_obj_get("link");
	const char *device;

	/* A link whose device has gone has nothing to replace. */
	if (link >= 0 && bpf_link_update(link, new, NULL) && errno != ENOLINK)
		return fail("cannot update the link (%s): the old program goes on",
			    strerror(errno));
	if (link < 0 && !link_other_device(old))
		warnx("no device in this network namespace runs it: whatever calls it must be given the new prog");
	/* Devices that bpftool attached it to. */
	while ((device = link_other_device(old)))
		if (bpf_xdp_attach(if_nametoindex(device), new, XDP_FLAGS_DRV_MODE, &attach) &&
		    bpf_xdp_attach(if_nametoindex(device), new, XDP_FLAGS_SKB_MODE, &attach))
			return fail("%s: cannot replace the old program: %s", device,
				    strerror(errno));
	return 0;
}

/* Detached outright: closing the link would do it only some time later. */
int link_remove(void)
{
	int link = bpf_obj_get("link");

	if (link < 0 || bpf_link_detach(link) || unlink("link"))
		return fail("cannot detach: %s", strerror(errno));
	return 0;
}
