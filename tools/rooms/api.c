// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "daemon/rate_limit.h"
#include "rooms.h"

/* The API's holders, the admin, and those without a secret. */
#define MAX_OWNERS 64
#define ADMIN_OWNER 2

static struct rate_limit mistakes = { .per_second = 2, .burst = 60 };
/* In hundreds. A list reads every room, and other calls wait meanwhile. */
static struct rate_limit rooms_listed = { .per_second = 1000, .burst = 3000 };

/* Counts only go up. They are taken afresh when one reaches the quota. */
static struct owner {
	__u32 id;
	long rooms;
	__u64 counted_ns;
} owners[MAX_OWNERS];

/* Each protocol's clients know their own service's errors. */
static json_t *explain(struct http_call *call, int status, const char *message)
{
	if (!strncasecmp(http_path(call), "/v1/", strlen("/v1/")))
		return json_pack("{ss}", "message", message);
	if (strncasecmp(http_path(call), "/session/", strlen("/session/")) != 0)
		return NULL;
	call->type = "application/problem+json";
	return json_pack("{ss ss si}", "type", "about:blank", "title", message, "status", status);
}

void api_start(void)
{
	http_explain = explain;
}

bool api_is_guessing(const struct http_call *call)
{
	return rate_limit_is_spent(&mistakes, http_address_hash(&call->client));
}

int api_refuse(struct http_call *call, int status, const char *message)
{
	if (!rate_limit_take(&mistakes, http_address_hash(&call->client)))
		return http_fail(call, HTTP_TOO_MANY,
				 "too many mistakes from this address: wait a second");
	return http_fail(call, status, "%s", message);
}

int api_with_body(struct http_call *call, int (*handle)(struct http_call *call, json_t *body))
{
	char fault[HTTP_FAULT_SIZE];
	json_t *body = http_json_body(call, fault);
	int status = body ? handle(call, body) : api_refuse(call, HTTP_BADREQUEST, fault);

	json_decref(body);
	return status;
}

int api_is_full(struct http_call *call)
{
	warn_rarely("the tables of rooms are full: load the relay with more --rooms");
	return http_fail(call, HTTP_SERVUNAVAIL, "the relay is full: try again later");
}

static void count_room(const void *number, const void *room, void *data)
{
	struct owner *owner = data;

	owner->rooms += ((const struct room *)room)->owner == owner->id;
}

static bool take_from_quota(__u32 id)
{
	struct owner *owner = owners;

	while (owner->counted_ns && owner->id != id)
		owner++;
	if (!owner->counted_ns || (owner->rooms >= options.quota &&
				   monotonic_ns() - owner->counted_ns > XRELAY_NSEC_PER_SEC)) {
		*owner = (struct owner){ .id = id, .counted_ns = monotonic_ns() };
		census_walk(count_room, owner);
	}
	if (owner->rooms >= options.quota)
		return false;
	owner->rooms++;
	return true;
}

int api_create_room(struct http_call *call, struct room_entry *entry)
{
	entry->room.owner = call->admin ? ADMIN_OWNER : call->holder;
	if (!take_from_quota(entry->room.owner))
		return http_fail(call, HTTP_SERVUNAVAIL,
				 "the quota of %u rooms is used up: delete some", options.quota);
	if (room_create(&maps, entry))
		return api_is_full(call);
	tally.rooms_created++;
	return 0;
}

void api_close_room(const struct room_entry *entry)
{
	room_close(&maps, entry);
	promul_check_room(entry->book.room);
}

static bool is_visible(const struct http_call *call, const struct room *room, int protocol)
{
	return *room->name.text && (protocol < 0 || room->protocol == protocol) &&
	       (call->admin || room->owner == call->holder);
}

int api_find_room(struct http_call *call, const char *name, int protocol, struct room_entry *entry)
{
	if (room_find(&maps, name, entry) || !is_visible(call, &entry->room, protocol))
		return api_refuse(call, HTTP_NOTFOUND,
				  "there is no such session: it may have expired");
	return 0;
}

json_t *api_public_address(const struct in6_addr *caller)
{
	const union xrelay_ip *all = options.public_addresses;
	bool wants_v4 = ip_unmapped(caller) || ip_is_loopback(caller);

	for (const union xrelay_ip *ip = all; ip < all + ROOM_MAX_ADDRESSES; ip++)
		if ((ip->halves[0] || ip->halves[1]) && xrelay_ip_is_v4(ip) == wants_v4)
			return room_show_ip(ip);
	return room_show_ip(all);
}

struct query {
	const struct http_call *call;
	int protocol;
	const char *search;
};

static bool is_asked_for(const struct room *room, const void *data)
{
	const struct query *query = data;

	return is_visible(query->call, room, query->protocol) &&
	       strcasestr(room->name.text, query->search);
}

int api_page(struct http_call *call, int protocol, const char *search, struct page *page)
{
	__u64 caller = keyed_hash(&call->holder, sizeof(call->holder));
	const struct query query = { call, protocol, search };
	char text[8] = "1", *end;
	bool fits = http_parameter(call, "page", text, sizeof(text));
	size_t rooms;

	*page = (struct page){ .number = strtoul(text, &end, 10) };
	if (!fits || *end || !page->number || *text == '-')
		return api_refuse(call, HTTP_BADREQUEST, "page must be from 1 to 9999999");
	if (rate_limit_is_spent(&rooms_listed, caller))
		return http_fail(call, HTTP_TOO_MANY, "too many lists: wait a second");
	rooms = census_page(page, is_asked_for, &query);
	for (size_t cost = 0; cost <= rooms / PAGE_ROOMS + 10; cost++)
		rate_limit_take(&rooms_listed, caller);
	return 0;
}
