// SPDX-License-Identifier: GPL-2.0
/* No relay at all: what the link and the pump cost by themselves. */
#include "compiler.h"

char LICENSE[] SEC("license") = "GPL";

SEC("xdp")
int bounce(struct xdp_md *ctx)
{
	return XDP_TX;
}
