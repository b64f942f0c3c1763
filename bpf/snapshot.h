/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The program's own copy of state_map, and the clock that runs on from it.
 *
 * Packets read the snapshot without a lock. The state has two slots: a change
 * is written to the idle one, which then becomes active. The clock is read once
 * a jiffy, since jiffies cost a packet one load and ktime a call.
 */
#ifndef XRELAY_BPF_SNAPSHOT_H
#define XRELAY_BPF_SNAPSHOT_H

#include "maps.h"
#include "route_stamp.h"

static __always_inline struct snapshot_slot *snapshot_slot(struct xrelay_snapshot *snapshot)
{
	return &snapshot->slots[READ_ONCE(snapshot->adoptions) & 1];
}

/* Epochs are odd, so zero is never one. */
#define EPOCH_STEP 2

/* Make every session look at the whitelist again, and every flow at its session. */
static __always_inline void snapshot_next_epoch(struct xrelay_snapshot *snapshot)
{
	atomic_add_ordered(&snapshot->epoch, EPOCH_STEP);
}

/*
 * A writer that takes no lock can be seen half way, and half of a first key is
 * easy to guess. Such a key is made of the one before it and the one after, and
 * comes with the latter's timestamp, which is written first.
 */
static __always_inline bool ping_key_was_torn(const __u8 *before, const struct xrelay_state *seen,
					      const struct xrelay_state *after)
{
	__u32 foreign = 0;

	for (int i = 0; i < XRELAY_KEY_SIZE; i++)
		foreign |= (seen->ping_key[i] ^ before[i]) *
			   (seen->ping_key[i] ^ after->ping_key[i]);
	return !foreign && seen->timestamp == after->timestamp;
}

/* Relays learn of a new key at different times, so the old one stays a while. */
static __always_inline void snapshot_retire_key(struct xrelay_snapshot *snapshot,
						const struct xrelay_state *seen,
						const struct xrelay_state *after, __u64 now)
{
	const __u8 *key = seen->ping_key;
	struct old_ping_key *old;

	if (words_are_zero(key, XRELAY_KEY_SIZE) ||
	    ping_key_was_torn(snapshot->key_before, seen, after))
		return;
	old = &snapshot->old_keys[snapshot->old_key_count % OLD_PING_KEYS];
	words_copy(old->key, key, XRELAY_KEY_SIZE);
	old->retired_timestamp = now;
	atomic_add_ordered(&snapshot->old_key_count, 1);
	words_copy(snapshot->key_before, key, XRELAY_KEY_SIZE);
}

static __always_inline __u64 slot_now(const struct snapshot_slot *slot, __u64 monotonic_ns)
{
	if (!slot->state.timestamp)
		return 0;
	return slot->state.timestamp + (monotonic_ns - slot->clock_base_ns) / XRELAY_NSEC_PER_SEC;
}

static __always_inline void snapshot_adopt(struct xrelay_snapshot *snapshot,
					   const struct xrelay_state *state)
{
	__u32 idle = ~snapshot->adoptions & 1;
	const struct snapshot_slot *old = snapshot_slot(snapshot);
	struct snapshot_slot *new = &snapshot->slots[idle];

	words_copy(&new->state, state, sizeof(*state));
	for (int i = 0; i < MAGIC_COUNT; i++)
		new->stamp_seeds[i] = route_stamp_seed(new->state.magics[i]);
	/* An edit that leaves the time alone must not set the clock back. */
	if (state->written_ns && state->written_ns <= snapshot->monotonic_ns)
		new->clock_base_ns = state->written_ns;
	else if (state->timestamp != old->state.timestamp)
		new->clock_base_ns = snapshot->monotonic_ns;
	else
		new->clock_base_ns = old->clock_base_ns;

	if (words_differ(old->state.ping_key, state->ping_key, XRELAY_KEY_SIZE))
		snapshot_retire_key(snapshot, &old->state, &new->state,
				    slot_now(new, snapshot->monotonic_ns));
	/* An exchange, for its barrier: the slot is whole before it is active. */
	__sync_lock_test_and_set(&snapshot->adoptions, snapshot->adoptions + 1);
}

static __always_inline struct snapshot_inputs snapshot_inputs(const struct xrelay_config *config,
							      const struct xrelay_state *state,
							      __u64 jiffies)
{
	return (struct snapshot_inputs){
		.tick = jiffies,
		.timestamp = state->timestamp,
		.written_ns = state->written_ns,
		.magic = load64(state->magics[MAGIC_CURRENT]),
		.addresses = load64((const void *)config +
				    offsetof(struct xrelay_config, public_address)),
		.address_mode = config->address_mode,
	};
}

