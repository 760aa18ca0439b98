/* Linked into an executable made from IR text: a trap ends it with a message and status 134. */

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void report(int number) {
    fflush(NULL);
    dprintf(STDERR_FILENO, "trap: %s\n", strsignal(number));
    _exit(134);
}

__attribute__((constructor)) static void catch_faults(void) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
    static char stack[64 << 10];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_handler = report, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigaction(faults[i], &action, NULL);
}
