# SPDX-License-Identifier: GPL-2.0 OR MIT
# The fuzzers, built by clang with libFuzzer and the sanitizers. Included by selftests.mk.

FUZZ := $(BUILD)/fuzz
FUZZERS := $(addprefix $(FUZZ)/,xdp xdp_loaded control matrix backend stun promul sdk)
FUZZ_SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FUZZ_COVERAGE := -fsanitize=fuzzer-no-link
FUZZ_FLAGS := -O1 -g -Wno-missing-field-initializers -fno-pie -ffunction-sections -Dclock_gettime=fake_clock_gettime -Dtime=fake_time
SECONDS ?= 600

fuzzed = $(patsubst %.c,$(FUZZ)/obj/%.o,$(wildcard $(1)))

.PHONY: fuzz fuzz-files

$(FUZZ)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CLANG) $(USER_FLAGS) $(WARNINGS) $(FUZZ_FLAGS) $(FUZZ_SANITIZE) $(FUZZ_COVERAGE) -MMD -MP -c $< -o $@

# Only the code under test guides the search.
$(FUZZ)/obj/selftests/%.o $(FUZZ)/obj/tools/lib/relay_maps.o: FUZZ_COVERAGE :=
$(FUZZ)/obj/selftests/%.o: USER_FLAGS += -Iselftests/lib -Itools/backend
$(call fuzzed,selftests/fuzz/sdk/*.c selftests/sdk/support/*.c): $(BUILD)/include/xrelay.h

# BPF may read a packet's words at any alignment.
$(call fuzzed,selftests/fuzz/xdp/program.c): FUZZ_COVERAGE := -fsanitize=fuzzer-no-link -fno-sanitize=alignment
$(call fuzzed,selftests/fuzz/xdp/program.c): USER_FLAGS := -Ibpf -Iselftests/fuzz/xdp/stub $(USER_FLAGS)
$(call fuzzed,selftests/fuzz/xdp/program.c): $(BUILD)/include/fuzz_maps.h

$(BUILD)/include/fuzz_maps.h: $(wildcard bpf/*.h bpf/*/*.h)
	@mkdir -p $(@D)
	sed -n 's/^DEFINE_[A-Z_]*(\([a-z_0-9]*\),.*/MAP(\1)/p' $^ > $@

FUZZ_MAPS := $(call fuzzed,selftests/fuzz/support/fake_maps.c)
FUZZ_FRAMES := $(call fuzzed,$(filter-out %/program.c %/in_process.c %/kfuncs.c %/in_kernel.c,$(wildcard selftests/fuzz/xdp/*.c)) \
	$(addprefix selftests/lib/,frame.c relay.c room.c room_frame.c turn_seed.c) \
	$(addprefix tools/lib/,counters.c relay_maps.c route_packet.c))

$(FUZZ)/xdp: $(FUZZ_FRAMES) $(FUZZ_MAPS) $(call fuzzed,$(addprefix selftests/fuzz/xdp/,program.c in_process.c kfuncs.c))
$(FUZZ)/xdp_loaded: $(FUZZ_FRAMES) $(call fuzzed,selftests/fuzz/xdp/in_kernel.c) $(FUZZ)/xrelay-loader

$(FUZZ)/xrelay-loader: $(BUILD)/xrelay-loader
	install -D $< $@

$(FUZZ)/control: $(call fuzzed,selftests/fuzz/control.c tools/lib/control_wire.c)

FUZZ_OPTIMIZER := $(call fuzzed,$(filter-out %/command.c,$(wildcard tools/backend/optimizer/*.c)) selftests/lib/world.c)

$(FUZZ)/matrix: $(FUZZ_OPTIMIZER) $(call fuzzed,selftests/fuzz/matrix.c selftests/lib/matrix_reader.c)

$(FUZZ)/backend: $(FUZZ_OPTIMIZER) $(call fuzzed,selftests/fuzz/backend/*.c tools/backend/games/*.c \
	$(addprefix tools/backend/,keys.c relay_update.c roster.c) \
	$(addprefix tools/lib/,control_wire.c route_packet.c daemon/rate_limit.c))

$(FUZZ)/stun: $(FUZZ_MAPS) $(call fuzzed,selftests/fuzz/stun/*.c tools/lib/daemon/rate_limit.c tools/lib/daemon/turn_password.c tools/lib/host_ports.c \
	$(filter-out $(addprefix %/,main.c dtls.c kernel_routes.c listeners.c metrics.c restore.c streams.c), \
		$(wildcard tools/turn/*.c)))

$(FUZZ)/promul: $(FUZZ_MAPS) $(call fuzzed,selftests/fuzz/promul/*.c selftests/lib/room_frame.c tools/lib/room_store.c \
	$(filter-out %/transport.c,$(wildcard tools/rooms/promul/*.c)))

$(FUZZ)/sdk: private FUZZ_LINK := -Wl,--wrap=end_start
$(FUZZ)/sdk: $(call fuzzed,selftests/fuzz/sdk/*.c tools/sdk/*.c tools/lib/route_packet.c \
	$(addprefix selftests/sdk/support/,by_hand.c ends.c issuer.c))

# What is not under test comes from the ordinary libraries. The fakes come first, and so stand in
# for their functions. Without PIE, so that a frame's address fits the 32 bits of struct xdp_md.
$(FUZZERS): $(call fuzzed,$(filter-out %/fake_maps.c,$(wildcard selftests/fuzz/support/*.c))) $(DAEMON_LIB) $(LIB)
	$(CLANG) $(FUZZ_SANITIZE) -fsanitize=fuzzer -no-pie -Wl,--gc-sections,--as-needed $(FUZZ_LINK) -o $@ \
		$(filter %.o,$^) $(filter %.a,$^) -lbpf -lsodium -ljansson -levent -lcrypto -lz -lm

fuzz-files: $(FUZZERS)
kernel-files: fuzz-files

fuzz:
	@selftests/setup/packages.sh build fuzz
	@$(REMAKE) fuzz-files
	@selftests/fuzz/run.sh $(FUZZ) $(SECONDS) $(FUZZER)
