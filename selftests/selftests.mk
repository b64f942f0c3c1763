# SPDX-License-Identifier: GPL-2.0 OR MIT
# Tests, demo and benchmark. Included by the top Makefile.

CACHE ?= /var/cache/xrelay
KSELFTEST := $(CACHE)/kernel-tools/tools/testing/selftests
TEST_LIB := $(BUILD)/obj/selftests/lib.a
TEST_FLAGS := -Iselftests/lib -Itools/backend -Itools/turn -isystem $(KSELFTEST)
# A second make, started once the packages are installed.
REMAKE := $(MAKE) -s -j$(shell nproc) --no-print-directory

.PHONY: demo demo-rooms demo-turn check check-kernels check-packages kernel-files lint lint-tap bench kselftest demo-files bench-files soak

$(BUILD)/obj/selftests/%.o: USER_FLAGS += $(TEST_FLAGS)

$(TEST_LIB): $(call objects,selftests/lib/*.c)

$(BUILD)/obj/selftests/%.bpf.o: BPF_FLAGS += -Iselftests/lib
$(BUILD)/obj/selftests/%.bpf.o: selftests/%.bpf.c
	@mkdir -p $(@D)
	$(compile_bpf)

$(BUILD)/include/crypto.skel.h: $(BUILD)/obj/selftests/crypto.bpf.o
	$(skeleton)

# Guests. Their kernels and QEMU are unpacked, and never installed.

$(CACHE)/%:
	selftests/setup/unpack.sh $* $@

.PRECIOUS: $(CACHE)/%

$(BUILD)/guest-%/xrelay.ko: $(MODULE_SOURCES) | $(CACHE)/kernel-% $(CACHE)/qemu
	@$(call link_module_sources,$(@D))
	+selftests/guest/build-module.sh $(CACHE)/kernel-$* $(@D)

GUEST_MODULE := $(BUILD)/guest-6.12/xrelay.ko
IN_GUEST := selftests/guest/run.sh $(CACHE)/kernel-6.12 $(CACHE)/qemu --module $(GUEST_MODULE)

# The demo

$(BUILD)/demo/game: $(BUILD)/obj/selftests/demo/game.o $(LIB)
	@mkdir -p $(@D)
	$(link) -lbpf -lsodium

$(BUILD)/demo/enet_game: $(BUILD)/obj/selftests/demo/enet_game.o
	@mkdir -p $(@D)
	$(link) -lenet

# As the guide builds them, but against the library in this tree.
$(BUILD)/examples/example-%: tools/sdk/examples/%.c tools/sdk/examples/post.h $(BUILD)/libxrelay.a \
		$(BUILD)/include/xrelay.h
	@mkdir -p $(@D)
	test $$(wc -l <$<) -lt 80
	$(CC) -std=c99 -pedantic $(WARNINGS) $(CFLAGS) -I$(BUILD)/include -o $@ $< $(BUILD)/libxrelay.a -lsodium -lcurl

demo-files: all $(BUILD)/demo/game $(BUILD)/demo/enet_game
	cp $(PRODUCTS) selftests/demo/*.sh selftests/demo/*.py selftests/lib/lib.sh selftests/lib/*.py $(BUILD)/demo/

demo:
	@selftests/setup/packages.sh build $(if $(VM),guest)
	@$(REMAKE) demo-files $(if $(VM),$(GUEST_MODULE))
	@$(if $(VM),$(IN_GUEST)) $(BUILD)/demo/demo.sh

demo-rooms demo-turn: demo-%:
	@selftests/setup/packages.sh build python
	@$(REMAKE) demo-files
	@$(BUILD)/demo/$*_demo.py

# The kselftests. Each folder is a collection: one for any machine, and others
# that need the module, a guest's devices, recordings, or the host's speed and programs.

COLLECTIONS := selftests selftests/module selftests/devices selftests/recorded selftests/fleet selftests/sdk
TEST_PROGRAMS := $(basename $(filter-out %.bpf.c,$(wildcard $(COLLECTIONS:%=%/*.c))))
TEST_SCRIPTS := $(filter-out %/check.sh %/lint.sh,$(wildcard $(COLLECTIONS:%=%/*.sh) $(COLLECTIONS:%=%/*.py)))
TEST_FILES := $(wildcard Documentation/openapi/*) \
	tools/ctl/system/xrelayctl.bash $(addprefix Documentation/,bpftool.rst rooms.rst turn.rst netlink/specs/xrelay.yaml) \
	$(BUILD)/obj/selftests/dispatcher.bpf.o $(BUILD)/examples/example-client $(BUILD)/examples/example-server
INSTALL_PATH ?= $(BUILD)/kselftest

$(TEST_PROGRAMS:%=$(BUILD)/obj/%.o): | $(CACHE)/kernel-tools
$(BUILD)/obj/selftests/crypto.o $(BUILD)/obj/selftests/module/kfuncs.o: $(BUILD)/include/crypto.skel.h

# The parts of the daemons that stand alone.
PARTS_LIB := $(BUILD)/obj/selftests/parts.a
$(PARTS_LIB): $(OPTIMIZER) $(call objects,tools/backend/roster.c)
$(TEST_LIB) $(PARTS_LIB):
	$(archive)

include selftests/sdk/sdk.mk
include selftests/fuzz/fuzz.mk

$(filter-out $(SDK_TESTS),$(TEST_PROGRAMS:%=$(BUILD)/%)): $(BUILD)/%: $(BUILD)/obj/%.o $(TEST_LIB) $(PARTS_LIB) $(LIB)
	@mkdir -p $(@D)
	$(link) -lbpf -lsodium -ljansson -lm -pthread $(TEST_LIBS)

$(BUILD)/selftests/fleet/stun_codec: TEST_LIBS := -lz -lcrypto
$(BUILD)/selftests/fleet/stun_codec: $(call objects,tools/turn/stun.c tools/lib/daemon/turn_password.c)
$(addprefix $(BUILD)/selftests/module/,fuzz key_races): TEST_LIBS := -lmnl

kselftest: demo-files $(TEST_FILES) $(TEST_PROGRAMS:%=$(BUILD)/%) | $(CACHE)/coturn
	mkdir -p $(INSTALL_PATH)
	cp -r $(KSELFTEST)/run_kselftest.sh $(KSELFTEST)/kselftest $(INSTALL_PATH)/
	set -e; for collection in $(COLLECTIONS:selftests%=xrelay%); do \
		install -D -t $(INSTALL_PATH)/$$collection $$(find $(BUILD)/demo -maxdepth 1 -type f) $(TEST_FILES); \
		ln -sfn $(abspath $(CACHE))/kernel-tools $(INSTALL_PATH)/$$collection/tools; \
		ln -sfn $(abspath $(CACHE))/coturn $(INSTALL_PATH)/$$collection/coturn; \
		echo timeout=1500 > $(INSTALL_PATH)/$$collection/settings; \
	done
	set -e; for file in $(TEST_PROGRAMS:%=$(BUILD)/%) $(TEST_SCRIPTS); do \
		path=xrelay/$${file#*selftests/}; \
		install $$file $(INSTALL_PATH)/$$path; \
		echo $${path%/*}:$${path##*/}; \
	done > $(INSTALL_PATH)/kselftest-list.txt

