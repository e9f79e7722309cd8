// SPDX-License-Identifier: GPL-2.0-only
#include "program/loading.h"

#include "base/util.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdlib.h>
#include <sys/utsname.h>

/*
 * These JITs inline helpers such as bpf_get_smp_processor_id(), so the verifier leaves those calls
 * unresolved. With the JIT off, Linux 6.12 then interprets a call to a wild address and crashes,
 * and 7.3 refuses the program with an errno that has no name.
 */
#if defined(__riscv) || defined(__aarch64__)
#define JIT_INLINES_HELPERS true
#else
#define JIT_INLINES_HELPERS false
#endif

__attribute__((format(printf, 2, 0))) static int print_libbpf(enum libbpf_print_level level,
							      const char *format, va_list args)
{
	return level != LIBBPF_DEBUG && getenv("SKIDLESS_DEBUG") ? vfprintf(stderr, format, args) :
								   0;
}

void loading_set_log(void)
{
	libbpf_set_print(print_libbpf);
}

/* Whether a program may call the helper with 8 bytes of its stack, their size and 0. */
static bool may_call(enum bpf_func_id helper)
{
	const struct bpf_insn call[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_10 },
		{ BPF_ALU64 | BPF_ADD, BPF_REG_1, .imm = -8 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_2, .imm = 8 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_3 },
		{ BPF_JMP | BPF_CALL, .imm = (int)helper },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0 },
		{ BPF_JMP | BPF_EXIT },
	};
	owned(fd) int fd = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "skidless_probe", "GPL", call,
					 G_N_ELEMENTS(call), NULL);

	return fd >= 0;
}

/*
 * Its file in securityfs is seldom within a container's reach, but it takes this helper away.
 * libbpf's own probe goes by the verifier's words, and Debian 12's does not know those of 6.12.
 */
static bool is_locked_down(void)
{
	return may_call(BPF_FUNC_get_current_task) && !may_call(BPF_FUNC_probe_read_kernel);
}

int loading_failed(int r, const char *step, struct error *error)
{
	struct utsname system = {};

	if (r == -EPERM)
		return fail(
			error, r,
			"no privilege to use BPF: run as root, or with CAP_BPF and CAP_PERFMON");
	if (is_locked_down())
		return fail(
			error, r,
			"the kernel is in lockdown, and lets no BPF program read its memory: boot it with lockdown=integrity in place of confidentiality");
	uname(&system);
	return fail(
		error, r,
		"cannot %s on Linux %s (%s): it takes 5.10 or later, and SKIDLESS_DEBUG=1 shows the kernel's log",
		step, system.release, strerror(-r));
}

int loading_check_compiled(int fd, struct error *error)
{
	struct bpf_prog_info info = {};
	__u32 size = sizeof(info);

	if (JIT_INLINES_HELPERS &&
	    (bpf_obj_get_info_by_fd(fd, &info, &size) < 0 || !info.jited_prog_len))
		return fail(
			error, -EOPNOTSUPP,
			"the BPF JIT is off: turn it on with 'sysctl net.core.bpf_jit_enable=1'");
	return 0;
}

int loading_check_jit(struct error *error)
{
	static const struct bpf_insn return_zero[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};

	if (!JIT_INLINES_HELPERS)
		return 0;

	/* The sysctl is absent from other network namespaces, so try a program. */
	owned(fd) int fd =
		bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "skidless_jit", "GPL", return_zero,
			      sizeof(return_zero) / sizeof(*return_zero), NULL);

	/* Whatever refused this one will refuse the real programs, and is worded there. */
	return fd < 0 ? 0 : loading_check_compiled(fd, error);
}
