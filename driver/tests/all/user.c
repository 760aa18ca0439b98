/* Calls library.fir and caller.fir, and prints what it finds. */

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <unwind.h>

int probe(int which), dynamic_frame(uintptr_t bytes), fast_calls(void);
extern int (*const callbacks[2])(int);
extern int counter;
extern _Thread_local int own_zeroed;

int c_data = 20;
_Thread_local int c_own = 30;

int c_function(int x) { return x + 1; }
int replaceable(void) { return 2; }

static uintptr_t return_to_main;

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *found) {
    if ((_Unwind_GetIP(frame) | 1) == (return_to_main | 1)) *(int *)found = 1;
    return *(int *)found ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* Whether the unwinder gets through the frames between here and main. */
int c_unwind(void) {
    int found = 0;
    _Unwind_Backtrace(visit, &found);
    return found;
}

__attribute__((noinline)) static void unwind(void) {
    return_to_main = (uintptr_t)__builtin_return_address(0);
    printf("%d\n", dynamic_frame(100));
    printf("%d\n", fast_calls());
}

static void *probe_all(void *unused) {
    for (int which = 0; which < 10; which++) printf("%d ", probe(which));
    printf("%d %d\n", counter, own_zeroed);
    return unused;
}

int main(void) {
    pthread_t thread;
    probe_all(NULL);
    pthread_create(&thread, NULL, probe_all, NULL);
    pthread_join(thread, NULL);
    printf("%d\n", callbacks[0](callbacks[1](4)));
    unwind();
    return 0;
}
