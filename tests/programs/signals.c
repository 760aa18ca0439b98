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

enum { LARGE_FRAME = 1 << 20, DISARMS = 1 << 31 };

static void use_much_stack(int number) {
    volatile char frame[LARGE_FRAME];
    for (int at = sizeof frame - 1; at >= 0; at -= 64) frame[at] = number;
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0 && (char *)frame >= (char *)stack.ss_sp);
    calls++;
}

static void handler_has_room(void) {
    signal(SIGSEGV, use_much_stack);
    instantiate();
    raise(SIGSEGV);
    CHECK(calls == 1);
}

static void own_stack_stays(void) {
    static char bytes[128 << 10];
    stack_t stack = {.ss_sp = bytes, .ss_size = sizeof bytes, .ss_flags = DISARMS};
    /* qemu does not know the flag. */
    if (sigaltstack(&stack, NULL) != 0) stack.ss_flags = 0, CHECK(sigaltstack(&stack, NULL) == 0);
    instantiate();
    trap_in_every_way();
    stack_t now;
    CHECK(sigaltstack(NULL, &now) == 0 && now.ss_sp == bytes && now.ss_flags == stack.ss_flags);
}

static void in_new_process(void (*test)(void)) {
    int status;
    if (fork() == 0) test(), _exit(0);
    CHECK(wait(&status) > 0 && status == 0);
}

int main(void) {
    in_new_process(handler_has_room);
    in_new_process(own_stack_stays);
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
