/* Calls a function that never ends its recursion, on the main thread's own stack. */

#include <stdio.h>

#include "farrier_wasm.h"

extern const farrier_wasm_module farrier_module;

int main(void) {
    farrier_wasm_instance *instance;
    farrier_wasm_value result;
    if (farrier_wasm_instantiate(&farrier_module, NULL, 0, &instance) != FARRIER_WASM_OK) return 1;
    puts(farrier_wasm_message(
        farrier_wasm_call(instance, farrier_wasm_find(instance, "f", ":I"), &result)));
    return 0;
}
