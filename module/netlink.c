// SPDX-License-Identifier: GPL-2.0
/* The generic netlink family. Its handlers run one at a time, under genl's lock. */
#include <linux/module.h>

#include "compat.h"
#include "keyed_hash.h"
#include "keys.h"
#include "stats.h"
#include "xrelay.h"

static struct genl_family xrelay_family;

#define REFUSE(info, err, message)               \
	({                                       \
		GENL_SET_ERR_MSG(info, message); \
		err;                             \
	})

/* Appends one message, of which @fill writes the attributes. */
static int message_put(struct sk_buff *skb, u32 port, u32 sequence, int flags, u8 command,
		       int (*fill)(struct sk_buff *skb, const void *item), const void *item)
{
	void *header = genlmsg_put(skb, port, sequence, &xrelay_family, flags, command);

	if (!header)
		return -EMSGSIZE;
	if (fill(skb, item)) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

static struct sk_buff *message_new(u32 port, u32 sequence, u8 command,
				   int (*fill)(struct sk_buff *skb, const void *item),
				   const void *item)
{
	struct sk_buff *skb = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);

	if (skb && message_put(skb, port, sequence, 0, command, fill, item)) {
		nlmsg_free(skb);
		return NULL;
	}
	return skb;
}

static int reply(struct genl_info *info, int (*fill)(struct sk_buff *skb, const void *item),
		 const void *item)
{
	struct sk_buff *skb = message_new(info->snd_portid, info->snd_seq, info->genlhdr->cmd, fill,
					  item);

	return skb ? genlmsg_reply(skb, info) : REFUSE(info, -ENOMEM, "out of memory");
}

static int dump_put(struct sk_buff *skb, struct netlink_callback *cb, u8 command,
		    int (*fill)(struct sk_buff *skb, const void *item), const void *item)
{
	return message_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, NLM_F_MULTI,
			   command, fill, item);
}

static int info_fill(struct sk_buff *skb, const void *unused)
{
	return nla_put_string(skb, XRELAY_A_VERSION, XRELAY_VERSION) ||
	       nla_put_u32(skb, XRELAY_A_KEY_COUNT, xrelay_key_count()) ||
	       nla_put_u8(skb, XRELAY_A_FORCE_FALLBACK, xrelay_fallback_forced());
}

static int info_get(struct sk_buff *skb, struct genl_info *info)
{
	return reply(info, info_fill, NULL);
}

static int stats_fill(struct sk_buff *skb, const void *item)
{
	enum xrelay_primitive primitive = *(const long *)item;

	for (int event = 0; event < XRELAY_EVENTS; event++)
		if (nla_put_u64_64bit(skb, XRELAY_A_CALLS + event, xrelay_total(primitive, event),
				      XRELAY_A_PAD))
			return -EMSGSIZE;
	return nla_put_string(skb, XRELAY_A_PRIMITIVE, xrelay_primitive_name(primitive)) ||
	       nla_put_string(skb, XRELAY_A_IMPLEMENTATION, xrelay_implementation(primitive));
}

static int stats_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	long *primitive = &cb->args[0];

	while (*primitive < XRELAY_PRIMITIVES &&
	       !dump_put(skb, cb, XRELAY_CMD_STATS_GET, stats_fill, primitive))
		++*primitive;
	return skb->len;
}

static int selftest(struct sk_buff *skb, struct genl_info *info)
{
	return xrelay_selftest() ?
		       REFUSE(info, -EBADMSG,
			      "an implementation gave a wrong answer; see the kernel log") :
		       0;
}

static int key_fill(struct sk_buff *skb, const void *item)
{
	const struct xrelay_key *key = item;

	return nla_put_u32(skb, XRELAY_A_KEY_ID, key->id) ||
	       nla_put(skb, XRELAY_A_FINGERPRINT, sizeof(key->fingerprint), key->fingerprint);
}

/* To every namespace, since the keys are the same in all. */
static void key_notify(u8 command, const struct xrelay_key *key)
{
	struct sk_buff *skb = message_new(0, 0, command, key_fill, key);

	if (skb)
		xrelay_multicast_allns(&xrelay_family, skb);
}

/* The key that the request names, or an error. */
static const struct xrelay_key *key_named(struct genl_info *info)
{
	const struct nlattr *id = info->attrs[XRELAY_A_KEY_ID];

	if (!id)
		return ERR_PTR(REFUSE(info, -EINVAL, "key-id is missing"));
	return xrelay_key_find(nla_get_u32(id)) ?: ERR_PTR(-ENOENT);
}

static int key_refuse(struct genl_info *info, const struct xrelay_key *error)
{
	if (error == ERR_PTR(-ENOENT))
		GENL_SET_ERR_MSG(info, "no key has this id; add it first");
	return PTR_ERR(error);
}

static int key_show(struct sk_buff *skb, struct genl_info *info)
{
	const struct xrelay_key *key = key_named(info);

	return IS_ERR(key) ? key_refuse(info, key) : reply(info, key_fill, key);
}

static int key_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct xrelay_key *key;

	while ((key = xrelay_key_first_from(cb->args[0])) &&
	       !dump_put(skb, cb, XRELAY_CMD_KEY_GET, key_fill, key))
		cb->args[0] = key->id + 1L;
	return skb->len;
}

