// SPDX-License-Identifier: GPL-2.0 OR MIT
/* doctor: what keeps a device from relaying, and the command that mends it. It changes nothing. */
#include <arpa/inet.h>
#include <limits.h>
#include <linux/ethtool.h>
#include <linux/if_link.h>
#include <linux/magic.h>
#include <net/if.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

#include "ctl.h"
#include "host.h"

/* The largest packet, with its IP and UDP headers. */
#define NEEDED_MTU (ROUTE_MAX_PACKET + 28)

/* Drivers with native XDP. The limits are for 4 KiB pages. */
static const struct driver {
	const char *name;
	int max_mtu; /* 0: none is known, and the driver says so when it refuses */
	bool half_channels; /* XDP takes a transmit queue of its own for each */
} drivers[] = { { "ena", 3498, true },
		{ "gve", 2032, true },
		{ .name = "virtio_net" },
		{ .name = "veth" },
		{ .name = "mlx5_core" },
		{ .name = "mlx4_en" },
		{ .name = "bonding" },
		{ .name = "i40e" },
		{ .name = "ice" },
		{ .name = "ixgbe" },
		{ .name = "igb" },
		{ .name = "igc" },
		{ .name = "bnxt_en" },
		{ .name = "hv_netvsc" },
		{ .name = "sfc" },
		{ .name = "tun" },
		{} };

static json_t *findings;
static bool unhealthy;
/* The two programs, with --pins if that was given. */
static char ctl[PATH_MAX], loader[PATH_MAX + 8];

#define TEXT(...) json_sprintf(__VA_ARGS__)

/* @fix is NULL if all is well. A @fatal finding keeps the relay from working. */
static void report(const char *check, json_t *finding, json_t *fix, bool fatal)
{
	const char *status = !fix ? "ok" : fatal ? "fail" : "warn";

	unhealthy |= fix && fatal;
	json_array_append_new(findings, json_pack("{ss ss so so?}", "check", check, "status",
						  status, "finding", finding, "fix", fix));
}

static void check_kernel(void)
{
	bool btf = !access("/sys/kernel/btf/vmlinux", F_OK), bpffs;
	struct utsname system = {};
	struct statfs fs;

	uname(&system);
	report("kernel", TEXT("%s; 6.1 or later is needed", system.release),
	       strverscmp(system.release, "6.1") < 0 ? TEXT("apt-get install linux-image-amd64") :
						       NULL,
	       true);
	report("btf", TEXT("the kernel has %s", btf ? "BTF" : "no BTF"),
	       btf ? NULL : TEXT("apt-get install linux-image-amd64"), true);
	bpffs = !statfs("/sys/fs/bpf", &fs) && fs.f_type == BPF_FS_MAGIC;
	report("bpffs", TEXT("%smounted", bpffs ? "" : "not "),
	       bpffs ? NULL : TEXT("mount -t bpf bpf /sys/fs/bpf"), true);
}

static void check_module(void)
{
	bool loaded = module_loaded(), secure = host_secure_boot();

	if (!loaded)
		report("module", TEXT("not loaded, so crypto is portable and slower"),
		       TEXT("xrelayctl module load && %s upgrade", loader), false);
	else if (access("/sys/kernel/btf/xrelay", F_OK))
		report("module", TEXT("loaded without BTF, so it offers nothing"),
		       TEXT("apt-get install pahole && dpkg-reconfigure xrelay-dkms"), false);
	else
		report("module", TEXT("%s, with BTF", host_read_line("/sys/kernel/xrelay/version")),
		       NULL, false);
	report("secure_boot",
	       TEXT(secure ? "on: the module must be signed with an enrolled key" : "off"),
	       secure && !loaded ?
		       TEXT("mokutil --import /var/lib/dkms/mok.pub, then reboot and confirm at the console") :
		       NULL,
	       false);
}

static void check_queues(const char *device, const struct driver *driver)
{
	struct ethtool_channels channels = { .cmd = ETHTOOL_GCHANNELS };
	struct ethtool_rxnfc hash = { .cmd = ETHTOOL_GRXFH, .flow_type = UDP_V4_FLOW };
	__u32 used, most;

	device_ask(device, &channels);
	used = channels.combined_count ?: channels.rx_count ?: 1;
	most = channels.max_combined ?: channels.max_rx ?: 1;
	if (!driver->half_channels || used <= most / 2)
		report("queues", TEXT("%u of %u", used, most), NULL, false);
	else if (most < 2)
		report("queues", TEXT("one, and XDP on %s needs two", driver->name),
		       TEXT("%s attach %s --mode generic", loader, device), true);
	else
		report("queues",
		       TEXT("%u of %u, and XDP on %s needs half of them free", used, most,
			    driver->name),
		       channels.max_combined ?
			       TEXT("ethtool -L %s combined %u", device, most / 2) :
			       TEXT("ethtool -L %s rx %u tx %u", device, most / 2, most / 2),
		       true);
	if (used > 1 && device_ask(device, &hash) && !(hash.data & RXH_L4_B_0_1))
		report("queues", TEXT("UDP is spread by address only, so one CPU may get it all"),
		       TEXT("ethtool -N %s rx-flow-hash udp4 sdfn", device), false);
}

