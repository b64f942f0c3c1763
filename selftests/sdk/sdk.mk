# SPDX-License-Identifier: GPL-2.0 OR MIT
# The SDK's tests, built with its sources under the sanitizers. Included by selftests.mk.

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SDK_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard selftests/sdk/*.c))
SDK_COLLECTION = $(INSTALL_PATH)/xrelay/sdk

sanitized = $(patsubst %.c,$(BUILD)/sanitized/%.o,$(wildcard $(1)))

$(BUILD)/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(SANITIZE) -MMD -MP -c $< -o $@

$(BUILD)/sanitized/selftests/%.o: USER_FLAGS += $(TEST_FLAGS)
$(call sanitized,selftests/sdk/*.c selftests/sdk/support/*.c): $(BUILD)/include/xrelay.h \
		| $(CACHE)/kernel-tools
lint-tap: $(BUILD)/include/xrelay.h

# Without PIE, since gcc 12's ASan fails at random where mappings have 32 bits of entropy.
# The runner preloads a library of its own, before which a shared ASan would have to come.
$(SDK_TESTS): $(BUILD)/%: $(BUILD)/sanitized/%.o \
		$(call sanitized,selftests/sdk/support/*.c tools/sdk/*.c tools/lib/route_packet.c)
	@mkdir -p $(@D)
	$(link) $(SANITIZE) -static-libasan -static-libubsan -no-pie -lsodium -lm

# What library.sh looks at.
.PHONY: sdk-files
kselftest: sdk-files
sdk-files: $(SDK_PRODUCTS)
	$(RM) -r $(addprefix $(SDK_COLLECTION)/,built objects source)
	install -D -m 644 -t $(SDK_COLLECTION)/built $(SDK_PRODUCTS)
	install -D -m 644 -t $(SDK_COLLECTION)/objects $(call objects,tools/sdk/*.c)
	install -D -m 644 -t $(SDK_COLLECTION)/source $(wildcard tools/sdk/*.[ch] bpf/include/*.h)
