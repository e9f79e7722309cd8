// SPDX-License-Identifier: GPL-2.0-only
/*
 * Known call trees, for an unwinder: "scenes MS SCENE..." spends that much CPU time in each. Built
 * with -O2 and no frame pointers. A function's name says who may call it: see test_stacks.py.
 */
#define _GNU_SOURCE
#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

/* Not static, or the compiler makes copies under other names. */
#define FRAME __attribute__((noinline)) void

/* Keeps the call before it from becoming a jump. */
#define KEEP() __asm__ volatile("" : : : "memory")

#define STACK_SIZE 131072
#define ROUNDS	   20000

volatile unsigned long sink;

FRAME leaf(unsigned long rounds)
{
	for (unsigned long i = 0; i < rounds; i++)
		sink += i;
}

FRAME heavy(void)
{
	volatile char room[200] = { 3 };

	leaf(room[0] * ROUNDS);
	KEEP();
}

FRAME light(void)
{
	volatile char room[70000];

	room[0] = 1;
	leaf(room[0] * ROUNDS);
	KEEP();
}

FRAME shares(void)
{
	heavy();
	light();
	KEEP();
}

FRAME in_kernel(void)
{
	static char bytes[1 << 20];
	static int zeros;

	zeros = zeros ?: open("/dev/zero", O_RDONLY);
	sink += read(zeros, bytes, sizeof(bytes));
	KEEP();
}

FRAME in_vdso(void)
{
	struct timespec now;

	for (int i = 0; i < 1000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME in_stubs(void)
{
	for (int i = 0; i < ROUNDS; i++)
		sink += labs(i);
}

/* Nearly all of it is prologue and epilogue. */
FRAME brief(void)
{
	leaf(0);
	KEEP();
}

FRAME in_prologues(void)
{
	for (int i = 0; i < ROUNDS; i++)
		brief();
}

FRAME aligned(size_t size)
{
	volatile char fixed[64] __attribute__((aligned(64))) = { 1 }, *more = alloca(size);

	more[0] = fixed[0];
	leaf(more[0] * ROUNDS);
	KEEP();
}

FRAME with_alloca(void)
{
	volatile char *room = alloca(16 + sink % 1000);

	room[0] = 100;
	aligned(room[0]);
	KEEP();
}

int by_value(const void *a, const void *b)
{
	leaf(100);
	return *(const int *)a - *(const int *)b;
}

FRAME through_libc(void)
{
	int numbers[64];

	for (int i = 0; i < 64; i++)
		numbers[i] = i * 37 % 64;
	qsort(numbers, 64, sizeof(int), by_value);
	KEEP();
}

FRAME handler(int number)
{
	leaf(10 * ROUNDS);
	KEEP();
}

FRAME signalled(void)
{
	raise(SIGUSR1);
	KEEP();
}

FRAME on_other_stack(void)
{
	raise(SIGUSR2);
	KEEP();
}

/* Some last long, since perf's timer for a new thread may not fire before a short one ends. */
void *thread_main(void *unused)
{
	static unsigned int nr_threads;

	leaf((nr_threads++ % 16 ? 100 : 3000) * ROUNDS);
	KEEP();
	return NULL;
}

FRAME in_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, thread_main, NULL);
	pthread_join(thread, NULL);
	KEEP();
}

FRAME coroutine_main(void)
{
	leaf(100 * ROUNDS);
	KEEP();
}

FRAME in_coroutine(void)
{
	static char stack[STACK_SIZE];
	ucontext_t here, there;

	getcontext(&there);
	there.uc_stack = (stack_t){ stack, 0, sizeof(stack) };
	there.uc_link = &here;
	makecontext(&there, coroutine_main, 0);
	swapcontext(&here, &there);
	KEEP();
}

FRAME recurse(unsigned int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		leaf(100 * ROUNDS);
	KEEP();
}

FRAME deep(void)
{
	recurse(400);
	KEEP();
}

FRAME very_deep(void)
{
	recurse(3000);
	KEEP();
}

