/* Traps work while signals are blocked, and other faults reach a handler as it asked. */

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host-state.h"

static void visit(farrier_wasm_instance *caller, farrier_wasm_value *values, void *null) {
    (void)caller;
    *(volatile int *)null = values->i32;
}

static bool is_blocked(int number) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, number);
}

static int handler_flags;
static volatile int calls;

static void handle(int number) {
    CHECK(++calls == 1 && is_blocked(SIGUSR1) && !is_blocked(SIGUSR2));
    CHECK(is_blocked(number) == !(handler_flags & SA_NODEFER));
    puts("handled"), fflush(stdout);
}

/* A handler for one signal returns, so the fault comes again and ends the process. */
static void fault_with_handler(int flags) {
    int status;
    if (fork() == 0) {
        struct sigaction action = {.sa_handler = handle, .sa_flags = handler_flags = flags};
        sigaddset(&action.sa_mask, SIGUSR1);
        sigaction(SIGSEGV, &action, NULL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        instantiate();
        call("compute", (farrier_wasm_value[5]){{0}});
        _exit(0);
    }
    CHECK(wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}

int main(void) {
    fault_with_handler(SA_RESETHAND);
    fault_with_handler(SA_RESETHAND | SA_NODEFER);

    /* Traps outlast such a handler, and leave the mask as it was. */
    struct sigaction action = {.sa_handler = handle, .sa_flags = SA_RESETHAND};
    sigaddset(&action.sa_mask, SIGUSR1);
    sigaction(SIGSEGV, &action, NULL);
    instantiate();
    raise(SIGSEGV);
    trap_in_every_way();
    CHECK(!is_blocked(SIGSEGV) && !is_blocked(SIGILL) && !is_blocked(SIGUSR1));

    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    trap_in_every_way();
    CHECK(is_blocked(SIGSEGV) && is_blocked(SIGILL) && is_blocked(SIGUSR1));
    puts("ok");
}
