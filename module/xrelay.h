/* SPDX-License-Identifier: GPL-2.0 */
/* What main.c brings up. */
#ifndef XRELAY_MODULE_H
#define XRELAY_MODULE_H

int xrelay_selftest(void);
int xrelay_kfuncs_register(void);

#endif /* XRELAY_MODULE_H */
