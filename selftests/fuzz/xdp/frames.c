// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The XDP program, given frames. */
#include "xdp.h"

void fuzz_start(void)
{
	world_start();
}

void fuzz_begin(void)
{
	target_empty();
	entitled_reset();
	world_fill();
}

void fuzz_step(const struct step *step)
{
	struct frame *frame = &rig.relay.in;

	if (step->wait)
		world_keep_time();
	if (step->action == ACTION_SETTING)
		return world_change(step->who);
	/* The kernel runs nothing shorter. */
	if (step->size < ETH_HLEN)
		return;
	frame->size = step->size;
	memcpy(frame->bytes, step->bytes, step->size);
	frame_fix(frame, step->fixes);
	target_prepare(step->who);
	rig_run(&rig);
	check_frame();
}