#ifdef __x86_64__
void frame_in_rax(void), bare_with_pointer(void), bare(void), in_a_circle(void);

#define FUNCTION(name, body)                                                              \
	__asm__(".text; .p2align 4; .globl " #name "; .type " #name ", @function\n" #name \
		":\n" body "\n.size " #name ", . - " #name)
#define SPIN "mov $200000, %ecx; 1: dec %ecx; jnz 1b\n"

/* As OpenSSL's: the frame is in another register, and then stored on the stack. */
FUNCTION(frame_in_rax, ".cfi_startproc; mov %rsp, %rax; .cfi_def_cfa_register %rax\n"
		       "sub $256, %rsp; and $-64, %rsp\n" SPIN "mov %rax, 16(%rsp)\n"
		       ".cfi_escape 0x0f, 5, 0x77, 16, 0x06, 0x23, 8; xor %eax, %eax\n" SPIN
		       "mov 16(%rsp), %rsp; .cfi_def_cfa %rsp, 8; ret; .cfi_endproc");
FUNCTION(bare_with_pointer, "push %rbp; mov %rsp, %rbp\n" SPIN "pop %rbp; ret");
/* Its frame pointer leads to itself, and it is its own caller. */
FUNCTION(in_a_circle,
	 ".cfi_startproc; push %rbp; lea 1f + 1(%rip), %rax; push %rax; push %rax\n"
	 "mov %rsp, %rbp; mov %rbp, (%rbp); .cfi_def_cfa %rbp, 16; .cfi_offset %rbp, -16\n" SPIN
	 "add $16, %rsp; pop %rbp; .cfi_def_cfa %rsp, 8; ret; .cfi_endproc");
FUNCTION(bare, "push %rbx\n" SPIN "pop %rbx; ret");

FRAME in_assembly(void)
{
	frame_in_rax();
	bare_with_pointer();
	KEEP();
}

FRAME bare_caller(void)
{
	bare();
	KEEP();
}

/* Its frame pointer is still there in bare(), and a step by it would skip bare_caller(). */
FRAME without_data(void)
{
	volatile char *room = alloca(16 + sink % 16);

	room[0] = 0;
	bare_caller();
	KEEP();
}

FRAME in_generated(void)
{
	static const char code[] = "\x55\x48\x89\xe5\xb9\x40\x0d\x03\0\xff\xc9\x75\xfc\x5d\xc3";
	static void (*generated)(void);

	if (!generated)
		generated = memcpy(mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
					MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
				   code, sizeof(code));
	generated();
	KEEP();
}

FRAME corrupt(void)
{
	in_a_circle();
	KEEP();
}
#endif

#define SCENE(name) { #name, name }

static const struct {
	const char *name;
	void (*play)(void);
} scenes[] = {
	SCENE(shares),	       SCENE(in_kernel),    SCENE(in_vdso),	 SCENE(in_stubs),
	SCENE(in_prologues),   SCENE(with_alloca),  SCENE(through_libc), SCENE(signalled),
	SCENE(on_other_stack), SCENE(in_thread),    SCENE(in_coroutine), SCENE(deep),
	SCENE(very_deep),
#ifdef __x86_64__
	SCENE(in_assembly),    SCENE(without_data), SCENE(in_generated), SCENE(corrupt),
#endif
};

int main(int argc, char **argv)
{
	static char stack[STACK_SIZE];

	sigaltstack(&(stack_t){ stack, 0, sizeof(stack) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	/* For those that delete or move the program once it runs. */
	if (getenv("SCENES_WAIT")) {
		puts("ready");
		fflush(stdout);
		getchar();
	}

	for (int i = 2; i < argc; i++) {
		clock_t end = clock() + atol(argv[1]) * (CLOCKS_PER_SEC / 1000);
		size_t scene = 0;

		while (strcmp(scenes[scene].name, argv[i]) != 0)
			if (++scene == sizeof(scenes) / sizeof(scenes[0]))
				return 2;
		while (clock() < end)
			for (int turn = 0; turn < 4; turn++)
				scenes[scene].play();
	}
	return 0;
}