static __always_inline bool snapshot_stamps_alike(const struct snapshot_inputs *a,
						  const struct snapshot_inputs *b)
{
	return a->magic == b->magic && a->addresses == b->addresses &&
	       a->address_mode == b->address_mode;
}

static __always_inline void snapshot_tick(struct xrelay_snapshot *snapshot,
					  const struct snapshot_inputs inputs)
{
	__u64 now = slot_now(snapshot_slot(snapshot), snapshot->monotonic_ns);

	/* The last test is for a manager that holds the clock still. */
	if (now != snapshot->now || !snapshot_stamps_alike(&inputs, &snapshot->inputs) ||
	    snapshot->monotonic_ns - snapshot->epoch_start_ns >= XRELAY_NSEC_PER_SEC) {
		snapshot->epoch_start_ns = snapshot->monotonic_ns;
		WRITE_ONCE(snapshot->now, now);
		snapshot_next_epoch(snapshot);
	}
	snapshot->inputs = inputs;
}

/*
 * False if another CPU adopted a state meanwhile: ours may then be the older.
 * Global, so that the verifier goes through it once and not for each caller.
 */
__noinline int snapshot_try_refresh(void)
{
	struct xrelay_snapshot *snapshot = map_only_value(&snapshot_map);
	const struct xrelay_config *config = map_only_value(&config_map);
	struct xrelay_state_value *source = map_only_value(&state_map);
	__u64 jiffies = bpf_jiffies64();
	struct xrelay_state state;
	__u64 monotonic_ns;
	__u32 adoptions;
	bool current;

	if (!snapshot || !config || !source)
		return true;
	adoptions = READ_ONCE(snapshot->adoptions);
	bpf_spin_lock(&source->lock);
	words_copy(&state, &source->state, sizeof(state));
	bpf_spin_unlock(&source->lock);
	/* After the copy, so that an honest written_ns is not in the future. */
	monotonic_ns = bpf_ktime_get_ns();

	bpf_spin_lock(&snapshot->lock);
	current = adoptions == snapshot->adoptions;
	if (current) {
		if (monotonic_ns > snapshot->monotonic_ns)
			WRITE_ONCE(snapshot->monotonic_ns, monotonic_ns);
		if (words_differ(&snapshot_slot(snapshot)->state, &state, sizeof(state)))
			snapshot_adopt(snapshot, &state);
		snapshot_tick(snapshot, snapshot_inputs(config, &state, jiffies));
	}
	bpf_spin_unlock(&snapshot->lock);

	words_wipe(state.ping_key, sizeof(state.ping_key));
	return current;
}

/* If the second try fails too, the winner's copy is newer than our first. */
static __always_inline void snapshot_refresh(void)
{
	if (!snapshot_try_refresh())
		snapshot_try_refresh();
}

/* Has the clock ticked, or anything changed that a forwarded packet depends on? */
static __always_inline bool snapshot_stale(const struct xrelay_snapshot *snapshot,
					   const struct xrelay_config *config,
					   const struct xrelay_state *state)
{
	const struct snapshot_inputs inputs = snapshot_inputs(config, state, bpf_jiffies64());
	const struct snapshot_inputs *seen = &snapshot->inputs;

	return inputs.tick != seen->tick || inputs.timestamp != seen->timestamp ||
	       inputs.written_ns != seen->written_ns || !snapshot_stamps_alike(&inputs, seen);
}

/* The active slot, with the @size bytes of the state at @offset up to date too. */
static __always_inline const struct snapshot_slot *
snapshot_slot_checked(struct xrelay_snapshot *snapshot, __u32 offset, __u32 size)
{
	const void *state = map_only_value(&state_map);

	if (state &&
	    words_differ(state + offset, (void *)&snapshot_slot(snapshot)->state + offset, size))
		snapshot_refresh();
	return snapshot_slot(snapshot);
}

#define SNAPSHOT_SLOT_FOR(snapshot, field)                                    \
	snapshot_slot_checked(snapshot, offsetof(struct xrelay_state, field), \
			      sizeof(((struct xrelay_state *)0)->field))

#endif /* XRELAY_BPF_SNAPSHOT_H */
