/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Values of a daemon's options, from optarg. One that is wrong ends the program, and says why. */
#ifndef XRELAY_LIB_DAEMON_ARGUMENTS_H
#define XRELAY_LIB_DAEMON_ARGUMENTS_H

#include "udp_path.h"

#define EXIT_USAGE 2

long argument_number(const char *option, long lowest, long highest);
void argument_two_ports(const char *option, const char *separator, __be16 *first, __be16 *second);
/* Takes kilobits a second, and gives the time of 1,024 bytes. */
__u32 argument_kilobyte_ns(const char *option);
/* Takes IP or IP=PUBLIC. */
void argument_address(union xrelay_ip *bound, union xrelay_ip *outside);

#endif /* XRELAY_LIB_DAEMON_ARGUMENTS_H */
