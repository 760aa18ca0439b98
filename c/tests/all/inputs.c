/* Reads each kind of input, and runs it or writes an object. half.ll, half.bc and apple.bc are in
 * this folder. */
#include <elf.h>
#include <farrier_wasm.h>
#include <pthread.h>

#include "check.h"

static farrier_compiler *compiler;
static farrier_jit *jit;

static farrier_module *from_text(farrier_compiler *compiler, farrier_input input,
                                 const char *text) {
    farrier_module *module;
    OK(farrier_module_read(compiler, input, text, strlen(text), &module));
    return module;
}

/* The bytes are gone before the module is compiled. */
static farrier_module *from_file(farrier_compiler *compiler, farrier_input input,
                                 const char *path) {
    farrier_module *module;
    char *bytes = malloc(1 << 16);
    FILE *file = fopen(path, "rb");
    OK(farrier_module_read(compiler, input, bytes, fread(bytes, 1, 1 << 16, file), &module));
    fclose(file), free(bytes);
    return module;
}

static farrier_unit *load(farrier_module *module) {
    farrier_unit *unit;
    OK(farrier_jit_add(jit, module, &unit));
    farrier_free(module);
    return unit;
}

static bool says(farrier_module *module, farrier_output output, const char *words) {
    farrier_buffer *buffer;
    OK(farrier_emit(module, output, &buffer));
    bool found = false;
    for (size_t at = 0; at < farrier_buffer_size(buffer); at++)
        found |= !strncmp(farrier_buffer_data(buffer) + at, words, strlen(words));
    farrier_free(buffer);
    return found;
}

static int events;

/* It calls the library from a constructor and a destructor. */
static void note(void) {
    events += farrier_object_count() > 0;
}

static void ir(void) {
    OK(farrier_jit_bind(jit, "note", note));
    farrier_unit *unit =
        load(from_text(compiler, FARRIER_INPUT_IR,
                       "function @note()\n"
                       "local used section \".init_array\" data @first align 8 = [@note]\n"
                       "local used section \".fini_array\" data @last align 8 = [@note]\n"));
    REQUIRE(events == 1);
    farrier_free(unit);
    REQUIRE(events == 2);
}

static void llvm(const char *path) {
    farrier_module *module = from_file(compiler, FARRIER_INPUT_LLVM, path);
    REQUIRE(says(module, FARRIER_OUTPUT_IR, "sdiv"));
    farrier_unit *first = load(module);
    farrier_unit *second = load(from_text(compiler, FARRIER_INPUT_IR,
                                          "function @half(i32) -> i32\n"
                                          "function @quarter(%x: i32) -> i32 {\n%y = call "
                                          "@half(%x)\n%z = call @half(%y)\nret %z\n}"));
    farrier_free(first);
    REQUIRE(((int (*)(int))farrier_unit_address(second, "quarter"))(-100) == -25);
    farrier_free(second);
}

static void wrapped_bitcode(void) {
    farrier_compiler *own;
    OK(farrier_compiler_new(&(farrier_options){.target = "aarch64-apple-darwin"}, &own));
    farrier_module *module = from_file(own, FARRIER_INPUT_LLVM, "apple.bc");
    REQUIRE(says(module, FARRIER_OUTPUT_OBJECT, "_half"));
    farrier_free(module), farrier_free(own);
}

static void folded_try(void) {
    const char *text = "(module (tag) (func (export \"f\") (try (do (throw 0)) (catch_all))))";
    farrier_free(load(from_text(compiler, FARRIER_INPUT_WASM, text)));
}

/* On several threads, with one compiler and one JIT. */
static void *webassembly(void *unused) {
    farrier_unit *unit = load(from_text(
        compiler, FARRIER_INPUT_WASM,
        "(module (memory 1) (func (export \"grow\") (param i32) (result i32)"
        "  (drop (memory.grow (local.get 0))) (i32.div_u (memory.size) (local.get 0))))"));
    farrier_wasm_instance *instance;
    REQUIRE(
        !farrier_wasm_instantiate(farrier_unit_address(unit, "farrier_module"), NONE, &instance));
    long grow = farrier_wasm_find(instance, "grow", "i:i");
    farrier_wasm_value value = {.i32 = 1};
    REQUIRE(farrier_wasm_call(instance, grow, &value) == FARRIER_WASM_OK && value.i32 == 2);
    value.i32 = 0;
    REQUIRE(farrier_wasm_call(instance, grow, &value) == FARRIER_WASM_DIVIDE_BY_ZERO);
    farrier_wasm_free(instance);
    return unit;
}

