// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>

#include "keyed_hash.h"
#include "xrelay.h"

static int __init xrelay_init(void)
{
	int err;

	if (xrelay_sha_ni_available())
		static_branch_enable(&xrelay_use_sha_ni);
	err = xrelay_selftest();
	if (err)
		return err;
	err = xrelay_kfuncs_register();
	if (err)
		return err;
	pr_info("header tags and ping tokens use %s\n",
		static_key_enabled(&xrelay_use_sha_ni) ? "sha-ni" : "library");
	return 0;
}
module_init(xrelay_init);

/* The kfuncs go with the module's BTF. */
static void __exit xrelay_exit(void)
{
}
module_exit(xrelay_exit);

MODULE_DESCRIPTION("SHA-256 and XChaCha20-Poly1305 kfuncs for XDP game relays");
MODULE_LICENSE("GPL");
