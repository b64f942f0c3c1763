// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <arpa/inet.h>
#include <ctype.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "host.h"

#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"

bool host_secure_boot(void)
{
	FILE *file = fopen(SECURE_BOOT, "re");
	__u8 variable[5] = {};
	/* Four bytes of attributes, then the value. */
	bool on = file && fread(variable, sizeof(variable), 1, file) && variable[4];

	if (file)
		fclose(file);
	return on;
}

static bool device_ioctl(const char *device, unsigned long command, struct ifreq *request)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool done;

	if (fd < 0)
		return false;
	snprintf(request->ifr_name, sizeof(request->ifr_name), "%s", device);
	done = !ioctl(fd, command, request);
	close(fd);
	return done;
}

bool device_ask(const char *device, void *request)
{
	return device_ioctl(device, SIOCETHTOOL, &(struct ifreq){ .ifr_data = request });
}

int device_mtu(const char *device)
{
	struct ifreq request = {};

	return device_ioctl(device, SIOCGIFMTU, &request) ? request.ifr_mtu : 0;
}

bool host_has_address(__be32 address)
{
	struct ifaddrs *all = NULL;
	bool found = false;

	getifaddrs(&all);
	for (const struct ifaddrs *one = all; one; one = one->ifa_next)
		found |= one->ifa_addr && one->ifa_addr->sa_family == AF_INET &&
			 ((struct sockaddr_in *)one->ifa_addr)->sin_addr.s_addr == address;
	freeifaddrs(all);
	return found;
}

/* The kernel fills in as many as it has, whatever we ask for, so leave it room. */
#define MAX_NAMES 65536

static const struct ethtool_gstrings *device_names(const char *device, enum ethtool_stringset set)
{
	static __u32
		buffer[(sizeof(struct ethtool_gstrings) + (size_t)MAX_NAMES * ETH_GSTRING_LEN) / 4];
	struct ethtool_gstrings *names = (void *)buffer;

	*names = (struct ethtool_gstrings){ .cmd = ETHTOOL_GSTRINGS, .string_set = set };
	if (!device_ask(device, names))
		names->len = 0;
	return names;
}

static const char *name_at(const struct ethtool_gstrings *names, size_t index)
{
	return (const char *)names->data + index * ETH_GSTRING_LEN;
}

bool device_feature_on(const char *device, const char *feature)
{
	const struct ethtool_gstrings *names = device_names(device, ETH_SS_FEATURES);
	__u32 buffer[64] = { ETHTOOL_GFEATURES, 8 };
	const struct ethtool_gfeatures *features = (void *)buffer;

	device_ask(device, buffer);
	for (size_t i = 0; i < names->len; i++)
		if (!strcmp(name_at(names, i), feature))
			return features->features[i / 32].active >> i % 32 & 1;
	return false;
}

/* Without the queue's number, so that names stay few. */
static void add_loss(json_t *losses, const char *name, __u64 count)
{
	char plain[ETH_GSTRING_LEN + 1] = "";
	size_t length = 0;

	for (size_t i = 0; i < ETH_GSTRING_LEN && name[i]; i++) {
		if (isalpha(name[i]))
			plain[length++] = name[i];
		else if (length && plain[length - 1] != '_')
			plain[length++] = '_';
	}
	if (strstr(plain, "xdp") && (strstr(plain, "drop") || strstr(plain, "err") ||
				     strstr(plain, "full") || strstr(plain, "abort")))
		json_object_set_new(
			losses, plain,
			json_integer(json_integer_value(json_object_get(losses, plain)) + count));
}

json_t *device_xdp_losses(const char *device)
{
	const struct ethtool_gstrings *names = device_names(device, ETH_SS_STATS);
	static __u64 buffer[1 + MAX_NAMES];
	struct ethtool_stats *stats = (void *)buffer;
	json_t *losses = json_object();

	*stats = (struct ethtool_stats){ .cmd = ETHTOOL_GSTATS };
	if (device_ask(device, stats))
		for (size_t i = 0; i < names->len && i < stats->n_stats; i++)
			add_loss(losses, name_at(names, i), stats->data[i]);
	return losses;
}

static __be32 default_gateway(const char *device)
{
	FILE *routes = fopen("/proc/net/route", "re");
	char line[256], name[IF_NAMESIZE + 1], destination[9], gateway[9];
	__be32 found = 0;

	while (routes && !found && fgets(line, sizeof(line), routes))
		if (sscanf(line, "%16s %8s %8s", name, destination, gateway) == 3 &&
		    !strcmp(name, device) && !strcmp(destination, "00000000"))
			found = strtoul(gateway, NULL, 16);
	if (routes)
		fclose(routes);
	return found;
}

__be32 device_gateway(const char *device, char mac[18])
{
	struct sockaddr_in gateway = { .sin_family = AF_INET,
				       .sin_addr.s_addr = default_gateway(device) };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct arpreq neighbour = {};
	const __u8 *bytes = (const __u8 *)neighbour.arp_ha.sa_data;

	mac[0] = '\0';
	if (fd < 0)
		return 0;
	memcpy(&neighbour.arp_pa, &gateway, sizeof(gateway));
	snprintf(neighbour.arp_dev, sizeof(neighbour.arp_dev), "%s", device);
	if (!ioctl(fd, SIOCGARP, &neighbour) && neighbour.arp_flags & ATF_COM)
		sprintf(mac, "%02x:%02x:%02x:%02x:%02x:%02x", bytes[0], bytes[1], bytes[2],
			bytes[3], bytes[4], bytes[5]);
	close(fd);
	return gateway.sin_addr.s_addr;
}
