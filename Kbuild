# SPDX-License-Identifier: GPL-2.0
obj-m := xrelay.o

xrelay-y := module/main.o module/kfuncs.o module/keyed_hash.o module/selftest.o \
	module/keys.o module/netlink.o module/stats.o module/sysfs.o
xrelay-$(CONFIG_X86_64) += module/sha256_ni.o

ccflags-y := -I$(src)/bpf/include
ccflags-y += $(shell grep -A2 'int genlmsg_multicast_allns' $(srctree)/include/net/genetlink.h | \
	grep -q gfp_t && echo -DXRELAY_MULTICAST_TAKES_GFP)
asflags-y := -I$(src)/bpf/include

# Without BTF the module would load and offer nothing, and kbuild only mentions
# in passing that it skipped that step.
ifeq ($(filter clean,$(MAKECMDGOALS))$(findstring Makefile.clean,$(MAKEFILE_LIST)),)
ifndef CONFIG_DEBUG_INFO_BTF_MODULES
$(error xrelay.ko would have no BTF: this kernel is built without CONFIG_DEBUG_INFO_BTF_MODULES. Use a kernel that has it, or run without the module)
endif
ifeq ($(wildcard $(objtree)/vmlinux),)
$(error xrelay.ko would have no BTF: $(abspath $(objtree)) holds no vmlinux to base it on. Build with 'make module', which takes it from the boot image)
endif
ifeq ($(shell command -v $(PAHOLE)),)
$(error xrelay.ko would have no BTF: $(PAHOLE) is missing. Install the pahole package)
endif
endif
