# SPDX-License-Identifier: GPL-2.0 OR MIT
#
#   make            the XDP program and the tools
#   make module     xrelay.ko, for the running kernel or for KDIR
#   make install    and uninstall, with PREFIX and DESTDIR
#   make deb        the Debian packages, in build/deb
#   make demo, check, bench, lint, fuzz: see README.md

BUILD := build
KDIR ?= /lib/modules/$(shell uname -r)/build
CLANG ?= clang-19
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin" command -v bpftool || echo bpftool)
CFLAGS ?= -O2 -g

PREFIX ?= /usr/local
SBINDIR ?= $(PREFIX)/sbin
LIBDIR ?= $(PREFIX)/lib
OBJCOPY ?= objcopy
UNITDIR ?= $(PREFIX)/lib/systemd/system

WARNINGS := -Wall -Wextra -Wno-unused-parameter -Werror
USER_FLAGS := -std=gnu11 -D_GNU_SOURCE -Ibpf/include -Itools/lib -isystem $(BUILD)/include
BPF_FLAGS = -target bpf -mcpu=v3 -std=gnu11 -O2 -g -fdebug-compilation-dir=. -Ibpf -Ibpf/include \
	-idirafter /usr/include/$(shell gcc -print-multiarch)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
compile_bpf = $(CLANG) $(BPF_FLAGS) $(WARNINGS) -MMD -MP -c $< -o $@
skeleton = mkdir -p $(@D) && $(BPFTOOL) gen skeleton $< > $@
archive = $(RM) $@ && $(AR) rcs $@ $^
link = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o %.a,$^)

SYSTEM_PROGRAMS := xrelay-loader xrelayctl xrelay-agent xrelay-backend xrelay-rooms xrelay-turn
VERSION := $(shell sed -n 's/.*XRELAY_VERSION "\(.*\)"/\1/p' bpf/include/xrelay_types.h)
SONAME := libxrelay.so.0
PRODUCTS := $(addprefix $(BUILD)/,xrelay.bpf.o $(SYSTEM_PROGRAMS) xrelay-tunnel)
SDK_PRODUCTS := $(addprefix $(BUILD)/,libxrelay.a libxrelay.so $(SONAME) xrelay.pc include/xrelay.h)
LIB := $(BUILD)/obj/tools/lib.a
DAEMON_LIB := $(BUILD)/obj/tools/daemon.a
DAEMON_LIBS := -lsodium -ljansson -levent -levent_openssl -lssl -lcrypto -lsystemd
OPTIMIZER := $(call objects,tools/backend/optimizer/*.c)
MODULE_SOURCES := Kbuild $(wildcard module/*.[chS] module/*.sh bpf/include/*.h)

.PHONY: all sdk module htmldocs mandocs install uninstall deb clean
.DELETE_ON_ERROR:

all: $(PRODUCTS) $(SDK_PRODUCTS)
sdk: $(SDK_PRODUCTS)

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

$(BUILD)/xrelayctl: $(call objects,tools/ctl/*.c) $(DAEMON_LIB) $(LIB)
	$(link) -lbpf -lsodium -ljansson -lmnl -lncurses -lcrypto

$(BUILD)/xrelay-agent: $(call objects,tools/agent/*.c) $(DAEMON_LIB) $(LIB)
	$(link) $(DAEMON_LIBS) -lcurl -lbpf -lmnl

$(BUILD)/obj/tools/backend/dashboard.o: $(wildcard tools/backend/web/*)

$(BUILD)/xrelay-backend: $(call objects,tools/backend/*.c tools/backend/games/*.c) $(OPTIMIZER) \
		$(DAEMON_LIB) $(LIB)
	$(link) $(DAEMON_LIBS) -lhiredis -lm -pthread

$(BUILD)/obj/tools/rooms/admin.o: $(wildcard tools/rooms/web/*)

$(BUILD)/xrelay-rooms: $(call objects,tools/rooms/*.c tools/rooms/promul/*.c) $(DAEMON_LIB) $(LIB)
	$(link) $(DAEMON_LIBS) -lbpf

$(BUILD)/xrelay-turn: $(call objects,tools/turn/*.c) $(DAEMON_LIB) $(LIB)
	$(link) $(DAEMON_LIBS) -lbpf -lmnl -lz

$(BUILD)/obj/tools/sdk/%.o: USER_FLAGS := -std=gnu11 -D_GNU_SOURCE -Ibpf/include -fPIC -fvisibility=hidden

# One object, in which only the public functions stay visible.
$(BUILD)/obj/tools/sdk.o: $(call objects,tools/sdk/*.c)
	$(CC) -r -nostdlib -o $@ $^
	$(OBJCOPY) --localize-hidden $@

$(BUILD)/libxrelay.a: $(BUILD)/obj/tools/sdk.o
	$(archive)

$(BUILD)/libxrelay.so.$(VERSION): $(BUILD)/obj/tools/sdk.o tools/sdk/libxrelay.map
	$(link) -shared -Wl,-soname,$(SONAME),--version-script,tools/sdk/libxrelay.map,-z,defs -lsodium

$(BUILD)/libxrelay.so $(BUILD)/$(SONAME): $(BUILD)/libxrelay.so.$(VERSION)
	ln -sf $(<F) $@

$(BUILD)/include/xrelay.h: tools/sdk/xrelay.h
	install -D -m 644 $< $@

$(BUILD)/xrelay.pc: tools/sdk/xrelay.pc.in FORCE
	@mkdir -p $(@D)
	@sed 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(PREFIX)/include|; s|@VERSION@|$(VERSION)|' $< > $@

# It uses the library as any game would.
$(call objects,tools/tunnel/*.c): $(BUILD)/include/xrelay.h
$(BUILD)/xrelay-tunnel: $(call objects,tools/tunnel/*.c) $(BUILD)/libxrelay.a $(DAEMON_LIB) $(LIB)
	$(link) -lsodium -ljansson -levent -lcurl -lm

$(BUILD)/obj/tools/lib/daemon/http_pages.o: $(wildcard tools/lib/daemon/web/*)

$(LIB): $(call objects,tools/lib/*.c)
$(DAEMON_LIB): $(call objects,tools/lib/daemon/*.c)
$(LIB) $(DAEMON_LIB):
	$(archive)

# kbuild writes beside its sources, so it is given a tree of links to them.
define link_module_sources
	mkdir -p $(1)/module $(1)/bpf/include
	$(foreach file,$(MODULE_SOURCES),ln -sf $(CURDIR)/$(file) $(1)/$(file);)
endef

module:
	@$(call link_module_sources,$(BUILD)/kbuild)
	+module/build.sh $(KDIR) $(BUILD)/kbuild
	cp $(BUILD)/kbuild/xrelay.ko $(BUILD)/

htmldocs:
	/usr/bin/python3 -m sphinx -q -W Documentation $(BUILD)/html

mandocs:
	/usr/bin/python3 -m sphinx -q -W -b man Documentation $(BUILD)/man

UNITS := $(notdir $(basename $(wildcard tools/*/system/*.service.in)))
MAN_PAGES := $(notdir $(basename $(wildcard Documentation/man/*.rst)))
vpath %.service.in $(wildcard tools/*/system)