/* The module that throws has no landing pad. */
static void exception_between_modules(void) {
    const char *texts[] = {
        "(module (tag) (func (export \"f\") (throw 0)))",
        "(module (import \"m\" \"f\" (func))"
        "  (func (export \"f\") (block (try_table (catch_all 0) (call 0)))))",
    };
    farrier_unit *units[2];
    farrier_wasm_instance *instances[2] = {0};
    for (int i = 0; i < 2; i++) {
        units[i] = load(from_text(compiler, FARRIER_INPUT_WASM, texts[i]));
        farrier_wasm_provider first = {.module = "m", .instance = instances[0]};
        const void *module = farrier_unit_address(units[i], "farrier_module");
        REQUIRE(!farrier_wasm_instantiate(module, &first, i, &instances[i]));
    }
    REQUIRE(farrier_wasm_call(instances[1], 0, NULL) == FARRIER_WASM_OK);
    for (int i = 2; i--;) farrier_wasm_free(instances[i]), farrier_free(units[i]);
}

static void greeter(void) {
    char path[4096];
    snprintf(path, sizeof path, "%s/../driver/examples/embed/greeter.wat", getenv("C"));
    farrier_module *module = from_file(compiler, FARRIER_INPUT_WASM, path);
    farrier_buffer *object;
    OK(farrier_emit(module, FARRIER_OUTPUT_OBJECT, &object));
    FILE *file = fopen("greeter.o", "wb");
    fwrite(farrier_buffer_data(object), 1, farrier_buffer_size(object), file);
    fclose(file), farrier_free(object), farrier_free(module);
}

static farrier_module *with(farrier_options options, farrier_input input, const char *text) {
    farrier_compiler *own;
    OK(farrier_compiler_new(&options, &own));
    farrier_module *module = from_text(own, input, text);
    farrier_free(own);
    return module;
}

static void options(void) {
    const char *text = "data @d = [1:i8]\nfunction @f() -> i32 {\n%x = iadd.i32 20, 22\nret %x\n}";
    farrier_module *m[] = {
        with((farrier_options){.pipeline = "O0", .function_sections = true}, FARRIER_INPUT_IR,
             text),
        with((farrier_options){.pipeline = "Pipeline(version: 2, function: [Simplify])",
                               .data_sections = true},
             FARRIER_INPUT_IR, text),
        with((farrier_options){.target = "armv7"}, FARRIER_INPUT_LLVM, "@g = global i8 1"),
        with((farrier_options){.descriptor = "mine", .bounds_checks = true}, FARRIER_INPUT_WASM,
             "(module (memory 1) (func (export \"f\") (param i32) (result i32) (i32.load "
             "(local.get 0))))"),
    };
    REQUIRE(says(m[0], FARRIER_OUTPUT_OPTIMISED_IR, "iadd") &&
            says(m[1], FARRIER_OUTPUT_OPTIMISED_IR, "ret 42"));
    REQUIRE(says(m[0], FARRIER_OUTPUT_OBJECT, ".text.f") &&
            !says(m[0], FARRIER_OUTPUT_OBJECT, ".data.d"));
    REQUIRE(!says(m[1], FARRIER_OUTPUT_OBJECT, ".text.f") &&
            says(m[1], FARRIER_OUTPUT_OBJECT, ".data.d"));
    REQUIRE(farrier_find(m[3], "mine") && says(m[3], FARRIER_OUTPUT_IR, "trap_if"));
    farrier_buffer *object;
    Elf32_Ehdr header;
    OK(farrier_emit(m[2], FARRIER_OUTPUT_OBJECT, &object));
    memcpy(&header, farrier_buffer_data(object), sizeof header);
    REQUIRE(header.e_machine == EM_ARM && farrier_pointer_type(m[2]) == FARRIER_TYPE_I32);
    farrier_free(object);
    for (int i = 0; i < 4; i++) farrier_free(m[i]);
}

int main(void) {
    REQUIRE(!strcmp(farrier_version(), FARRIER_VERSION));
    OK(farrier_compiler_new(&(farrier_options){.features = "native", .threads = 2}, &compiler));
    OK(farrier_jit_new(&(farrier_jit_options){.constructors = true}, &jit));
    ir(), llvm("half.ll"), llvm("half.bc"), greeter(), options(), exception_between_modules();
    wrapped_bitcode(), folded_try();
    pthread_t threads[3];
    void *units[3];
    for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, webassembly, NULL);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], &units[i]);
    for (int i = 0; i < 3; i++) farrier_free(units[i]);
    farrier_free(jit), farrier_free(compiler);
    REQUIRE(farrier_object_count() == 0);
}
