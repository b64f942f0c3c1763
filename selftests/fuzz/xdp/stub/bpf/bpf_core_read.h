/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* In place of libbpf's header. */
#define bpf_core_type_exists(type) module_is_loaded
