# SPDX-License-Identifier: GPL-2.0 OR MIT
# The module's tests on a kernel with KASAN, lockdep and kmemleak. Included by selftests.mk.

DEBUG_KERNEL := $(CACHE)/kernel-debug
FUZZ_SECONDS ?= 600

.PHONY: check-debug

$(DEBUG_KERNEL)/vmlinuz: selftests/debug/config selftests/debug/build-kernel.sh | $(CACHE)/kernel-source
	+selftests/debug/build-kernel.sh $(CACHE)/kernel-source $(@D)

# Not left to the rule that unpacks.
$(DEBUG_KERNEL): $(DEBUG_KERNEL)/vmlinuz ;

$(BUILD)/guest-debug/xrelay.ko: export KCOV_INSTRUMENT := y
$(BUILD)/guest-debug/xrelay.ko: $(DEBUG_KERNEL)/vmlinuz

check-debug:
	@selftests/setup/packages.sh build guest check debug
	@$(REMAKE) kselftest $(BUILD)/guest-debug/xrelay.ko
	@FUZZ_SECONDS=$(FUZZ_SECONDS) selftests/check.sh $(BUILD) $(CACHE) debug
