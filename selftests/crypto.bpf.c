// SPDX-License-Identifier: GPL-2.0
/* Each cryptographic routine as a program of its own, returning its result. */
#include "crypto.h"
#include "crypto/crypto.h"

char LICENSE[] SEC("license") = "GPL";

struct crypto_job job;
static struct poly1305 poly;

SEC("xdp")
int header_verify(struct xdp_md *ctx)
{
	return crypto_header_verify(job.crypto.key, &job.packet);
}

SEC("xdp")
int header_verify_ahead(struct xdp_md *ctx)
{
	return crypto_header_verify_ahead(job.crypto.key, &job.packet, &job.next_tag);
}

SEC("xdp")
int ping_verify(struct xdp_md *ctx)
{
	return crypto_ping_verify(job.crypto.key, job.digest, &job.claim);
}

SEC("xdp")
int open_token(struct xdp_md *ctx)
{
	if (job.size == sizeof(struct route_token))
		return crypto_open(job.text, sizeof(struct route_token), &job.crypto);
	return crypto_open(job.text, sizeof(struct route_continue_token), &job.crypto);
}

/* Random messages never reach the edges of Poly1305's reduction; chosen ones do. */
SEC("xdp")
int authenticate_three_blocks(struct xdp_md *ctx)
{
	poly1305_start(&poly, (const __u32 *)job.crypto.key);
	for (size_t i = 0; i < 3; i++) {
		words_copy(poly.block, job.text + i * POLY1305_BLOCK_SIZE, POLY1305_BLOCK_SIZE);
		poly1305_absorb(&poly);
	}
	poly1305_finish(&poly);
	words_copy(job.digest, poly.block, POLY1305_BLOCK_SIZE);
	return 0;
}

/* The kfuncs themselves, with whatever sizes the test gives. */
static __always_inline int bounded(__u32 size, __u32 limit)
{
	barrier_var(size);
	return (int)(size <= limit ? size : limit);
}

SEC("?xdp")
int raw_sha256(struct xdp_md *ctx)
{
	return bpf_relay_sha256(job.text, bounded(job.size, CRYPTO_TEXT_MAX), job.digest,
				bounded(job.second_size, sizeof(job.digest)));
}

SEC("?xdp")
int raw_decrypt(struct xdp_md *ctx)
{
	return bpf_relay_xchacha20poly1305_decrypt(job.text, bounded(job.size, CRYPTO_TEXT_MAX),
						   &job.crypto);
}

SEC("?xdp")
int raw_header_verify(struct xdp_md *ctx)
{
	return bpf_xrelay_header_verify(job.crypto.key, bounded(job.size, 64), &job.packet,
					bounded(job.second_size, 48));
}

SEC("?xdp")
int raw_ping_verify(struct xdp_md *ctx)
{
	return bpf_xrelay_ping_verify(job.crypto.key, bounded(job.size, 64), job.digest,
				      bounded(job.second_size, 64), &job.claim);
}

DEFINE_MAP(buffer_map, ARRAY, __u32, struct crypto_job, 1);

/* NULL if this is the @argument that the job names, and never checked. */
static __always_inline void *buffer(__u32 argument)
{
	__u32 key = job.size == argument;

	return bpf_map_lookup_elem(&buffer_map, &key);
}

/* Only the first can succeed, since no tag or token is right. */
SEC("?xdp")
int unchecked_buffers(struct xdp_md *ctx)
{
	const int key = XRELAY_KEY_SIZE, packet = sizeof(job.packet);

	return bpf_relay_sha256(buffer(0), 1, buffer(1), XRELAY_SHA256_SIZE) +
	       bpf_relay_xchacha20poly1305_decrypt(buffer(0), 32, buffer(1)) +
	       bpf_xrelay_header_verify(buffer(0), key, buffer(1), packet) +
	       bpf_xrelay_header_verify_ahead(buffer(0), key, buffer(1), packet, buffer(2)) +
	       bpf_xrelay_ping_verify(buffer(0), key, buffer(1), XRELAY_SHA256_SIZE, buffer(2));
}
