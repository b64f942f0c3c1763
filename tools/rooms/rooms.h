/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the parts of the room daemon share. */
#ifndef XRELAY_ROOMS_ROOMS_H
#define XRELAY_ROOMS_ROOMS_H

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

#include "daemon/http_server.h"
#include "daemon/loop.h"
#include "map_walk.h"
#include "room_store.h"

struct options {
	const char *pins;
	const char *http;
	/* What clients are told to send to: an address, and a name if there is one. */
	union xrelay_ip public_addresses[ROOM_MAX_ADDRESSES];
	const char *host_name;
	bool any_address;
	bool reserve_host;
	bool closed;
	__u32 quota;
	__u32 idle_seconds;
};

struct tally {
	__u64 rooms_created;
	__u64 rooms_expired;
	__u64 connections;
	__u64 messages;
	__u64 resends;
	__u64 slow_members;
};

extern struct options options;
extern struct room_config config;
extern struct room_maps maps;
extern struct tally tally;

/* options.c */
void options_read(int argc, char **argv);

/* api.c: what the HTTP calls of both protocols share. */
void api_start(void);
/* A mistake of the caller's. Too many of them get 429 instead. */
int api_refuse(struct http_call *call, int status, const char *message);
/* Calls @handle with the body, if that is a JSON object. */
int api_with_body(struct http_call *call, int (*handle)(struct http_call *call, json_t *body));
bool api_is_guessing(const struct http_call *call);
/* These return 0, or the status of a refusal. */
int api_create_room(struct http_call *call, struct room_entry *entry);
/* Another holder's room is as good as none. @protocol is -1 for either. */
int api_find_room(struct http_call *call, const char *name, int protocol, struct room_entry *entry);
int api_is_full(struct http_call *call);
void api_close_room(const struct room_entry *entry);
/* The address to tell a client: one of its own family, if there is one. */
json_t *api_public_address(const struct in6_addr *caller);

#define PAGE_ROOMS 100

struct page {
	size_t number;
	size_t pages;
	size_t total;
	size_t count;
	struct room_entry *entries;
};

/* The caller's own rooms whose names hold @search, by the parameter "page". Free the entries. */
int api_page(struct http_call *call, int protocol, const char *search, struct page *page);

extern const struct http_route edgegap_routes[], promul_routes[], admin_routes[];

/* census.c */
/* Visits every room. Promul's packets are handled meanwhile, and may change the maps. */
void census_walk(map_visitor_t *visit, void *data);
typedef bool census_filter_t(const struct room *room, const void *data);
/* Fills the page of this number with @wanted rooms, oldest first. Returns how many it read. */
size_t census_page(struct page *page, census_filter_t *wanted, const void *data);

/* reaper.c */
void reaper_start(void);

/* promul/ */
void promul_start(void);
/* Tells every member to go, and keeps the rooms. */
void promul_dismiss_all(void);
/* Looks at once whether this room, or any of its members, has left the maps. */
void promul_check_room(__u32 number);
/* A free one of the ports that stand for rooms, or 0. */
__be16 promul_free_port(void);
/* @taker is the hash of an address that gave no secret, or 0. */
void promul_assign_port(__be16 port, __u32 room, __u64 taker);
unsigned int promul_ports_taken_by(__u64 taker);

#endif /* XRELAY_ROOMS_ROOMS_H */
