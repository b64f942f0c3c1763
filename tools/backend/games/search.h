/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The ways from one client to its server, through the relays that they have measured. */
#ifndef XRELAY_BACKEND_GAMES_SEARCH_H
#define XRELAY_BACKEND_GAMES_SEARCH_H

#include "games.h"

#define NO_COST (~0U)

/* A relay that an end reaches. */
struct gate {
	__u16 planned;
	__u16 loss;
	__u32 cost;
};

struct gates {
	size_t count;
	struct gate list[GAME_CLIENT_RELAYS];
};

struct search {
	const struct slice *slice;
	const struct server_report *server;
	__u64 now;
	struct gates firsts;
	struct gates lasts;
};

/* Costs are foreseen round trips in milliseconds, with a charge for loss and for doubt. */
struct candidate_route {
	__u32 cost;
	struct relay_list relays;
};

/* Whether a suspect has since fallen silent, which clears the others. */
bool search_knows_culprit(const struct slice *slice);
void search_start(struct search *search, const struct slice *slice);
/* No route costs less. */
__u32 search_floor(const struct search *search);
/* NO_COST if there is none whose first relay the client reaches with at most this loss. */
struct candidate_route search_best(const struct search *search, __u16 highest_loss);
/* Whether this is the first or last relay, and no longer answers the end beside it. */
bool search_end_is_lost(const struct search *search, const struct relay_list *route, size_t place);
/* NO_COST if a part of it has not been measured. @broken tells if one is known not to work. */
__u32 search_cost(const struct search *search, const struct relay_list *route, bool *broken);
/* What is left of a cost without the charge for doubt. */
__u32 search_round_trip(__u32 cost);

#endif /* XRELAY_BACKEND_GAMES_SEARCH_H */
