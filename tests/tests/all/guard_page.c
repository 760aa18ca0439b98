/* Calls each case with ever more room above a guard page in this stack, and looks for writes below it. */
#include <alloca.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, BELOW = 4 * PAGE, ABOVE = 8 * PAGE };

extern int (*const cases[])(int);
static sigjmp_buf escape;

static void on_fault(int signal) { siglongjmp(escape, signal); }

/* Every function writes its argument to the bottom of its frame. */
__attribute__((noinline)) static void call_at(char *place, int (*function)(int)) {
    char *volatile padding = alloca((char *)__builtin_frame_address(0) - place);
    function(-1);
    (void)padding;
}

__attribute__((noinline)) static char *mapped_stack(void) {
    char area[BELOW + ABOVE + 2 * PAGE], *volatile start = area;
    memset(start, 0, sizeof area);
    return (char *)(((uintptr_t)start + BELOW + PAGE) & -(uintptr_t)PAGE);
}

int main(void) {
    static char handler_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK}, NULL);
    static char *guard;
    static int number, room, faults;
    guard = mapped_stack();
    if (mprotect(guard, PAGE, PROT_NONE)) return 1;
    for (number = 0; cases[number]; number++) {
        for (room = 256, faults = 0; room < 5 * PAGE; room += 144) {
            if (sigsetjmp(escape, 1)) faults++;
            else call_at(guard + PAGE + room, cases[number]);
            if (!memchr(guard - BELOW, 0xff, BELOW)) continue;
            printf("case %d jumped the guard with %d bytes left\n", number, room);
            memset(guard - BELOW, 0, BELOW);
            break;
        }
        if (!faults) printf("case %d never met the guard\n", number);
    }
    printf("%d cases\n", number);
}
