/* Turns the faults that compiled code means to have into returns from catch_traps.
 *
 * A fault is a trap if its instruction is in a registered table, or if its address is at the end of
 * the stack. The handler runs on a stack of its own. Any other signal goes where it would have. */

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "farrier_wasm.h"
#include "trap.h"

enum {
    PROGRAM_STACK_BYTES = 8 << 20,
    SIGNAL_STACK_BYTES = 64 << 10,
    /* How far past the stack's end the access that overflows it may be. */
    STACK_GUARD_BYTES = 64 << 10,
    /* What the functions of the C library that take locks may need. */
    LIBRARY_STACK_BYTES = 16 << 10,
};

#if defined __x86_64__
#define PC_AND_SP(registers) {registers.gregs[REG_RIP], registers.gregs[REG_RSP]}
#elif defined __i386__
#define PC_AND_SP(registers) {registers.gregs[REG_EIP], registers.gregs[REG_ESP]}
#elif defined __aarch64__
#define PC_AND_SP(registers) {registers.pc, registers.sp}
#elif defined __arm__
#define PC_AND_SP(registers) {registers.arm_pc, registers.arm_sp}
#elif defined __riscv
#define PC_AND_SP(registers) {registers.__gregs[0], registers.__gregs[2]}
#else
#error "farrier has no runtime for this CPU"
#endif

struct catcher {
    sigjmp_buf resume;
    struct catcher *outer;
};

static _Thread_local struct catcher *innermost_catcher;
/* The lowest address of this thread's stack. It is 0 until the thread is prepared. */
static _Thread_local uintptr_t stack_end;

static const int FAULTS[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
static struct sigaction previous_actions[NSIG];
static pthread_key_t signal_stack_key;

/* The handler may take this lock, since a thread that holds it does not fault. */
static pthread_mutex_t registrations_lock = PTHREAD_MUTEX_INITIALIZER;
static struct trap_registration *registrations;

static void register_traps(struct trap_registration *registration, const struct trap_table *table) {
    pthread_mutex_lock(&registrations_lock);
    *registration = (struct trap_registration){table, registrations, &registrations};
    if (registrations) registrations->previous = &registration->next;
    registrations = registration;
    pthread_mutex_unlock(&registrations_lock);
}

static void unregister_traps(struct trap_registration *registration) {
    pthread_mutex_lock(&registrations_lock);
    *registration->previous = registration->next;
    if (registration->next) registration->next->previous = registration->previous;
    pthread_mutex_unlock(&registrations_lock);
}

static int search_trap_table(const struct trap_table *table, uintptr_t pc) {
    uintptr_t offset = pc - ((uintptr_t)table + table->text);
    if (offset >= table->text_bytes) return 0;
    const uint8_t *codes = (const uint8_t *)(table->offsets + table->count);
    for (uint32_t low = 0, high = table->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (table->offsets[middle] == offset) return codes[middle];
        if (table->offsets[middle] < offset) low = middle + 1;
        else high = middle;
    }
    return 0;
}

static int trap_at(uintptr_t pc) {
    int code = 0;
    pthread_mutex_lock(&registrations_lock);
    for (struct trap_registration *next = registrations; next && !code; next = next->next)
        code = search_trap_table(next->table, pc);
    pthread_mutex_unlock(&registrations_lock);
    return code;
}

/* From the stack's end up to the catcher is all stack, so nothing else can fault there. A probe for
 * a large frame may be far below the stack pointer; a stack that the caller made has no known end. */
static bool is_stack_overflow(uintptr_t address, uintptr_t sp) {
    if (address >= (uintptr_t)innermost_catcher) return false;
    return address + STACK_GUARD_BYTES >= sp ||
           address + STACK_GUARD_BYTES - stack_end < 2 * STACK_GUARD_BYTES;
}

static void pass_signal_on(int number, siginfo_t *info, void *context) {
    const struct sigaction *previous = &previous_actions[number];
    if (previous->sa_flags & SA_SIGINFO) {
        previous->sa_sigaction(number, info, context);
    } else if (previous->sa_handler != SIG_DFL && previous->sa_handler != SIG_IGN) {
        previous->sa_handler(number);
    } else if (previous->sa_handler == SIG_DFL || info->si_code > 0) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static void handle_fault(int number, siginfo_t *info, void *context) {
    bool is_from_hardware = info->si_code > 0;
    if (innermost_catcher && is_from_hardware) {
        struct {
            uintptr_t pc, sp;
        } at = PC_AND_SP(((ucontext_t *)context)->uc_mcontext);
        int code = trap_at(at.pc);
        if (code) farrier_wasm_trap(code);
        bool is_access = number == SIGSEGV || number == SIGBUS;
        if (is_access && is_stack_overflow((uintptr_t)info->si_addr, at.sp))
            farrier_wasm_trap(FARRIER_WASM_STACK_OVERFLOW);
    }
    pass_signal_on(number, info, context);
}

static void free_signal_stack(void *bytes) {
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && current.ss_sp == bytes)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    free(bytes);
}

static void install_handlers(void) {
    pthread_key_create(&signal_stack_key, free_signal_stack);
    /* With SA_NODEFER there is no mask to restore, so catching takes no system call. */
    struct sigaction action = {.sa_sigaction = handle_fault,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    for (size_t i = 0; i < sizeof FAULTS / sizeof *FAULTS; i++)
        sigaction(FAULTS[i], &action, &previous_actions[FAULTS[i]]);
}

static uintptr_t find_stack_end(void) {
    pthread_attr_t attributes;
    void *end = &attributes;
    size_t bytes;
#ifndef __GLIBC__
    /* musl probes the main thread's stack page by page, and under qemu never finds its end. The
     * program's name is the first thing on that stack. */
    if (syscall(SYS_gettid) == getpid()) {
        struct rlimit limit;
        uintptr_t top = getauxval(AT_EXECFN);
        bool is_limited = getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur < top;
        return is_limited ? top - limit.rlim_cur : (uintptr_t)__builtin_frame_address(0);
    }
#endif
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &end, &bytes);
        pthread_attr_destroy(&attributes);
    }
    return (uintptr_t)end;
}

