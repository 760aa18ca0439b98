/* Linked into an executable made from IR text: a trap ends it with a message and status 134, and a
 * CPU that lacks the baseline or any of FEATURES with a message and status 1. */

#include "cpu.h"

#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

static sigjmp_buf *volatile probe;

static void report(int number) {
    if (probe) siglongjmp(*probe, 1);
    fflush(NULL);
    dprintf(STDERR_FILENO, "trap: %s\n", strsignal(number));
    _exit(134);
}

static inline bool is_legal(void (*body)(void *), void *argument) {
    sigjmp_buf resume;
    volatile bool has_returned = false;
    probe = &resume;
    if (sigsetjmp(resume, 1) == 0) body(argument), has_returned = true;
    probe = NULL;
    return has_returned;
}

static void catch_faults(void) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
    static char stack[64 << 10];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_handler = report, .sa_flags = SA_ONSTACK};
    /* The kernel kills a thread that faults with the signal blocked. */
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        sigaction(faults[i], &action, NULL);
        sigaddset(&set, faults[i]);
    }
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

__attribute__((constructor(101))) static void start(void) {
    catch_faults();
    char lack[CPU_MESSAGE_BYTES];
    if (check_cpu(FEATURES, lack)) return;
    dprintf(STDERR_FILENO, "error: %s\n", lack);
    _exit(1);
}
