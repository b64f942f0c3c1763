/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Who the benchmark's sessions are, for user space and the feeder alike. The
 * addresses are RFC 2544's, in host order; no frame leaves BPF_PROG_TEST_RUN.
 */
#ifndef XRELAY_BENCH_SESSIONS_H
#define XRELAY_BENCH_SESSIONS_H

#include "random.h"

#define BENCH_SERVERS 256
#define BENCH_SERVER_PORT 30000
#define BENCH_RELAY_ADDRESS 0xc613ff01
#define BENCH_RELAY_PORT 40000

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

#endif /* XRELAY_BENCH_SESSIONS_H */
