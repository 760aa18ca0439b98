/* A fault in a host function is no trap: it reaches the handler that the program had installed. */

#include <signal.h>
#include <unistd.h>

#include "farrier_wasm.h"

extern const farrier_wasm_module farrier_module;

static void handle(int number) {
    static const char TEXT[] = "the program's handler\n";
    _exit(write(STDOUT_FILENO, TEXT, sizeof TEXT - 1) < 0 || number != SIGSEGV);
}

static void fault(farrier_wasm_instance *caller, farrier_wasm_value *values, void *null) {
    (void)caller;
    *(volatile int *)null = values->i32;
}

int main(void) {
    signal(SIGSEGV, handle);
    static const farrier_wasm_host_function functions[] = {{"say", "ii:", fault}, {0}};
    farrier_wasm_provider host = {.module = "host", .functions = functions};
    farrier_wasm_instance *instance;
    if (farrier_wasm_instantiate(&farrier_module, &host, 1, &instance) == FARRIER_WASM_OK)
        farrier_wasm_call(instance, farrier_wasm_find(instance, "greet", ":"), NULL);
    return 1;
}
