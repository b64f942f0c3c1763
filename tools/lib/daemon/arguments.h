/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A daemon's options. One that is wrong ends the program, and says why. */
#ifndef XRELAY_LIB_DAEMON_ARGUMENTS_H
#define XRELAY_LIB_DAEMON_ARGUMENTS_H

#include <getopt.h>

#include "udp_path.h"

#define EXIT_USAGE 2

struct argument {
	const char *name;
	/* The value is in optarg. */
	void (*take)(const struct argument *row);
	void *target;
	long lowest;
	long highest;
};

/*
 * Up to 64 @rows, and an empty one; --help and --version are added. The operands then begin at
 * optind. Returns a bit for each row that was given.
 */
__u64 arguments_read(int argc, char **argv, const char *program, const char *usage,
		     const struct argument *rows);

/* For a row's take. In order, their targets are a string, a bool, a __u32 and a __be16. */
void take_text(const struct argument *row);
void take_switch(const struct argument *row);
void take_number(const struct argument *row);
void take_port(const struct argument *row);
/* These take so many, or kilobits, a second. A __u32 gets the time of one, or of 1,024 bytes. */
void take_rate(const struct argument *row);
void take_kbps(const struct argument *row);

long argument_number(const struct argument *row);
void argument_two_ports(const char *option, const char *separator, __be16 *first, __be16 *second);
/* Takes IP or IP=PUBLIC. */
void argument_address(union xrelay_ip *bound, union xrelay_ip *outside);

#endif /* XRELAY_LIB_DAEMON_ARGUMENTS_H */
