/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The counters by name. */
#ifndef XRELAY_LIB_COUNTERS_H
#define XRELAY_LIB_COUNTERS_H

#include <stdio.h>

#include "xrelay_counters.h"

/* Both give NULL for a number that is not in use. */
const char *relay_counter_name(unsigned int counter);
const char *relay_counter_lower_name(unsigned int counter);
enum counter_kind relay_counter_kind(unsigned int counter);

/* Prometheus text. A @name that ends in _total is a counter, and any other a gauge. */
void metric_heading(FILE *stream, const char *name, const char *help);
void metric_write(FILE *stream, const char *name, const char *help, __u64 value);
/* For XRELAY_COUNTER_SLOTS counters. */
void relay_counters_as_metrics(FILE *stream, const __u64 *counters);

#endif /* XRELAY_LIB_COUNTERS_H */
