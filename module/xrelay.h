/* SPDX-License-Identifier: GPL-2.0 */
/* What main.c brings up. */
#ifndef XRELAY_MODULE_H
#define XRELAY_MODULE_H

#include <linux/types.h>

int xrelay_selftest(void);
bool xrelay_selftest_passed(void);
int xrelay_kfuncs_register(void);
int xrelay_sysfs_register(void);
void xrelay_sysfs_unregister(void);
int xrelay_netlink_register(void);
void xrelay_netlink_unregister(void);

#endif /* XRELAY_MODULE_H */
