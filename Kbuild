# SPDX-License-Identifier: GPL-2.0
obj-m := xrelay.o

xrelay-y := module/main.o module/kfuncs.o module/keyed_hash.o module/selftest.o \
	module/keys.o module/netlink.o module/stats.o module/sysfs.o
xrelay-$(CONFIG_X86_64) += module/sha256_ni.o

ccflags-y := -I$(src)/bpf/include
asflags-y := -I$(src)/bpf/include

# Without BTF the module would load and offer nothing, and kbuild only mentions
# in passing that it skipped that step.
ifeq ($(filter clean,$(MAKECMDGOALS))$(findstring Makefile.clean,$(MAKEFILE_LIST)),)
ifndef CONFIG_DEBUG_INFO_BTF_MODULES
$(error xrelay.ko would have no BTF: this kernel is built without CONFIG_DEBUG_INFO_BTF_MODULES. Use a kernel that has it, or run without the module)
endif
ifeq ($(wildcard $(objtree)/vmlinux),)
$(error xrelay.ko would have no BTF: $(abspath $(objtree)) holds no vmlinux to base it on. Use headers that ship one, or run without the module)
endif
ifeq ($(shell command -v $(PAHOLE)),)
$(error xrelay.ko would have no BTF: $(PAHOLE) is missing. Install the pahole package)
endif
endif
