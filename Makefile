# SPDX-License-Identifier: GPL-2.0 OR MIT
#
#   make            the XDP program and the tools
#   make module     xrelay.ko, for the running kernel or for KDIR
#   make demo, check, bench, lint: see README.md

BUILD := build
KDIR ?= /lib/modules/$(shell uname -r)/build
CLANG ?= clang-19
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin" command -v bpftool || echo bpftool)
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wno-unused-parameter -Werror
USER_FLAGS := -std=gnu11 -D_GNU_SOURCE -Ibpf/include -Itools/lib -isystem $(BUILD)/include
BPF_FLAGS = -target bpf -mcpu=v3 -std=gnu11 -O2 -g -fdebug-compilation-dir=. -Ibpf -Ibpf/include \
	-idirafter /usr/include/$(shell $(CC) -print-multiarch)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
compile_bpf = $(CLANG) $(BPF_FLAGS) $(WARNINGS) -MMD -MP -c $< -o $@
skeleton = mkdir -p $(@D) && $(BPFTOOL) gen skeleton $< > $@
link = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o %.a,$^)

PRODUCTS := $(BUILD)/xrelay.bpf.o $(BUILD)/xrelay-loader $(BUILD)/xrelayctl
LIB := $(BUILD)/obj/tools/lib.a
MODULE_SOURCES := Kbuild $(wildcard module/*.[chS] bpf/include/*.h)

.PHONY: all module htmldocs clean
.DELETE_ON_ERROR:

all: $(PRODUCTS)

$(BUILD)/xrelay.bpf.o: bpf/xrelay.bpf.c
	@mkdir -p $(@D)
	$(compile_bpf)

$(BUILD)/include/xrelay.skel.h: $(BUILD)/xrelay.bpf.o
	$(skeleton)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/loader/load.o: $(BUILD)/include/xrelay.skel.h

$(BUILD)/xrelay-loader: $(call objects,loader/*.c)
	$(link) -lbpf

$(BUILD)/xrelayctl: $(call objects,tools/ctl/*.c) $(LIB)
	$(link) -lbpf -lsodium -ljansson -lmnl -lncurses

$(LIB): $(call objects,tools/lib/*.c)
	$(RM) $@
	$(AR) rcs $@ $^

# kbuild writes beside its sources, so it is given a tree of links to them.
define build_module
	@mkdir -p $(2)/module $(2)/bpf/include
	@$(foreach file,$(MODULE_SOURCES),ln -sf $(CURDIR)/$(file) $(2)/$(file);)
	$(MAKE) -C $(1) M=$(abspath $(2)) modules
endef

module:
	+$(call build_module,$(KDIR),$(BUILD)/kbuild)
	cp $(BUILD)/kbuild/xrelay.ko $(BUILD)/

htmldocs:
	/usr/bin/python3 -m sphinx -q -W Documentation $(BUILD)/html

clean:
	$(RM) -r $(BUILD)

include selftests/selftests.mk
-include $(shell find $(BUILD) -name '*.d' -not -name '.*' 2>/dev/null)
