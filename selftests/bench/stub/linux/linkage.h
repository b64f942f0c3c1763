/* SPDX-License-Identifier: GPL-2.0 */
/* Enough of the kernel's header to assemble the module's hash for user space. */
/* clang-format off */
#define SYM_FUNC_START(name) .globl name; .balign 16; name:
#define SYM_FUNC_END(name) .pushsection .note.GNU-stack, "", @progbits; .popsection
#define RET ret