static int key_store(struct genl_info *info, u8 notice)
{
	u32 id = nla_get_u32(info->attrs[XRELAY_A_KEY_ID]);
	const struct nlattr *secret = info->attrs[XRELAY_A_KEY];

	if (!secret)
		return REFUSE(info, -EINVAL, "key is missing");
	if (!memchr_inv(nla_data(secret), 0, XRELAY_KEY_SIZE))
		return REFUSE(info, -EINVAL, "a key of zeros is no secret; make a random one");
	if (xrelay_key_store(id, nla_data(secret)))
		return REFUSE(info, -ENOMEM, "out of memory");
	key_notify(notice, xrelay_key_find(id));
	return 0;
}

static int key_add(struct sk_buff *skb, struct genl_info *info)
{
	const struct xrelay_key *key = key_named(info);

	if (!IS_ERR(key))
		return REFUSE(info, -EEXIST, "a key has this id; replace it, or choose another id");
	if (key != ERR_PTR(-ENOENT))
		return PTR_ERR(key);
	if (xrelay_key_count() >= XRELAY_MAX_KEYS)
		return REFUSE(info, -ENOSPC, "the key store is full; delete a key");
	return key_store(info, XRELAY_CMD_KEY_ADD_NTF);
}

static int key_replace(struct sk_buff *skb, struct genl_info *info)
{
	const struct xrelay_key *key = key_named(info);

	return IS_ERR(key) ? key_refuse(info, key) : key_store(info, XRELAY_CMD_KEY_REPLACE_NTF);
}

static int key_del(struct sk_buff *skb, struct genl_info *info)
{
	const struct xrelay_key *key = key_named(info);

	if (IS_ERR(key))
		return key_refuse(info, key);
	key_notify(XRELAY_CMD_KEY_DEL_NTF, key);
	xrelay_key_delete(key->id);
	return 0;
}

/*
 * In place of GENL_ADMIN_PERM, which refuses without a reason, and which would
 * leave the key of a refused request in the buffer.
 */
static int privileged(struct sk_buff *skb, struct genl_info *info)
{
	static int (*const handlers[])(struct sk_buff *skb, struct genl_info *info) = {
		[XRELAY_CMD_SELFTEST] = selftest,
		[XRELAY_CMD_KEY_ADD] = key_add,
		[XRELAY_CMD_KEY_REPLACE] = key_replace,
		[XRELAY_CMD_KEY_DEL] = key_del,
	};
	u8 command = info->genlhdr->cmd;
	int err;

	if (netlink_capable(skb, CAP_NET_ADMIN))
		err = handlers[command](skb, info);
	else
		err = REFUSE(info, -EPERM,
			     "this needs CAP_NET_ADMIN in the initial user namespace");
	if ((command == XRELAY_CMD_KEY_ADD || command == XRELAY_CMD_KEY_REPLACE) &&
	    info->attrs[XRELAY_A_KEY])
		memzero_explicit(nla_data(info->attrs[XRELAY_A_KEY]), XRELAY_KEY_SIZE);
	return err;
}

static const struct nla_policy key_id_policy[] = {
	[XRELAY_A_KEY_ID] = NLA_POLICY_MIN(NLA_U32, 1),
};

static const struct nla_policy key_policy[] = {
	[XRELAY_A_KEY_ID] = NLA_POLICY_MIN(NLA_U32, 1),
	[XRELAY_A_KEY] = NLA_POLICY_EXACT_LEN(XRELAY_KEY_SIZE),
};

#define POLICY(table) .policy = (table), .maxattr = ARRAY_SIZE(table) - 1

static const struct genl_ops xrelay_ops[] = {
	{ .cmd = XRELAY_CMD_INFO_GET, .doit = info_get },
	{ .cmd = XRELAY_CMD_STATS_GET, .dumpit = stats_dump },
	{ .cmd = XRELAY_CMD_SELFTEST, .doit = privileged },
	{ .cmd = XRELAY_CMD_KEY_GET, .doit = key_show, .dumpit = key_dump, POLICY(key_id_policy) },
	{ .cmd = XRELAY_CMD_KEY_ADD, .doit = privileged, POLICY(key_policy) },
	{ .cmd = XRELAY_CMD_KEY_REPLACE, .doit = privileged, POLICY(key_policy) },
	{ .cmd = XRELAY_CMD_KEY_DEL, .doit = privileged, POLICY(key_id_policy) },
};

static const struct genl_multicast_group xrelay_groups[] = {
	{ .name = XRELAY_MCGRP_KEYS },
};

static struct genl_family xrelay_family __ro_after_init = {
	.name = XRELAY_FAMILY_NAME,
	.version = XRELAY_FAMILY_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.ops = xrelay_ops,
	.n_ops = ARRAY_SIZE(xrelay_ops),
	.mcgrps = xrelay_groups,
	.n_mcgrps = ARRAY_SIZE(xrelay_groups),
};

int __init xrelay_netlink_register(void)
{
	return genl_register_family(&xrelay_family);
}

void xrelay_netlink_unregister(void)
{
	genl_unregister_family(&xrelay_family);
}
