/* Makes an instance from a module's descriptor, calls into it, and frees it. */

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "instance.h"

/* Unlike calloc, it gives null only when it fails. */
static void *allocate_zeros(size_t count, size_t bytes) {
    return calloc(count ? count : 1, bytes);
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(a, b);
}

/* The process's one copy of a signature, which is never freed. */
static const char *intern_signature(const char *text, size_t length) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *tree;
    char *copy = strndup(text, length);
    if (!copy) return NULL;
    pthread_mutex_lock(&lock);
    char **node = tsearch(copy, &tree, compare_texts);
    char *interned = node ? *node : NULL;
    pthread_mutex_unlock(&lock);
    if (interned != copy) free(copy);
    return interned;
}

static void evaluate(const farrier_wasm_instance *instance, struct constant constant, void *result,
                     size_t bytes) {
    const void *place = field(instance, constant.kind == CONSTANT_BITS ? 0 : constant.operand);
    if (constant.kind == CONSTANT_FUNCTION) memcpy(result, &place, bytes);
    else if (constant.kind == CONSTANT_GLOBAL) memcpy(result, place, bytes);
    else memcpy(result, instance->module->bytes + constant.operand, bytes);
}

static bool defines_memory(const farrier_wasm_module *module) {
    return module->memories.count > 0 && !module->memories.rows->is_imported;
}

/* The fields start as zeros. */
static bool allocate_fields(farrier_wasm_instance *instance) {
    const farrier_wasm_module *module = instance->module;
    if (defines_memory(module)) {
        if (!create_memory(&instance->own_memory, module)) return false;
        instance->memory = &instance->own_memory;
        instance->context = instance->memory->base;
    } else {
        uint8_t *fields = aligned_alloc(sizeof(farrier_wasm_value), module->field_bytes);
        if (!fields) return false;
        instance->context = (uint8_t *)memset(fields, 0, module->field_bytes) + module->field_bytes;
    }
    header_of(instance->context)->instance = instance;
    return true;
}

static bool create_functions(farrier_wasm_instance *instance) {
    const farrier_wasm_module *module = instance->module;
    FOR_EACH(info, module->signatures) {
        const char *interned = intern_signature(module->bytes + info->text.start, info->text.length);
        if (!interned) return false;
        *(const char **)field(instance, info->place) = interned;
    }
    FOR_EACH(info, module->functions) {
        *(struct function *)field(instance, info->place) =
            (struct function){info->code, instance->context, signature_of(instance, info->signature)};
    }
    return true;
}

static bool create_tables(farrier_wasm_instance *instance) {
    FOR_EACH(info, instance->module->tables) {
        if (!info->is_imported && !create_table(field(instance, info->place), info)) return false;
    }
    return true;
}

/* All that needs no import. */
static farrier_wasm_instance *create_instance(const farrier_wasm_module *module) {
    farrier_wasm_instance *instance = allocate_zeros(1, sizeof *instance);
    if (!instance) return NULL;
    instance->module = module;
    register_traps(&instance->traps, module->traps, true);
    instance->bindings = allocate_zeros(module->imports.count, sizeof(struct binding));
    instance->is_dropped = allocate_zeros(module->elements.count + module->data.count, sizeof(bool));
    if (instance->bindings && instance->is_dropped && allocate_fields(instance) &&
        create_functions(instance) && create_tables(instance))
        return instance;
    farrier_wasm_free(instance);
    return NULL;
}

/* Copies a segment if it is active, and drops it unless it is passive. */
static void apply_segment(farrier_wasm_instance *instance, const struct segment_info *segment,
                          bool is_data) {
    const farrier_wasm_module *module = instance->module;
    uint32_t number = segment - (is_data ? module->data.rows : module->elements.rows), to;
    if (segment->mode == SEGMENT_ACTIVE) {
        evaluate(instance, segment->offset, &to, sizeof to);
        uint32_t count = segment->contents.length;
        if (is_data) farrier_wasm_memory_init(instance->context, number, to, 0, count);
        else farrier_wasm_table_init(instance->context, number, segment->destination, to, 0, count);
    }
    instance->is_dropped[is_data ? module->elements.count + number : number] =
        segment->mode != SEGMENT_PASSIVE;
}

