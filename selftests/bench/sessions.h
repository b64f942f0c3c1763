/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Who the benchmark's sessions and rooms are, for user space and the feeder alike.
 * The addresses are RFC 2544's, in host order; no frame leaves BPF_PROG_TEST_RUN.
 */
#ifndef XRELAY_BENCH_SESSIONS_H
#define XRELAY_BENCH_SESSIONS_H

#include "random.h"
#include "room_wire.h"

#define BENCH_SERVERS 256
#define BENCH_SERVER_PORT 30000
#define BENCH_RELAY_ADDRESS 0xc613ff01
#define BENCH_RELAY_PORT 40000
#define BENCH_FIRST_RELAYED_PORT 49152

static XRELAY_INLINE __u32 bench_client_address(__u32 session)
{
	return 0xc6120001 + session;
}

static XRELAY_INLINE __u16 bench_client_port(__u32 session)
{
	return 20000 + session % 32768;
}

static XRELAY_INLINE __u32 bench_server_address(__u32 session)
{
	return 0xc613fe00 + session % BENCH_SERVERS;
}

static XRELAY_INLINE __u64 bench_session_id(__u64 seed, __u32 session)
{
	seed += session;
	return random_next(&seed);
}

/* Rooms take turns, in an order that a prime scatters, so that each one's sequence is known. */
static XRELAY_INLINE __u32 bench_room(__u64 turn, __u32 rooms)
{
	return turn % rooms * 2654435761U % rooms;
}

static XRELAY_INLINE __u16 bench_room_sequence(__u64 turn, __u32 rooms)
{
	return (turn / rooms + 1) % PROMUL_SEQUENCES;
}

#endif /* XRELAY_BENCH_SESSIONS_H */