static bool prepare_thread(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
    stack_t stack;
    if (sigaltstack(NULL, &stack) != 0) return false;
    if (stack.ss_flags & SS_DISABLE || stack.ss_size < SIGNAL_STACK_BYTES) {
        stack = (stack_t){.ss_sp = malloc(SIGNAL_STACK_BYTES), .ss_size = SIGNAL_STACK_BYTES};
        if (!stack.ss_sp) return false;
        pthread_setspecific(signal_stack_key, stack.ss_sp);
        if (sigaltstack(&stack, NULL) != 0) return false;
    }
    stack_end = find_stack_end();
    return true;
}

static int catch_traps(void (*body)(void *), void *argument) {
    if (!stack_end && !prepare_thread()) return FARRIER_WASM_OUT_OF_MEMORY;
    struct catcher catcher;
    catcher.outer = innermost_catcher;
    int status = sigsetjmp(catcher.resume, 0);
    if (status == 0) {
        innermost_catcher = &catcher;
        body(argument);
    }
    innermost_catcher = catcher.outer;
    return status;
}

void farrier_wasm_trap(farrier_wasm_status status) {
    if (!innermost_catcher) abort();
    siglongjmp(innermost_catcher->resume, status);
}

__attribute__((noinline)) static void ensure_stack(void) {
    enum { STEP = 2 << 10 };
    volatile char room[LIBRARY_STACK_BYTES];
    for (int at = sizeof room - STEP; at >= 0; at -= STEP) room[at] = 0;
    /* Unless its address escapes, clang keeps only the bytes that are written. */
    __asm__ volatile("" : : "r"(room));
}

static bool call_on_new_stack(void *(*body)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_t thread;
    if (pthread_attr_init(&attributes) != 0) return false;
    pthread_attr_setstacksize(&attributes, PROGRAM_STACK_BYTES);
    pthread_attr_setguardsize(&attributes, STACK_GUARD_BYTES);
    bool is_started = pthread_create(&thread, &attributes, body, argument) == 0;
    pthread_attr_destroy(&attributes);
    return is_started && pthread_join(thread, NULL) == 0;
}
