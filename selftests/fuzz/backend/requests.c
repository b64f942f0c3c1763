// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What relays, games and other instances send to the backend. */
#include <sys/param.h>

#include "instance.h"
#include "route_seal.h"

enum action { CLIENT_REPORT, SERVER_REPORT, RELAY_UPDATE, SHARED_REPORT, SHARED_RECORD, ACTIONS };

enum fix {
	/* The bytes are the plain form, and not the body. */
	FIX_SEAL = 0x01,
	/* The present time, as a sequence or as an update's. */
	FIX_TIME = 0x02,
	/* Those of the last update. */
	FIX_NOTES = 0x04,
	FIX_ALL = 0x07,
};

/* In a step's "who": which ticket a report comes with, and from where. */
enum sender { RELAYS_ONLY = 0x01, LOCATED = 0x02, NAMES_RELAYS = 0x04, MOVED = 0x08 };

/* Each input has a session and a server of its own, since the backend remembers both. */
static __u32 session;
static struct game_notes notes;
static unsigned int updates[GAME_CONTINUE + 1], responses;

void fuzz_begin(void)
{
	instance_reset();
	session++;
	notes = (struct game_notes){};
}

static struct game_ticket ticket_for(enum game_end end, __u8 who)
{
	const struct claims claims = { .session_id = session,
				       .label = 1,
				       .created_at = FUZZ_START_SECONDS,
				       .expires_at = FUZZ_START_SECONDS + 1000,
				       .server_address = htonl(0x64000000 + session),
				       .server_port = htons(50000),
				       .end = end,
				       .flags = who & RELAYS_ONLY ? GAME_RELAYS_ONLY : 0,
				       .has_location = !!(who & LOCATED),
				       .relay_count = end == GAME_SERVER && who & NAMES_RELAYS,
				       .relays = { roster->fleet->relays[0].id } };
	json_t *text = ticket_issue(&claims);
	struct game_ticket ticket;

	if (sodium_base642bin((__u8 *)&ticket, sizeof(ticket), json_string_value(text),
			      json_string_length(text), NULL, NULL, NULL,
			      sodium_base64_VARIANT_URLSAFE_NO_PADDING))
		abort();
	json_decref(text);
	return ticket;
}

static void check_update(const struct game_ticket *ticket, struct iovec answer, __u64 sequence)
{
	size_t size = answer.iov_len - ROUTE_SEALED_SIZE(0);
	__u8 plain[GAME_MAX_UPDATE];
	const struct game_update *update = (const void *)plain;

	assert(size >= sizeof(*update) && size <= sizeof(plain));
	if (!route_open(plain, size, answer.iov_base, ticket->message_key))
		abort();
	assert(update->message == GAME_UPDATE && update->sequence == sequence);
	assert(update->relay_count <= GAME_CLIENT_RELAYS && update->kind <= GAME_CONTINUE);
	assert(update->kind == GAME_DIRECT ?
		       !update->token_count :
		       update->token_count > 2 && update->token_count <= GAME_MAX_TOKENS);
	assert(size == sizeof(*update) + update->relay_count * sizeof(struct game_ping_target) +
			       update->token_count * game_token_size(update->kind));
	assert(!update->route_name[GAME_ROUTE_NAME - 1]);
	if (ticket->end == GAME_CLIENT)
		notes = update->notes;
	updates[update->kind]++;
}

static void post_report(const struct step *step, enum game_end end)
{
	const struct game_ticket ticket = ticket_for(end, step->who);
	const struct game_request_head head = { GAME_WIRE_VERSION, ticket.claims_size };
	__u8 body[sizeof(head) + GAME_MAX_CLAIMS + ROUTE_SEALED_SIZE(sizeof(struct game_report))];
	__u8 *sealed = mempcpy(mempcpy(body, &head, sizeof(head)), ticket.claims, head.claims_size);
	__be32 sender = htonl(step->who & MOVED ? 0xc6336407 : 0x64000000 + session);
	struct game_report report = {};
	struct iovec answer;

	memcpy(&report, step->bytes, MIN(step->size, sizeof(report)));
	if (step->fixes & FIX_TIME)
		report.sequence = wall_clock_ms();
	if (step->fixes & FIX_NOTES)
		report.notes = notes;
	route_seal(sealed, &report, sizeof(report), ticket.message_key);
	if (instance_post(slice_routes, body, sealed - body + ROUTE_SEALED_SIZE(sizeof(report)),
			  sender, &answer) == HTTP_OK)
		check_update(&ticket, answer, report.sequence);
}

