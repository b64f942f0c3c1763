/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Facts about this host and its network devices. */
#ifndef XRELAY_CTL_HOST_H
#define XRELAY_CTL_HOST_H

#include <jansson.h>

#include "host_ports.h"

bool host_secure_boot(void);

/* An ethtool request; @request begins with its command. */
bool device_ask(const char *device, void *request);
int device_mtu(const char *device);
bool host_has_address(__be32 address);
/* Named as the kernel names it, such as "rx-lro". */
bool device_feature_on(const char *device, const char *feature);
/* The driver's counters of what XDP dropped or could not send, summed over its queues. */
json_t *device_xdp_losses(const char *device);
/* The default gateway behind @device, or 0. @mac is "" unless it is resolved. */
__be32 device_gateway(const char *device, char mac[18]);

#endif /* XRELAY_CTL_HOST_H */
