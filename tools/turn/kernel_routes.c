// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Routes, devices and neighbours, over rtnetlink. */
#include <libmnl/libmnl.h>
#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <net/if_arp.h>

#include "hops.h"

#define BUFFER_SIZE 32768
/* Above every attribute that we read. */
#define ATTRIBUTES 64
#define NUD_SETTLED (NUD_PERMANENT | NUD_NOARP | NUD_REACHABLE)
#define NUD_USABLE (NUD_SETTLED | NUD_STALE | NUD_DELAY | NUD_PROBE)

struct attributes {
	const struct nlattr *of[ATTRIBUTES];
};

static struct mnl_socket *questions, *news;
static neighbour_handler_t *on_neighbour;
static loop_handler_t *on_routes;
static char buffer[BUFFER_SIZE] __attribute__((aligned(8)));

static int note_attribute(const struct nlattr *attribute, void *attributes)
{
	if (mnl_attr_get_type(attribute) < ATTRIBUTES)
		((struct attributes *)attributes)->of[mnl_attr_get_type(attribute)] = attribute;
	return MNL_CB_OK;
}

static struct attributes nested(const struct nlattr *nest)
{
	struct attributes attributes = {};

	if (nest)
		mnl_attr_parse_nested(nest, note_attribute, &attributes);
	return attributes;
}

static void *begin(__u16 type, __u16 flags, size_t header_size)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);

	message->nlmsg_type = type;
	message->nlmsg_flags = NLM_F_REQUEST | flags;
	return mnl_nlmsg_put_extra_header(message, header_size);
}

static int family_of(const union xrelay_ip *ip)
{
	return xrelay_ip_is_v4(ip) ? AF_INET : AF_INET6;
}

static void put_ip(__u16 type, const union xrelay_ip *ip)
{
	size_t size = xrelay_ip_is_v4(ip) ? sizeof(ip->words[3]) : sizeof(*ip);

	mnl_attr_put((struct nlmsghdr *)buffer, type, size, (const void *)(ip + 1) - size);
}

/* The address that ends an attribute: RTA_VIA has its family before it. */
static void get_ip(const struct nlattr *attribute, union xrelay_ip *ip)
{
	size_t length = mnl_attr_get_payload_len(attribute);
	const void *end = mnl_attr_get_payload(attribute) + length;

	if (length >= sizeof(*ip))
		memcpy(ip, end - sizeof(*ip), sizeof(*ip));
	else
		xrelay_ip_set_v4(ip, load32(end - sizeof(ip->words[3])));
}

/* The kernel answers within the call that sends. Returns the answer's header, or NULL. */
static const void *exchange(size_t header_size, struct attributes *attributes)
{
	const struct nlmsghdr *message = (const void *)buffer;

	*attributes = (struct attributes){};
	if (mnl_socket_sendto(questions, buffer, message->nlmsg_len) < 0 ||
	    mnl_socket_recvfrom(questions, buffer, sizeof(buffer)) < 0 ||
	    message->nlmsg_type == NLMSG_ERROR)
		return NULL;
	mnl_attr_parse(message, header_size, note_attribute, attributes);
	return mnl_nlmsg_get_payload(message);
}

__u8 kernel_route(const union xrelay_ip *from, const union xrelay_ip *to, struct turn_hop *hop)
{
	struct rtmsg *question = begin(RTM_GETROUTE, 0, sizeof(*question));
	const struct nlattr *gateway, *mtu;
	const struct rtmsg *route;
	struct attributes found;

	question->rtm_family = family_of(to);
	question->rtm_dst_len = xrelay_ip_is_v4(to) ? 32 : 128;
	question->rtm_src_len = question->rtm_dst_len;
	put_ip(RTA_DST, to);
	put_ip(RTA_SRC, from);
	route = exchange(sizeof(*route), &found);
	if (!route)
		return RTN_UNSPEC;
	gateway = found.of[RTA_GATEWAY] ?: found.of[RTA_VIA];
	mtu = nested(found.of[RTA_METRICS]).of[RTAX_MTU];
	hop->neighbour = *to;
	if (gateway)
		get_ip(gateway, &hop->neighbour);
	hop->route_mtu = mtu ? mnl_attr_get_u32(mtu) : 0;
	if (found.of[RTA_OIF] && !found.of[RTA_ENCAP])
		hop->device = mnl_attr_get_u32(found.of[RTA_OIF]);
	return route->rtm_type;
}

static bool get_mac(const struct nlattr *attribute, __u8 *mac)
{
	if (!attribute || mnl_attr_get_payload_len(attribute) != ETH_ALEN)
		return false;
	memcpy(mac, mnl_attr_get_payload(attribute), ETH_ALEN);
	return true;
}

