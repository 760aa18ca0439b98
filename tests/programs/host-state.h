/* What `signals.c` and `floats.c` share: an instance of `host-state.wat`, and its traps. */

#include <stdio.h>
#include <stdlib.h>

#include "farrier_wasm.h"

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

extern const farrier_wasm_module farrier_module;
static farrier_wasm_instance *instance;

static void visit(farrier_wasm_instance *caller, farrier_wasm_value *values, void *data);

static void instantiate(void) {
    static const farrier_wasm_host_function functions[] = {{"visit", ":", visit}, {0}};
    farrier_wasm_provider host = {.module = "host", .functions = functions};
    CHECK(farrier_wasm_instantiate(&farrier_module, &host, 1, &instance) == FARRIER_WASM_OK);
}

static farrier_wasm_status call(const char *name, farrier_wasm_value *values) {
    return farrier_wasm_call(instance, farrier_wasm_find(instance, name, NULL), values);
}

static void trap_in_every_way(void) {
    CHECK(call("unreachable", NULL) == FARRIER_WASM_UNREACHABLE);
    CHECK(call("outside", NULL) == FARRIER_WASM_MEMORY_OUT_OF_BOUNDS);
    CHECK(call("divide", NULL) == FARRIER_WASM_DIVIDE_BY_ZERO);
    CHECK(call("recurse", NULL) == FARRIER_WASM_STACK_OVERFLOW);
}