static void post_update(const struct step *step)
{
	const size_t time_offset = 1 + sizeof(struct control_address);
	const struct fleet_secret *secret = &roster->members[step->who % RELAYS].secret;
	__u8 body[FUZZ_MAX_STEP + 64], nonce[XRELAY_NONCE_SIZE];
	struct control_response response;
	struct iovec answer;
	const char *fault;

	if (step->size < time_offset + sizeof(__u64))
		return;
	memcpy(body, step->bytes, step->size);
	if (step->fixes & FIX_TIME)
		store64(body + time_offset, time(NULL));
	randombytes_buf(nonce, sizeof(nonce));
	if (instance_post(relay_update_routes, body,
			  control_update_seal(body, step->size, nonce, secret), 0,
			  &answer) != HTTP_OK)
		return;
	fault = control_response_read(&response, answer.iov_base, answer.iov_len);
	assert(!fault &&
	       control_response_is_signed(answer.iov_base, answer.iov_len, nonce, secret));
	roster_costs(roster, (struct link_limits){ 100, 10 }, uptime(), (__u8[RELAYS * RELAYS]){});
	responses++;
}

static void share_report(const struct step *step)
{
	__u8 *copy = exact_copy(step->bytes, step->size);
	struct server_report *report = (void *)copy;

	if (step->size >= sizeof(*report)) {
		report->address = htonl(0x64000000 + session);
		report->port = htons(50000);
		if (step->fixes & FIX_TIME)
			report->made_at_ms = wall_clock_ms();
	}
	server_report_shared(copy, step->size);
	free(copy);
}

void fuzz_step(const struct step *step)
{
	enum action action = step->action % ACTIONS;

	if (action == SHARED_RECORD) {
		history_shared(step->bytes, step->size);
	} else if (action == SHARED_REPORT) {
		share_report(step);
	} else if (!(step->fixes & FIX_SEAL)) {
		int status = instance_post(action == RELAY_UPDATE ? relay_update_routes :
								    slice_routes,
					   step->bytes, step->size, 1, &(struct iovec){});

		assert(status >= HTTP_BADREQUEST);
	} else if (action == RELAY_UPDATE) {
		post_update(step);
	} else {
		post_report(step, action == CLIENT_REPORT ? GAME_CLIENT : GAME_SERVER);
	}
}

static void add_report(enum action action, __u8 who, __u8 flags, __u16 route_loss)
{
	struct game_report report = { .message = GAME_REPORT,
				      .flags = flags,
				      .direct = { 200000, 1000, 0 },
				      .route = { 60000, 1000, route_loss },
				      .relay_count = 3 };

	for (size_t i = 0; i < report.relay_count; i++)
		report.relays[i] = (struct game_measurement){
			roster->fleet->relays[i + (action == SERVER_REPORT ? 4 : 0)].id,
			{ 5000 * (i + 1), 100, 0 }
		};
	seed_add((struct step){ action, FIX_ALL, who, .wait = 160 }, &report,
		 offsetof(struct game_report, relays[GAME_SERVER_RELAYS]));
}

static void add_relay_update(int relay, __u64 flags)
{
	static __u8 plain[CONTROL_MAX_SIZE];
	const struct control_sample sample = { roster->fleet->relays[4].id, { 10, 1, 0 } };
	const struct control_update update = { .address = roster->fleet->relays[relay].address,
					       .sample_count = 1,
					       .samples = &sample,
					       .load.flags = flags };

	seed_add((struct step){ RELAY_UPDATE, FIX_ALL, relay }, plain,
		 control_update_write(plain, &update));
}

void fuzz_seed(void)
{
	for (int who = 0; who < 8; who++) {
		add_report(SERVER_REPORT, who, GAME_WANTS_RELAYS, GAME_ALL_LOST);
		add_report(CLIENT_REPORT, who, GAME_WANTS_RELAYS, GAME_ALL_LOST);
		add_report(CLIENT_REPORT, who, 0, 0);
		if (who % 4 == 3)
			add_relay_update(0, CONTROL_SHUTTING_DOWN);
		add_report(CLIENT_REPORT, who, who % 4 == 2 ? GAME_ROUTE_FAILED : 0, 0);
		seed_save();
	}
	seed_add((struct step){ SHARED_REPORT, FIX_ALL }, &(struct server_report){},
		 sizeof(struct server_report));
	seed_add((struct step){ SHARED_RECORD }, (__u8[96]){}, 96);
	add_report(CLIENT_REPORT, 0, 0, 0);
	seed_save();
	assert(updates[GAME_DIRECT] && updates[GAME_ROUTE] && updates[GAME_CONTINUE] && responses);
}
