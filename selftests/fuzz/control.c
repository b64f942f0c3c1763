// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Relays' updates and the responses to them. What is read must survive being written and read. */
#include "control_wire.h"
#include "support/fuzz.h"

enum action { PLAIN_UPDATE, SEALED_UPDATE, RESPONSE, ACTIONS };

/* Seal or sign it first. */
#define FIX_PROOF 0x01

static const struct fleet_secret secret = { { 1 }, { { 2 }, { 3 } } };
static const __u8 nonce[XRELAY_NONCE_SIZE] = { 4 };
static __u8 first[CONTROL_MAX_SIZE], second[CONTROL_MAX_SIZE];
static unsigned int accepted[ACTIONS];

static bool read_update(const __u8 *plain, size_t size)
{
	struct control_update update;
	const char *fault = control_update_read(&update, plain, size);

	if (fault)
		return false;
	size = control_update_write(first, &update);
	fault = control_update_read(&update, first, size);
	assert(!fault && control_update_write(second, &update) == size);
	assert(!memcmp(first, second, size));
	return true;
}

static bool open_update(const __u8 *body, size_t size, bool authentic)
{
	__u8 *copy = exact_copy(body, size), *plain = exact_copy(body, size);
	bool sound = !control_update_sender(&(struct endpoint){}, copy, size);

	size = sound ? control_update_open(plain, copy, size, &secret) : 0;
	assert(!!size == (sound && authentic));
	sound = size && read_update(plain, size);
	free(copy);
	free(plain);
	return sound;
}

static bool read_response(const __u8 *body, size_t size, bool authentic)
{
	struct control_response response;
	const char *fault = control_response_read(&response, body, size);

	assert(control_response_is_signed(body, size, nonce, &secret) == authentic);
	if (fault)
		return false;
	size = control_response_write(first, &response);
	fault = control_response_read(&response, first, size);
	assert(!fault && control_response_write(second, &response) == size);
	assert(!memcmp(first, second, size));
	return true;
}

void fuzz_start(void)
{
	fuzz_step_limit = 1;
}

void fuzz_step(const struct step *step)
{
	bool proved = step->fixes & FIX_PROOF && step->size > 1 + sizeof(struct control_address);
	enum action action = step->action % ACTIONS;
	__u8 body[FUZZ_MAX_STEP + 64];
	size_t size = step->size;

	memcpy(body, step->bytes, size);
	if (proved && action == SEALED_UPDATE)
		size = control_update_seal(body, size, nonce, &secret);
	if (proved && action == RESPONSE)
		size = control_response_sign(body, size, nonce, &secret);
	if (action == PLAIN_UPDATE)
		accepted[action] += read_update(step->bytes, size);
	else if (action == SEALED_UPDATE)
		accepted[action] += open_update(body, size, proved);
	else
		accepted[action] += read_response(proved ? body : step->bytes, size, proved);
}

void fuzz_seed(void)
{
	const struct endpoint address = { htonl(0xc0000201), htons(40000) };
	const struct control_peer peers[] = { { 1, control_address(address), 0 },
					      { 2, control_address(address), 1 } };
	const struct control_sample samples[] = { { 1, { 10, 1, 0 } }, { 2, { 20, 2, 100 } } };
	const struct control_update update = { .address = address,
					       .sample_count = COUNT_OF(samples),
					       .samples = samples,
					       .version = XRELAY_VERSION,
					       .counters = { [1] = 5,
							     [CONTROL_COUNTERS + 2] = 7 } };
	const struct control_response response = { .peer_count = COUNT_OF(peers),
						   .peers = peers,
						   .target_version = XRELAY_VERSION,
						   .public_address = address,
						   .internal_address = address };

	for (int action = 0; action < ACTIONS; action++) {
		seed_add((struct step){ .action = action, .fixes = FIX_PROOF }, first,
			 action == RESPONSE ? control_response_write(first, &response) :
					      control_update_write(first, &update));
		seed_save();
		assert(accepted[action]);
	}
}
