// SPDX-License-Identifier: GPL-2.0 OR MIT
/* module: describe it, test it, and replace it under traffic. */
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "ctl.h"
#include "key_file.h"
#include "module_client.h"

/* A program lets go of the module a moment after it was replaced. */
#define REMOVE_TRIES 200
#define REMOVE_PAUSE_US 50000

static json_int_t total(const struct nlattr **attributes, int type)
{
	return (json_int_t)mnl_attr_get_u64(attributes[type]);
}

static void read_primitive(int command, const struct nlattr **attributes, void *list)
{
	json_array_append_new(list,
			      json_pack("{ss ss sI sI sI}", "primitive",
					mnl_attr_get_str(attributes[XRELAY_A_PRIMITIVE]),
					"implementation",
					mnl_attr_get_str(attributes[XRELAY_A_IMPLEMENTATION]),
					"calls", total(attributes, XRELAY_A_CALLS), "failures",
					total(attributes, XRELAY_A_FAILURES), "simd_fallbacks",
					total(attributes, XRELAY_A_SIMD_FALLBACKS)));
}

json_t *module_stats(void)
{
	json_t *list = json_array();

	module_ask((struct module_request){ .command = XRELAY_CMD_STATS_GET,
					    .dump = true,
					    .reader = read_primitive,
					    .data = list });
	return list;
}

static void read_info(int command, const struct nlattr **attributes, void *info)
{
	json_object_update_new(info,
			       json_pack("{ss si sb}", "version",
					 mnl_attr_get_str(attributes[XRELAY_A_VERSION]), "keys",
					 mnl_attr_get_u32(attributes[XRELAY_A_KEY_COUNT]),
					 "force_fallback",
					 mnl_attr_get_u8(attributes[XRELAY_A_FORCE_FALLBACK])));
}

static int module_show(char **arguments)
{
	json_t *info = json_object();

	module_ask((struct module_request){
		.command = XRELAY_CMD_INFO_GET, .reader = read_info, .data = info });
	json_object_set_new(info, "primitives", module_stats());
	return print(info);
}

static int module_selftest(char **arguments)
{
	module_ask((struct module_request){ .command = XRELAY_CMD_SELFTEST });
	return print(json_pack("{ss}", "selftest", "passed"));
}

struct swap {
	char *file;
	char *keys;
	size_t count;
	__u32 ids[XRELAY_MAX_KEYS];
	__u8 secrets[XRELAY_MAX_KEYS][XRELAY_KEY_SIZE];
	/* What each relay's configuration named: its first key, and its second. */
	__u32 named[MAX_PINS][2];
};

static const struct field swap_fields[] = {
	FIELD(struct swap, file, TEXT, "the new module; modprobe's if absent"),
	FIELD(struct swap, keys, TEXT,
	      "a folder with each stored key under its id; " XRELAY_KEY_FOLDER),
	{}
};

static bool succeeds(char *const *command, bool silent)
{
	posix_spawn_file_actions_t quiet;
	int status;
	pid_t pid;

	posix_spawn_file_actions_init(&quiet);
	if (silent)
		posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	return !posix_spawnp(&pid, command[0], &quiet, NULL, command, environ) &&
	       waitpid(pid, &status, 0) == pid && !status;
}

/* The loader is installed beside us. */
bool loader_succeeds(char *const *arguments, bool quiet)
{
	char self[PATH_MAX], loader[PATH_MAX + 16];
	char *command[32] = { loader, "--pins", (char *)options.pins };

	snprintf(loader, sizeof(loader), "%s/xrelay-loader",
		 dirname(realpath("/proc/self/exe", self)));
	for (int i = 0; arguments[i]; i++)
		command[3 + i] = arguments[i];
	return succeeds(command, quiet);
}

static bool upgrade(char *crypto)
{
	return loader_succeeds((char *[]){ "upgrade", "--crypto", crypto, NULL }, true);
}

static int module_load(char **arguments)
{
	/* Why it failed is only in its words. */
	FILE *modprobe = popen("LC_ALL=C modprobe xrelay 2>&1", "re");
	char reason[512] = "";

	if (!modprobe)
		fail(EXIT_FAILURE, "modprobe: %s", strerror(errno));
	if (fgets(reason, sizeof(reason), modprobe))
		reason[strcspn(reason, "\n")] = '\0';
	if (!pclose(modprobe))
		return 0;
	if (strstr(reason, strerror(EKEYREJECTED)) || strstr(reason, strerror(ENOKEY)))
		fail(EXIT_FAILURE,
		     "the kernel rejected the module's signature, as it does under Secure Boot until DKMS's key is enrolled. Run 'mokutil --import /var/lib/dkms/mok.pub', reboot, and choose 'Enroll MOK' at the console. Until then the relay runs on portable crypto");
	fail(EXIT_NOT_FOUND,
	     "%s. Install xrelay-dkms and this kernel's headers; until then the relay runs on portable crypto",
	     reason);
}

