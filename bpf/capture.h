/* SPDX-License-Identifier: GPL-2.0 */
/* Copies of frames for an operator, since no tap sees what XDP drops or sends. */
#ifndef XRELAY_BPF_CAPTURE_H
#define XRELAY_BPF_CAPTURE_H

#include "link.h"
#include "xrelay_capture.h"

struct capture_scratch {
	struct capture_record in;
	struct capture_record out;
	bool sampled;
};

DEFINE_MAP(capture_map, ARRAY, __u32, struct capture_request, 1);
DEFINE_MAP(capture_scratch, PERCPU_ARRAY, __u32, struct capture_scratch, 1);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 21);
} capture_ring SEC(".maps");

/* A variable, which a packet reads in one load, where a map takes a lookup. */
static __u32 capturing;

static __always_inline void capture_poll(void)
{
	const struct capture_request *request = map_only_value(&capture_map);
	struct xrelay_snapshot *snapshot = map_only_value(&snapshot_map);
	__u32 wanted;

	if (!request || !snapshot)
		return;
	wanted = request->until_ns > snapshot->monotonic_ns;
	if (capturing != wanted || snapshot->capturing != wanted)
		snapshot->capturing = capturing = wanted;
}

static __always_inline void capture_copy(struct xdp_md *ctx, struct capture_record *record)
{
	__u64 last = bpf_xdp_get_buff_len(ctx) - 1;

	record->size = last + 1;
	record->network_offset = ETH_HLEN + link_tags_size(ctx);
	record->cpu = bpf_get_smp_processor_id();
	record->monotonic_ns = bpf_ktime_get_ns();
	barrier_var(last);
	if (last >= CAPTURE_MAX_BYTES)
		last = CAPTURE_MAX_BYTES - 1;
	record->captured = bpf_xdp_load_bytes(ctx, 0, record->bytes, last + 1) ? 0 : last + 1;
}

/* These two are global, so that the verifier goes through them once. */

/* Keep the frame as it came. */
__noinline int capture_begin(struct xdp_md *ctx)
{
	const struct capture_request *request = map_only_value(&capture_map);
	struct capture_scratch *scratch = map_only_value(&capture_scratch);

	if (!request || !scratch)
		return 0;
	scratch->sampled = !request->one_in || !(bpf_get_prandom_u32() % request->one_in);
	if (scratch->sampled)
		capture_copy(ctx, &scratch->in);
	return 0;
}

static __always_inline bool capture_matches(const struct capture_request *request,
					    const struct capture_record *record)
{
	__u64 offset = record->network_offset & 31;
	const struct udp4_headers *headers = (const void *)record->bytes + offset;
	const __u64 id_offset = sizeof(*headers) +
				offsetof(struct route_session_packet, header.session_id);

	if (!request->address && !request->session_id)
		return true;
	if (record->captured < offset + sizeof(headers->ip) ||
	    load16((const void *)headers - 2) != bpf_htons(ETH_P_IP))
		return false;
	if (request->address && request->address != headers->ip.saddr &&
	    request->address != headers->ip.daddr)
		return false;
	return !request->session_id ||
	       (record->captured >= offset + id_offset + sizeof(__u64) &&
		load64((const void *)headers + id_offset) == request->session_id);
}

static __always_inline void capture_emit(struct capture_record *record, int verdict, int reason)
{
	struct xrelay_stats *stats = map_only_value(&stats_map);
	__u64 captured = record->captured;

	record->verdict = verdict;
	record->reason = reason;
	if (captured <= CAPTURE_MAX_BYTES && stats &&
	    bpf_ringbuf_output(&capture_ring, record,
			       offsetof(struct capture_record, bytes) + captured, 0))
		stats->CAPTURE_LOST++;
}

__noinline int capture_end(struct xdp_md *ctx, int verdict, int reason)
{
	const struct capture_request *request = map_only_value(&capture_map);
	struct capture_scratch *scratch = map_only_value(&capture_scratch);
	bool sent = verdict == XDP_TX;

	if (!request || !scratch || !scratch->sampled)
		return 0;
	scratch->sampled = false;
	if (sent)
		capture_copy(ctx, &scratch->out);
	if (!capture_matches(request, &scratch->in) &&
	    !(sent && capture_matches(request, &scratch->out)))
		return 0;
	capture_emit(&scratch->in, verdict, reason);
	scratch->out.outgoing = true;
	if (sent)
		capture_emit(&scratch->out, verdict, reason);
	return 0;
}

#endif /* XRELAY_BPF_CAPTURE_H */
