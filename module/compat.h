/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every difference between kernels, from 6.1 on. Distributions backport, so each
 * is found by its feature and never by a version number.
 */
#ifndef XRELAY_COMPAT_H
#define XRELAY_COMPAT_H

#include <linux/btf.h>
#include <linux/btf_ids.h>
#include <net/genetlink.h>

#ifndef __bpf_kfunc
#define __bpf_kfunc __used noinline
#endif

/* These silence a warning that we do not cause: our kfuncs have prototypes. */
#ifndef __bpf_kfunc_start_defs
#define __bpf_kfunc_start_defs()
#define __bpf_kfunc_end_defs()
#endif

/* Where both exist the older macro compiles, and registering then fails. */
#ifndef BTF_KFUNCS_START
#define BTF_KFUNCS_START BTF_SET8_START
#define BTF_KFUNCS_END BTF_SET8_END
#endif

/* Older kernels take allocation flags, and want the RCU lock held. Kbuild finds out. */
static inline void xrelay_multicast_allns(const struct genl_family *family, struct sk_buff *skb)
{
#ifdef XRELAY_MULTICAST_TAKES_GFP
	rcu_read_lock();
	genlmsg_multicast_allns(family, skb, 0, 0, GFP_ATOMIC);
	rcu_read_unlock();
#else
	genlmsg_multicast_allns(family, skb, 0, 0);
#endif
}

#endif /* XRELAY_COMPAT_H */