lint-tap: $(addprefix $(BUILD)/include/,xrelay.skel.h crypto.skel.h feeder.skel.h pump.skel.h) \
		| $(CACHE)/kernel-tools $(CACHE)/kernel-6.12
	@BUILD=$(BUILD) CACHE=$(CACHE) USER_FLAGS='$(USER_FLAGS) $(TEST_FLAGS)' \
		BPF_FLAGS='$(BPF_FLAGS) -Iselftests/lib' selftests/lint.sh

lint:
	@selftests/setup/packages.sh build guest check
	@$(MAKE) -s --no-print-directory lint-tap

# The tests that need no shell tools, for the arm64 guest.
ARM64_PROGRAMS := xrelay-loader $(addprefix selftests/,crypto module/kfuncs forwarding pings requests)

kernel-files: kselftest $(foreach kernel,6.1 6.12 newest arm64,$(BUILD)/guest-$(kernel)/xrelay.ko) \
		| $(CACHE)/qemu-arm64
	$(MAKE) BUILD=$(BUILD)/arm64 CC='aarch64-linux-gnu-gcc-12 --sysroot=$(CACHE)/kernel-arm64' \
		LDFLAGS='-L$(CACHE)/kernel-arm64/usr/lib/aarch64-linux-gnu' \
		$(ARM64_PROGRAMS:%=$(BUILD)/arm64/%)

