/* The start of an executable that is one WASI command. */

#include "farrier_wasm.h"

extern const farrier_wasm_module farrier_module;

int main(int count, char **arguments, char **environment) {
    (void)count;
    return farrier_wasi_run(&farrier_module, arguments, environment);
}