static void check_offloads(const char *device)
{
	static const struct {
		const char *feature, *option, *harm;
	} offloads[] = { { "rx-lro", "lro", "most drivers refuse XDP with it" },
			 { "rx-gro-hw", "rx-gro-hw", "some drivers refuse XDP with it" },
			 { "rx-vlan-hw-parse", "rxvlan",
			   "if you use VLANs, replies would leave untagged" },
			 {} };
	size_t before = json_array_size(findings);

	for (int i = 0; offloads[i].feature; i++)
		if (device_feature_on(device, offloads[i].feature))
			report("offloads",
			       TEXT("%s is on: %s", offloads[i].option, offloads[i].harm),
			       TEXT("ethtool -K %s %s off", device, offloads[i].option), false);
	if (json_array_size(findings) == before)
		report("offloads", TEXT("none is in the way"), NULL, false);
}

static void check_bond(const char *device)
{
	char path[PATH_MAX];
	const char *mode;

	snprintf(path, sizeof(path), "/sys/class/net/%s/bonding/mode", device);
	mode = host_read_line(path);
	if (strstr(mode, "broadcast") || strstr(mode, "tlb") || strstr(mode, "alb"))
		report("driver", TEXT("bond mode %s has no XDP", mode),
		       TEXT("ip link set %s type bond mode 802.3ad", device), true);
}

static void check_device(const char *device)
{
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO, .driver = "unknown" };
	const struct driver *driver = drivers;
	int mtu = device_mtu(device);

	device_ask(device, &info);
	while (driver->name && strcmp(driver->name, info.driver) != 0)
		driver++;
	if (!driver->name)
		report("driver", TEXT("%s is not known to have native XDP", info.driver),
		       TEXT("%s attach %s --mode generic", loader, device), false);
	else if (!strcmp(driver->name, "veth"))
		report("driver", TEXT("veth: what XDP sends is lost unless the peer has GRO on"),
		       TEXT("ethtool -K PEER gro on"), false);
	else
		report("driver", TEXT("%s", info.driver), NULL, false);
	check_bond(device);

	if (driver->max_mtu && mtu > driver->max_mtu)
		report("mtu",
		       TEXT("%d is above the %d that %s allows with XDP", mtu, driver->max_mtu,
			    driver->name),
		       TEXT("ip link set %s mtu 1500", device), true);
	else
		report("mtu", TEXT("%d; the largest packets need %d", mtu, NEEDED_MTU),
		       mtu < NEEDED_MTU ? TEXT("ip link set %s mtu 1500", device) : NULL, false);
	check_queues(device, driver);
	check_offloads(device);
}

static struct bpf_prog_info program_info(int program)
{
	struct bpf_prog_info info = {};

	bpf_obj_get_info_by_fd(program, &info, &(__u32){ sizeof(info) });
	return info;
}

static void check_occupant(const char *device)
{
	struct bpf_xdp_query_opts query = { .sz = sizeof(query) };
	__u32 id;

	bpf_xdp_query(if_nametoindex(device), 0, &query);
	id = query.drv_prog_id ?: query.skb_prog_id ?: query.hw_prog_id;
	if (!id)
		report("occupant", TEXT("no XDP program"), TEXT("%s attach %s", loader, device),
		       false);
	else if (id == program_info(relay_pin_open(options.pins, "prog")).id)
		report("occupant",
		       TEXT("this relay, in %s mode", query.skb_prog_id ? "generic" : "native"),
		       NULL, false);
	else
		report("occupant",
		       TEXT("another program: %s (id %u)",
			    program_info(bpf_prog_get_fd_by_id(id)).name, id),
		       TEXT("stop its owner, or: bpftool net detach xdp dev %s", device), true);
}