static bool get_device(__u32 index, struct attributes *found)
{
	struct ifinfomsg *question = begin(RTM_GETLINK, 0, sizeof(*question));
	const struct ifinfomsg *device;

	question->ifi_index = index;
	mnl_attr_put_u32((struct nlmsghdr *)buffer, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
	device = exchange(sizeof(*device), found);
	return device && device->ifi_type == ARPHRD_ETHER;
}

static bool is_kind(const struct attributes *info, const char *kind)
{
	return !strcmp(info->of[IFLA_INFO_KIND] ? mnl_attr_get_str(info->of[IFLA_INFO_KIND]) : "",
		       kind);
}

bool kernel_device(struct turn_hop *hop)
{
	__u16 *vlans = hop->link.vlans;
	struct attributes found, info;
	const struct nlattr *attached;

	if (!get_device(hop->device, &found) ||
	    !get_mac(found.of[IFLA_ADDRESS], hop->link.relay_mac))
		return false;
	hop->mtu = mnl_attr_get_u32(found.of[IFLA_MTU]);
	for (info = nested(found.of[IFLA_LINKINFO]); is_kind(&info, "vlan");
	     info = nested(found.of[IFLA_LINKINFO])) {
		struct attributes vlan = nested(info.of[IFLA_INFO_DATA]);

		if (vlans[1] || found.of[IFLA_LINK_NETNSID])
			return false;
		vlans[1] = vlans[0];
		vlans[0] = mnl_attr_get_u16(vlan.of[IFLA_VLAN_ID]);
		if (mnl_attr_get_u16(vlan.of[IFLA_VLAN_PROTOCOL]) == htons(ETH_P_8021AD))
			vlans[0] |= XRELAY_VLAN_8021AD;
		if (!get_device(mnl_attr_get_u32(found.of[IFLA_LINK]), &found))
			return false;
	}
	/* A bridge, say, shares its MAC with a port, but may reach the neighbour by another. */
	attached = nested(found.of[IFLA_XDP]).of[IFLA_XDP_ATTACHED];
	return is_kind(&info, "") || is_kind(&info, "veth") || is_kind(&info, "bond") ||
	       (attached && mnl_attr_get_u8(attached));
}

static const struct ndmsg *about_neighbour(const struct turn_hop *hop, bool use,
					   struct attributes *found)
{
	struct ndmsg *question = begin(use ? RTM_NEWNEIGH : RTM_GETNEIGH,
				       use ? NLM_F_CREATE | NLM_F_ACK : 0, sizeof(*question));

	question->ndm_family = family_of(&hop->neighbour);
	question->ndm_ifindex = hop->device;
	question->ndm_flags = use ? NTF_USE : 0;
	put_ip(NDA_DST, &hop->neighbour);
	return exchange(sizeof(*question), found);
}

bool kernel_neighbour(struct turn_hop *hop, bool ask)
{
	struct attributes found;
	const struct ndmsg *neighbour = about_neighbour(hop, false, &found);
	__u16 state = neighbour ? neighbour->ndm_state : NUD_NONE;
	bool known = state & NUD_USABLE && get_mac(found.of[NDA_LLADDR], hop->link.peer_mac);

	/* NTF_USE would make a permanent entry an ordinary one. */
	if (ask && !(state & NUD_SETTLED))
		about_neighbour(hop, true, &found);
	return known;
}

static int take_news(const struct nlmsghdr *message, void *unused)
{
	const struct ndmsg *neighbour = mnl_nlmsg_get_payload(message);
	struct attributes found = {};
	union xrelay_ip ip;

	if (message->nlmsg_type != RTM_NEWNEIGH && message->nlmsg_type != RTM_DELNEIGH) {
		if (message->nlmsg_type != RTM_GETNEIGH)
			on_routes();
		return MNL_CB_OK;
	}
	mnl_attr_parse(message, sizeof(*neighbour), note_attribute, &found);
	if (found.of[NDA_DST]) {
		get_ip(found.of[NDA_DST], &ip);
		on_neighbour(neighbour->ndm_ifindex, &ip);
	}
	return MNL_CB_OK;
}

static void read_news(void)
{
	static char messages[BUFFER_SIZE] __attribute__((aligned(8)));
	ssize_t size = mnl_socket_recvfrom(news, messages, sizeof(messages));

	if (size > 0)
		mnl_cb_run(messages, size, 0, 0, take_news, NULL);
	else if (errno == ENOBUFS)
		on_routes();
}

static struct mnl_socket *open_socket(unsigned int groups)
{
	struct mnl_socket *socket = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (!socket || mnl_socket_bind(socket, groups, MNL_SOCKET_AUTOPID))
		err(EXIT_FAILURE, "cannot ask the kernel for routes");
	return socket;
}

void kernel_routes_start(neighbour_handler_t *neighbour_changed, loop_handler_t *routes_changed)
{
	on_neighbour = neighbour_changed;
	on_routes = routes_changed;
	questions = open_socket(0);
	news = open_socket(RTMGRP_NEIGH | RTMGRP_LINK | RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE |
			   RTMGRP_IPV4_RULE | 1 << (RTNLGRP_IPV6_RULE - 1));
	loop_on_readable(mnl_socket_get_fd(news), read_news);
}
