// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Which token keys the relay tries, and whether they lie in the module or in the map. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent.h"
#include "key_file.h"
#include "module_client.h"

/* Keeps our ids apart from the small ones that people choose. */
#define AGENT_KEY_ID 0x80000000U

/* It follows from the key, so that relays on one host do not meet, and a restart finds it. */
static __u32 id_of(const __u8 *key)
{
	__u8 fingerprint[XRELAY_FINGERPRINT_SIZE];

	key_fingerprint(fingerprint, key);
	return AGENT_KEY_ID | load32(fingerprint);
}

static const char *copy_path(__u32 id)
{
	static char path[sizeof(XRELAY_AGENT_KEY_FOLDER "/4294967295")];

	snprintf(path, sizeof(path), XRELAY_AGENT_KEY_FOLDER "/%u", id);
	return path;
}

static int ask_module(struct module_request request)
{
	struct module_client client;
	int err = module_open(&client);

	if (err)
		return err;
	err = module_call(&client, request);
	module_close(&client);
	return err;
}

static bool store(const __u8 *key)
{
	int err = ask_module((struct module_request){
		.command = XRELAY_CMD_KEY_ADD, .key_id = id_of(key), .key = key });

	if (err && err != -EEXIST) {
		warn_rarely("the token key stays in config_map, since the module refuses it: %s",
			    strerror(-err));
		return false;
	}
	mkdir(XRELAY_AGENT_KEY_FOLDER, 0700);
	key_file_create(copy_path(id_of(key)), key);
	return true;
}

static bool slot_holds(__u32 id, const __u8 *bytes, const __u8 *key)
{
	return id ? id == id_of(key) : !memcmp(bytes, key, XRELAY_KEY_SIZE);
}

/*
 * A key that somebody has moved out of the module stays out until the program
 * next changes over to it, for that is how a swap of the module begins.
 */
static void fill_slot(__u32 *id, __u8 *bytes, const __u8 *key, bool module, bool module_is_new)
{
	bool moved_out = key && !*id && slot_holds(*id, bytes, key) && !module_is_new;

	*id = key && module && !moved_out && store(key) ? id_of(key) : 0;
	if (key && !*id)
		memcpy(bytes, key, XRELAY_KEY_SIZE);
	else
		memset(bytes, 0, XRELAY_KEY_SIZE);
}

static enum token_key first_choice(const struct xrelay_config *config)
{
	if (settings.token_key != UNSET)
		return settings.token_key;
	if (fleet.token_key != UNSET)
		return fleet.token_key;
	return slot_holds(config->key_id, config->secret_key,
			  settings.secret.token_keys[TOKEN_KEY_A]) ?
		       TOKEN_KEY_A :
		       TOKEN_KEY_B;
}

void token_keys_provide(struct xrelay_config *config, bool module)
{
	static bool had_module;
	enum token_key first = first_choice(config);

	fill_slot(&config->key_id, config->secret_key, settings.secret.token_keys[first], module,
		  !had_module);
	fill_slot(&config->second_key_id, config->second_secret_key,
		  settings.token_key == UNSET ? settings.secret.token_keys[!first] : NULL, module,
		  !had_module);
	had_module = module;
}

static void retire(__u32 id)
{
	if (!(id & AGENT_KEY_ID) || id == id_of(settings.secret.token_keys[TOKEN_KEY_A]) ||
	    id == id_of(settings.secret.token_keys[TOKEN_KEY_B]))
		return;
	if (!unlink(copy_path(id)))
		ask_module((struct module_request){ .command = XRELAY_CMD_KEY_DEL, .key_id = id });
}

void token_keys_retire(const struct xrelay_config *old)
{
	retire(old->key_id);
	retire(old->second_key_id);
}