static void check_next_hop(const char *device, const struct xrelay_config *config)
{
	char mac[18];
	struct in_addr gateway = { device_gateway(device, mac) };
	__u8 actual[ETH_ALEN] = {};

	sodium_hex2bin(actual, sizeof(actual), mac, strlen(mac), ":", NULL, NULL);
	if (!config->use_gateway)
		report("next_hop",
		       TEXT("learnt from each peer; the default gateway is %s",
			    gateway.s_addr ? inet_ntoa(gateway) : "not on this device"),
		       NULL, false);
	else if (*mac && !memcmp(actual, config->gateway_mac, ETH_ALEN))
		report("next_hop", TEXT("fixed to the default gateway, %s", mac), NULL, false);
	else
		report("next_hop",
		       TEXT("gateway_mac is not the default gateway's (%s)",
			    *mac ? mac : "unknown"),
		       TEXT("%s config set gateway_mac=%s", ctl, *mac ? mac : "none"), *mac);
}

static void check_stored_key(__u32 id)
{
	if (id && (!module_loaded() || !module_fingerprint(id)))
		report("settings", TEXT("key %u is not in the module", id),
		       TEXT("xrelayctl key add %u " XRELAY_KEY_FOLDER "/%u", id, id), true);
}

static void check_settings(const struct xrelay_config *config)
{
	struct in_addr own = { config->internal_address ?: config->public_address };
	struct xrelay_state state = relay_state();
	unsigned int port = ntohs(config->port);

	if (!port || (!config->key_id && sodium_is_zero(config->secret_key, XRELAY_KEY_SIZE)))
		report("settings", TEXT("no port or no key"),
		       TEXT("%s config set public_address=ADDRESS port=PORT secret_key=@FILE", ctl),
		       true);
	else if (!host_has_address(own.s_addr))
		report("settings", TEXT("%s is not an address of this host", inet_ntoa(own)),
		       TEXT("behind NAT: %s config set internal_address=ADDRESS address_mode=nat",
			    ctl),
		       false);
	else
		report("settings", TEXT("%s:%u", inet_ntoa(own), port), NULL, false);
	if (config->internal_address && config->address_mode != XRELAY_ADDRESS_NAT &&
	    !host_has_address(config->public_address))
		report("settings", TEXT("the public address is not on this host, which means NAT"),
		       TEXT("%s config set address_mode=nat", ctl), false);
	check_stored_key(config->key_id);
	check_stored_key(config->second_key_id);
	if (!state.timestamp || sodium_is_zero(state.ping_key, XRELAY_KEY_SIZE))
		report("settings", TEXT("no time or no ping key"),
		       TEXT("%s state set timestamp=now ping_key=@FILE", ctl), true);
	if (port && host_port_is_ephemeral(port))
		report("settings", TEXT("the host may pick port %u for its own queries", port),
		       TEXT("%s config set port=%u", ctl, port), false);
}

static void print_findings(void)
{
	json_t *finding;
	size_t i;

	json_array_foreach(findings, i, finding) {
		const char *check, *status, *text;
		json_t *fix;

		if (json_unpack(finding, "{ss ss ss so}", "check", &check, "status", &status,
				"finding", &text, "fix", &fix))
			continue;
		printf("%-5s %-12s %s\n", status, check, text);
		if (json_is_string(fix))
			printf("%18s fix: %s\n", "", json_string_value(fix));
	}
}

static int doctor(char **arguments)
{
	int pin = relay_pin_open(options.pins, "config_map");
	/* For any other error than absence, relay_config() says what is wrong. */
	bool pinned = pin != -ENOENT, named = strcmp(options.pins, XRELAY_DEFAULT_PINS) != 0;
	struct xrelay_config config = pinned ? relay_config() : (struct xrelay_config){};
	const char *device = arguments[0];

	if (!if_nametoindex(device))
		fail(EXIT_NOT_FOUND, "%s: no such device; 'ip link' lists them", device);
	snprintf(ctl, sizeof(ctl), "xrelayctl%s%s", named ? " --pins " : "",
		 named ? options.pins : "");
	snprintf(loader, sizeof(loader), "xrelay-loader%s", ctl + strlen("xrelayctl"));
	findings = json_array();
	check_kernel();
	check_module();
	check_device(device);
	check_occupant(device);
	check_next_hop(device, &config);
	if (pinned)
		check_settings(&config);
	if (options.json)
		print(findings);
	else
		print_findings();
	return unhealthy ? EXIT_UNHEALTHY : 0;
}

const struct command doctor_commands[] = {
	{ "doctor", "DEV", "what keeps a device from relaying, and how to mend it", NULL, doctor },
	{}
};
