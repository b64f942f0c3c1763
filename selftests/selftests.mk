# SPDX-License-Identifier: GPL-2.0 OR MIT
# Tests, demo and benchmark. Included by the top Makefile.

CACHE ?= /var/cache/xrelay
TESTS := $(BUILD)/selftests
TEST_LIB := $(BUILD)/obj/selftests/lib.a
TEST_FLAGS := -Iselftests/lib -isystem $(CACHE)/kernel-tools/tools/testing/selftests

$(BUILD)/obj/selftests/%.o: USER_FLAGS += $(TEST_FLAGS)

$(TEST_LIB): $(call objects,selftests/lib/*.c)
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/obj/selftests/%.bpf.o: selftests/%.bpf.c
	@mkdir -p $(@D)
	$(compile_bpf)

# The benchmark

$(BUILD)/bench/stubbed.bpf.o: BPF_FLAGS += -include selftests/bench/stub/crypto.h
$(BUILD)/bench/stubbed.bpf.o: bpf/xrelay.bpf.c
	@mkdir -p $(@D)
	$(compile_bpf)

$(BUILD)/include/feeder.skel.h: $(BUILD)/obj/selftests/bench/feeder.bpf.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen skeleton $< > $@

$(BUILD)/obj/selftests/bench/measure.o: $(BUILD)/include/feeder.skel.h

$(BUILD)/obj/selftests/bench/sha256_ni.o: module/sha256_ni.S
	@mkdir -p $(@D)
	$(CC) -Iselftests/bench/stub -Ibpf/include -c $< -o $@

$(BUILD)/bench/bench: $(addprefix $(BUILD)/obj/selftests/bench/,main.o measure.o target.o \
		$(if $(filter x86_64,$(shell uname -m)),sha256_ni.o)) $(TEST_LIB) $(LIB)
	@mkdir -p $(@D)
	$(link) -lbpf -lsodium
