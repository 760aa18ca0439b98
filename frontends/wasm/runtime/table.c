/* The operations on tables that compiled code does not do itself. */

#include <stdlib.h>
#include <string.h>

#include "instance.h"

/* No table grows past this, whatever its maximum. */
enum { MAX_TABLE_LENGTH = 10000000 };

/* The entries from `start` on. It traps unless there are `count`. */
static void **table_range(void *context, uint32_t row, uint32_t start, uint32_t count) {
    const struct table *table = table_of(header_of(context)->instance, row);
    if (!is_within(start, count, table->length))
        farrier_wasm_trap(FARRIER_WASM_TABLE_OUT_OF_BOUNDS);
    return table->entries + start;
}

void farrier_wasm_table_fill(void *context, uint32_t row, uint32_t to, void *value, uint32_t count) {
    void **entries = table_range(context, row, to, count);
    for (uint32_t i = 0; i < count; i++) entries[i] = value;
}

int32_t farrier_wasm_table_grow(void *context, uint32_t row, void *value, uint32_t count) {
    struct table *table = table_of(header_of(context)->instance, row);
    const struct limits *limits = &table->info->limits;
    uint32_t old = table->length;
    if (count == 0) return old;
    if (!is_within(old, count, MAX_TABLE_LENGTH) ||
        (limits->has_maximum && !is_within(old, count, limits->maximum)))
        return -1;
    ensure_stack();
    void **entries = realloc(table->entries, (old + count) * sizeof *entries);
    if (!entries) return -1;
    table->entries = entries;
    for (uint32_t i = 0; i < count; i++) entries[old + i] = value;
    table->length += count;
    return old;
}

void farrier_wasm_table_copy(void *context, uint32_t to_row, uint32_t from_row, uint32_t to,
                             uint32_t from, uint32_t count) {
    void **source = table_range(context, from_row, from, count);
    memmove(table_range(context, to_row, to, count), source, count * sizeof *source);
}

void farrier_wasm_table_init(void *context, uint32_t segment, uint32_t row, uint32_t to,
                             uint32_t from, uint32_t count) {
    const farrier_wasm_instance *instance = header_of(context)->instance;
    struct span contents = instance->module->elements.rows[segment].contents;
    if (!is_within(from, count, instance->is_dropped[segment] ? 0 : contents.length))
        farrier_wasm_trap(FARRIER_WASM_TABLE_OUT_OF_BOUNDS);
    const struct constant *items = instance->module->items.rows + contents.start + from;
    void **entries = table_range(context, row, to, count);
    for (uint32_t i = 0; i < count; i++) evaluate(instance, items[i], &entries[i], sizeof *entries);
}

void farrier_wasm_element_drop(void *context, uint32_t segment) {
    header_of(context)->instance->is_dropped[segment] = true;
}