check: STAGES ?= lint host kernels packages
check-kernels: STAGES = kernels
check-packages: STAGES = packages

check check-kernels check-packages:
	@selftests/setup/packages.sh build guest check fuzz kernels deb packages
	@$(REMAKE) kernel-files bench-files
	@selftests/check.sh $(BUILD) $(CACHE) $(STAGES)

include selftests/debug/debug.mk

# The soak, which is too long for make check.

MINUTES ?= 20

soak:
	@selftests/setup/packages.sh build check
	@$(REMAKE) all
	@install -D -t $(BUILD)/soak $(PRODUCTS) selftests/soak/soak.py selftests/lib/*.py
	@MINUTES=$(MINUTES) $(BUILD)/soak/soak.py

# The benchmark

$(BUILD)/bench/stubbed.bpf.o: BPF_FLAGS += -include selftests/bench/stub/crypto.h
$(BUILD)/bench/stubbed.bpf.o: bpf/xrelay.bpf.c
	@mkdir -p $(@D)
	$(compile_bpf)

$(addprefix $(BUILD)/include/,feeder.skel.h pump.skel.h): $(BUILD)/include/%.skel.h: \
		$(BUILD)/obj/selftests/bench/%.bpf.o
	$(skeleton)

$(BUILD)/obj/selftests/bench/measure.o: $(BUILD)/include/feeder.skel.h

$(BUILD)/obj/selftests/bench/sha256_ni.o: module/sha256_ni.S selftests/bench/stub/linux/linkage.h
	@mkdir -p $(@D)
	$(CC) -Iselftests/bench/stub -Ibpf/include -c $< -o $@

$(BUILD)/bench/bench: $(addprefix $(BUILD)/obj/selftests/bench/,ipv6.o main.o measure.o rooms.o target.o turn.o \
		$(if $(filter x86_64,$(shell uname -m)),sha256_ni.o)) $(TEST_LIB) $(LIB)
	@mkdir -p $(@D)
	$(link) -lbpf -lsodium -ljansson

$(BUILD)/bench/world: $(BUILD)/obj/selftests/bench/world.o $(TEST_LIB) $(PARTS_LIB) $(LIB)
	@mkdir -p $(@D)
	$(link) -lm

$(BUILD)/obj/selftests/bench/sdk.o: $(BUILD)/include/xrelay.h
$(BUILD)/bench/sdk: $(BUILD)/obj/selftests/bench/sdk.o $(BUILD)/libxrelay.a $(LIB)
	@mkdir -p $(@D)
	$(link) -lsodium

$(BUILD)/obj/selftests/bench/pump.o: $(BUILD)/include/pump.skel.h
$(BUILD)/bench/pump: $(BUILD)/obj/selftests/bench/pump.o $(TEST_LIB)
	@mkdir -p $(@D)
	$(link) -lbpf

$(BUILD)/bench/turn_clients: $(call objects,selftests/bench/turn_clients.c selftests/bench/turn_request.c)
	@mkdir -p $(@D)
	$(link) -lcrypto

$(BUILD)/obj/selftests/bench/scaling.o: $(BUILD)/include/feeder.skel.h
$(BUILD)/bench/scaling: $(addprefix $(BUILD)/obj/selftests/bench/,ipv6.o measure.o rooms.o scaling.o target.o turn.o \
		$(if $(filter x86_64,$(shell uname -m)),sha256_ni.o)) $(TEST_LIB) $(LIB)
	@mkdir -p $(@D)
	$(link) -lbpf -lsodium -ljansson -pthread

$(BUILD)/bench/bounce.bpf.o: $(BUILD)/obj/selftests/bench/bounce.bpf.o
	install -D -m 644 $< $@

bench-files: all $(addprefix $(BUILD)/bench/,bench stubbed.bpf.o world sdk pump turn_clients scaling bounce.bpf.o) \
		$(GUEST_MODULE) | $(CACHE)/coturn
	cp $(PRODUCTS) selftests/bench/*.py selftests/lib/*.py $(BUILD)/bench/

bench:
	@selftests/setup/packages.sh build guest check
	@$(REMAKE) $(if $(PEER),$(BUILD)/bench/bench,bench-files)
	@selftests/bench/run.sh $(BUILD) $(CACHE) $(PEER)