/* The store goes with the module, so every key in it must be at hand. */
static void read_keys(struct swap *swap)
{
	json_t *stored = module_keys(), *key;

	json_array_foreach(stored, swap->count, key) {
		__u32 id = json_integer_value(json_object_get(key, "id"));
		char path[PATH_MAX];
		const char *fault;

		swap->ids[swap->count] = id;
		snprintf(path, sizeof(path), "%s/%u", XRELAY_AGENT_KEY_FOLDER, id);
		if (access(path, F_OK))
			snprintf(path, sizeof(path), "%s/%u", swap->keys, id);
		fault = key_file_read(path, swap->secrets[swap->count]);
		if (!fault && !json_equal(json_object_get(key, "fingerprint"),
					  show_fingerprint(swap->secrets[swap->count])))
			fault = "is not the key that is stored";
		if (fault)
			fail(EXIT_FAILURE,
			     "%s: %s; nothing was changed: put key %u there, or give keys=FOLDER",
			     path, fault, id);
	}
}

/* Turn an id into its key's bytes if @out, else the bytes back into the id. */
static void move_key(const struct swap *swap, __u32 *named, __u32 *id, __u8 *bytes, bool out)
{
	if (out)
		*named = *id;
	if (!*named)
		return;
	*id = out ? 0 : *named;
	sodium_memzero(bytes, XRELAY_KEY_SIZE);
	for (size_t i = 0; out && i < swap->count; i++)
		if (swap->ids[i] == *named)
			memcpy(bytes, swap->secrets[i], XRELAY_KEY_SIZE);
}

static void move_keys(const struct swap *swap, __u32 *named, bool out)
{
	int lock = relay_lock();
	struct xrelay_config config = relay_config();

	move_key(swap, &named[0], &config.key_id, config.secret_key, out);
	move_key(swap, &named[1], &config.second_key_id, config.second_secret_key, out);
	must(relay_change_config(relay(), &config), "config_map");
	close(lock);
}

static bool remove_module(void)
{
	for (int i = 0; i < REMOVE_TRIES; i++) {
		if (!syscall(SYS_delete_module, "xrelay", O_NONBLOCK))
			return true;
		usleep(REMOVE_PAUSE_US);
	}
	return false;
}

static void insert_module(const struct swap *swap)
{
	if (!succeeds(swap->file ? (char *[]){ "insmod", swap->file, NULL } :
				   (char *[]){ "modprobe", "xrelay", NULL },
		      true))
		fail(EXIT_FAILURE,
		     "the new module did not load. Relaying goes on with portable crypto, and the keys in config_map; once a module is loaded, run 'xrelay-loader upgrade', 'xrelayctl key add ID FILE' and 'xrelayctl config set key_id=ID'");
	for (size_t i = 0; i < swap->count; i++)
		module_ask((struct module_request){ .command = XRELAY_CMD_KEY_ADD,
						    .key_id = swap->ids[i],
						    .key = swap->secrets[i] });
}

static int module_swap(char **arguments)
{
	static struct swap swap = { .keys = XRELAY_KEY_FOLDER };
	bool uses_module[MAX_PINS], portable = true, swapped;
	sigset_t all;
	int relays;

	fields_parse(swap_fields, &swap, arguments);
	if (!succeeds((char *[]){ "modinfo", swap.file ?: "xrelay", NULL }, true))
		fail(EXIT_FAILURE,
		     "%s is no module; nothing was changed: install one, or give file=",
		     swap.file ?: "xrelay");
	read_keys(&swap);
	for (relays = 0; options.all_pins[relays]; relays++) {
		options.pins = options.all_pins[relays];
		uses_module[relays] = relay_snapshot().crypto != XRELAY_CRYPTO_PORTABLE;
	}

	/* A lost terminal must not stop this half way. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	for (int i = 0; i < relays; i++) {
		options.pins = options.all_pins[i];
		if (!uses_module[i])
			continue;
		move_keys(&swap, swap.named[i], true);
		portable &= upgrade("portable");
	}
	swapped = portable && remove_module();
	if (swapped)
		insert_module(&swap);
	for (int i = 0; i < relays; i++) {
		options.pins = options.all_pins[i];
		if (!uses_module[i])
			continue;
		if (!upgrade("module"))
			fail(EXIT_FAILURE,
			     "%s goes on with its keys in config_map, since the loader failed",
			     options.pins);
		move_keys(&swap, swap.named[i], false);
	}
	if (!swapped)
		fail(EXIT_FAILURE,
		     "the old module is still in use, and all is as it was: name every relay with --pins");
	return module_show(NULL);
}

const struct command module_commands[] = {
	{ "module show", "", "its version, and each primitive's figures", NULL, module_show },
	{ "module load", "", "load it, or explain why that fails", NULL, module_load },
	{ "module selftest", "", "check its answers again", NULL, module_selftest },
	{ "module swap", "", "replace it without losing a packet; repeat --pins for each relay",
	  swap_fields, module_swap },
	{}
};
