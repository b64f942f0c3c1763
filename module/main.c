// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>

#include "keyed_hash.h"
#include "keys.h"
#include "stats.h"
#include "xrelay.h"

static int __init xrelay_init(void)
{
	int err;

	xrelay_force_fallback(false);
	err = xrelay_selftest();
	if (err)
		return err;
	err = xrelay_kfuncs_register();
	if (err)
		return err;
	err = xrelay_sysfs_register();
	if (err)
		return err;
	err = xrelay_netlink_register();
	if (err) {
		xrelay_sysfs_unregister();
		return err;
	}
	pr_info("header tags and ping tokens use %s\n", xrelay_implementation(XRELAY_HEADER_TAG));
	return 0;
}
module_init(xrelay_init);

/* The kfuncs go with the module's BTF. */
static void __exit xrelay_exit(void)
{
	xrelay_netlink_unregister();
	xrelay_sysfs_unregister();
	xrelay_keys_destroy();
}
module_exit(xrelay_exit);

MODULE_DESCRIPTION("SHA-256 and XChaCha20-Poly1305 kfuncs for XDP game relays");
MODULE_VERSION(XRELAY_VERSION);
MODULE_LICENSE("GPL");
