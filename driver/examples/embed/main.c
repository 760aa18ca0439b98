/* A C program that embeds a compiled WebAssembly module. From the top of the repository:
 *
 *   farrier compile driver/examples/embed/greeter.wat -o greeter.o
 *   cc -O2 -pthread -I frontends/wasm/runtime frontends/wasm/runtime/runtime.c \
 *       driver/examples/embed/main.c greeter.o -o greeter
 */

#include <inttypes.h>
#include <stdio.h>

#include "farrier_wasm.h"

extern const farrier_wasm_module farrier_module;

static void say(farrier_wasm_instance *caller, farrier_wasm_value *values, void *stream) {
    size_t length;
    const uint8_t *memory = farrier_wasm_memory(caller, &length);
    uint64_t address = (uint32_t)values[0].i32, count = (uint32_t)values[1].i32;
    if (address + count > length) farrier_wasm_trap(FARRIER_WASM_MEMORY_OUT_OF_BOUNDS);
    fprintf(stream, "%.*s\n", (int)count, memory + address);
}

static void divide(farrier_wasm_instance *instance, int64_t dividend, int64_t divisor) {
    farrier_wasm_value values[] = {{.i64 = dividend}, {.i64 = divisor}};
    long function = farrier_wasm_find(instance, "divide", "II:II");
    farrier_wasm_status status = farrier_wasm_call(instance, function, values);
    if (status != FARRIER_WASM_OK) printf("trap: %s\n", farrier_wasm_message(status));
    else printf("%" PRId64 " remainder %" PRId64 "\n", values[0].i64, values[1].i64);
}

int main(void) {
    static const farrier_wasm_host_function functions[] = {{"say", "ii:", say}, {0}};
    farrier_wasm_provider host = {.module = "host", .functions = functions, .data = stdout};
    farrier_wasm_instance *instance;
    farrier_wasm_status status = farrier_wasm_instantiate(&farrier_module, &host, 1, &instance);
    if (status != FARRIER_WASM_OK) {
        fprintf(stderr, "%s\n", farrier_wasm_message(status));
        return 1;
    }

    farrier_wasm_call(instance, farrier_wasm_find(instance, "greet", ":"), NULL);

    farrier_wasm_value values[] = {{.f64 = 10}, {.i32 = 4}};
    farrier_wasm_call(instance, farrier_wasm_find(instance, "average", "Fi:F"), values);
    printf("average %g\n", values[0].f64);

    divide(instance, 1, 0);
    divide(instance, 10000000000, 7);
    farrier_wasm_free(instance);
    return 0;
}
