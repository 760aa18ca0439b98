#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern int (*cases[])(size_t);

void fill(char *buffer, size_t bytes) { memset(buffer, 0x5a, bytes); }

static void caught(int signal) { _exit(42); }

/* How a case ends. glibc reports a changed canary by `abort`, and musl by a fault. */
static int outcome(int (*run)(size_t), size_t bytes) {
    int status;
    if (fork() == 0) {
        signal(SIGABRT, caught), signal(SIGSEGV, caught), signal(SIGILL, caught), signal(SIGTRAP, caught);
        dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
        _exit(run(bytes));
    }
    wait(&status);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* Four bytes too many reach nothing but the canary. */
int main(void) {
    for (int at = 0; cases[at]; at++) {
        if (outcome(cases[at], 16) != 7) return 10 + at;
        if (outcome(cases[at], 20) != 42) return 20 + at;
    }
    return 0;
}