/* All that comes after linking. It may trap. */
static void start_instance(void *argument) {
    farrier_wasm_instance *instance = argument;
    const farrier_wasm_module *module = instance->module;
    if (instance->memory) header_of(instance->context)->memory_base = instance->memory->base;
    FOR_EACH(info, module->globals) {
        if (!info->is_imported)
            evaluate(instance, info->initial, field(instance, info->place), info->bytes);
    }
    FOR_EACH(segment, module->elements) apply_segment(instance, segment, false);
    FOR_EACH(segment, module->data) apply_segment(instance, segment, true);
    if (module->enter_start) module->enter_start(field(instance, module->start_place), NULL);
}

farrier_wasm_status farrier_wasm_instantiate(const farrier_wasm_module *module,
                                             const farrier_wasm_provider *providers, size_t count,
                                             farrier_wasm_instance **result) {
    *result = NULL;
    if (module->version != DESCRIPTOR_VERSION) return FARRIER_WASM_WRONG_VERSION;
    if (!check_cpu_for(module)) return FARRIER_WASM_UNSUPPORTED_CPU;
    farrier_wasm_instance *instance = create_instance(module);
    if (!instance) return FARRIER_WASM_OUT_OF_MEMORY;
    farrier_wasm_status status = link_imports(instance, providers, count);
    bool has_threads = module->memories.count > 0 && module->memories.rows->is_shared;
    if (status == FARRIER_WASM_OK && has_threads && !pin_tables(instance))
        status = FARRIER_WASM_OUT_OF_MEMORY;
    if (status != FARRIER_WASM_OK) {
        farrier_wasm_free(instance);
        return status;
    }
    *result = instance;
    return catch_traps(start_instance, instance);
}

void farrier_wasm_free(farrier_wasm_instance *instance) {
    if (!instance) return;
    if (instance->context) {
        FOR_EACH(info, instance->module->tables) {
            if (!info->is_imported) free_table(field(instance, info->place));
        }
        if (defines_memory(instance->module)) free_memory(&instance->own_memory);
        else free(instance->context - instance->module->field_bytes);
    }
    unregister_traps(&instance->traps);
    free(instance->bindings);
    free(instance->is_dropped);
    free(instance);
}

static const struct export_info *export_of(const farrier_wasm_instance *instance, long number,
                                           word kind) {
    if ((word)number >= instance->module->exports.count) return NULL;
    const struct export_info *export = &instance->module->exports.rows[number];
    return export->external.kind == kind ? export : NULL;
}

struct export_call {
    entry_trampoline *enter;
    const struct function *function;
    farrier_wasm_value *values;
};

static void enter(void *argument) {
    const struct export_call *call = argument;
    call->enter(call->function, call->values);
}

farrier_wasm_status farrier_wasm_call(farrier_wasm_instance *instance, long export_number,
                                      farrier_wasm_value *values) {
    const struct export_info *export = export_of(instance, export_number, EXTERNAL_FUNCTION);
    if (!export) return FARRIER_WASM_NO_SUCH_EXPORT;
    struct export_call call = {export->enter, field(instance, export->external.place), values};
    return catch_traps(enter, &call);
}

farrier_wasm_status farrier_wasm_get(farrier_wasm_instance *instance, long export_number,
                                     farrier_wasm_value *value) {
    const struct export_info *export = export_of(instance, export_number, EXTERNAL_GLOBAL);
    if (!export) return FARRIER_WASM_NO_SUCH_EXPORT;
    word row = export->external.row;
    memcpy(value, global_of(instance, row), instance->module->globals.rows[row].bytes);
    return FARRIER_WASM_OK;
}