$(BUILD)/%.service: %.service.in FORCE
	sed 's|@SBINDIR@|$(SBINDIR)|' $< > $@

FORCE:

# What is installed: mode, file, and where it goes.
define for_each_installed
	$(foreach name,$(SYSTEM_PROGRAMS),$(call $(1),755,$(BUILD)/$(name),$(SBINDIR)/$(name));)
	$(foreach name,$(UNITS),$(call $(1),644,$(BUILD)/$(name),$(UNITDIR)/$(name));)
	$(foreach name,$(MAN_PAGES),$(call $(1),644,$(BUILD)/man/$(name),$(call man_path,$(name)));)
	$(call $(1),755,$(BUILD)/xrelay-tunnel,$(PREFIX)/bin/xrelay-tunnel)
	$(call $(1),644,tools/sdk/xrelay.h,$(PREFIX)/include/xrelay.h)
	$(call $(1),644,$(BUILD)/xrelay.pc,$(LIBDIR)/pkgconfig/xrelay.pc)
	$(foreach name,libxrelay.a libxrelay.so.$(VERSION),$(call $(1),644,$(BUILD)/$(name),$(LIBDIR)/$(name));)
	$(call $(1),644,$(BUILD)/xrelay.bpf.o,$(PREFIX)/lib/xrelay/xrelay.bpf.o)
	$(call $(1),644,tools/backend/system/xrelay-backend.conf,$(PREFIX)/lib/sysusers.d/xrelay-backend.conf)
	$(call $(1),644,tools/ctl/system/xrelayctl.bash,$(PREFIX)/share/bash-completion/completions/xrelayctl)
	$(call $(1),644,tools/ctl/system/example.conf,$(PREFIX)/share/doc/xrelay/examples/example.conf)
endef

man_path = $(PREFIX)/share/man/man$(subst .,,$(suffix $(1)))/$(1)
install_one = install -D -m $(1) $(2) "$(DESTDIR)$(3)"
uninstall_one = $(RM) "$(DESTDIR)$(3)"

install uninstall: .SHELLFLAGS = -ec
install: all mandocs $(UNITS:%=$(BUILD)/%)
	$(call for_each_installed,install_one)
	cp -P $(BUILD)/libxrelay.so $(BUILD)/$(SONAME) "$(DESTDIR)$(LIBDIR)"

uninstall:
	$(call for_each_installed,uninstall_one)
	$(RM) "$(DESTDIR)$(LIBDIR)/libxrelay.so" "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	$(RM) -d $(foreach folder,lib/xrelay share/doc/xrelay/examples share/doc/xrelay,"$(DESTDIR)$(PREFIX)/$(folder)")

# From a copy, since dpkg-buildpackage writes into its tree and beside it.
deb:
	@selftests/setup/packages.sh build deb
	$(RM) -r $(BUILD)/deb
	mkdir -p $(BUILD)/deb/xrelay
	cp -r $(filter-out $(BUILD) build,$(wildcard *)) $(BUILD)/deb/xrelay/
	cd $(BUILD)/deb/xrelay && MAKEFLAGS= dpkg-buildpackage -b -us -uc >../log 2>&1 || { cat ../log; false; }
	@ls $(BUILD)/deb/*.deb

clean:
	$(RM) -r $(BUILD)

include selftests/selftests.mk
-include $(shell find $(BUILD) -type f -name '*.d' -not -name '.*' 2>/dev/null)
