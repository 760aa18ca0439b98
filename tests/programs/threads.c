/* Several threads hammer the counters and the lock of `threads.wat`. It prints the counters. */

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "farrier_wasm.h"

enum { THREADS = 4, ROUNDS = 50001 };

extern const farrier_wasm_module farrier_module;
static farrier_wasm_instance *instance;
static pthread_barrier_t start;

static void check(farrier_wasm_status status) {
    if (status == FARRIER_WASM_OK) return;
    fprintf(stderr, "%s\n", farrier_wasm_message(status));
    exit(1);
}

static void *hammer(void *number) {
    farrier_wasm_value values[] = {{.i32 = ROUNDS}, {.i32 = 1 << (intptr_t)number}};
    pthread_barrier_wait(&start);
    check(farrier_wasm_call(instance, farrier_wasm_find(instance, "hammer", "ii:"), values));
    return NULL;
}

int main(void) {
    check(farrier_wasm_instantiate(&farrier_module, NULL, 0, &instance));
    pthread_t threads[THREADS];
    pthread_barrier_init(&start, NULL, THREADS);
    for (intptr_t i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, hammer, (void *)i);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);

    struct {
        uint8_t up, down;
        uint16_t half;
        uint32_t word;
        uint64_t carried, exchanged;
        uint32_t bits, locked, low, high;
    } counters;
    size_t length;
    memcpy(&counters, farrier_wasm_memory(instance, &length), sizeof counters);
    printf("%u %u %u %" PRIu32 " %" PRIu64 " %" PRIu64 " %" PRIu32 " %" PRIu32 "\n", counters.up,
           counters.down, counters.half, counters.word, counters.carried, counters.exchanged,
           counters.bits, counters.locked);
    printf("%" PRIu32 " %" PRIu32 "\n", counters.low, -counters.high);
    return 0;
}
