/* Runs a WASI command, for `farrier run` and for executables alike. */

#include <stdio.h>

#include "instance.h"

enum { EXIT_FAILED = 1, EXIT_TRAPPED = 134 };

struct command {
    const farrier_wasm_module *module;
    farrier_wasi wasi;
};

static void report(farrier_wasi *wasi, int exit_status, const char *cause) {
    const char *name = wasi->arguments[0] ? wasi->arguments[0] : "program";
    fprintf(stderr, "%s: %s: %s\n", name, exit_status == EXIT_TRAPPED ? "trap" : "error", cause);
    wasi->exit_status = exit_status;
}

static void *run_command(void *argument) {
    struct command *command = argument;
    farrier_wasm_provider provider = farrier_wasi_provider(&command->wasi);
    farrier_wasm_instance *instance;
    farrier_wasm_status status = farrier_wasm_instantiate(command->module, &provider, 1, &instance);
    if (status == FARRIER_WASM_OK)
        status = farrier_wasm_call(instance, farrier_wasm_find(instance, "_start", ":"), NULL);
    if (status == FARRIER_WASM_NO_SUCH_EXPORT)
        report(&command->wasi, EXIT_FAILED, "the module exports no function _start");
    else if (status > FARRIER_WASM_EXIT)
        report(&command->wasi, EXIT_FAILED, farrier_wasm_message(status));
    else if (status != FARRIER_WASM_OK && status != FARRIER_WASM_EXIT)
        report(&command->wasi, EXIT_TRAPPED, farrier_wasm_message(status));
    farrier_wasm_free(instance);
    return NULL;
}

int farrier_wasi_run(const farrier_wasm_module *module, char *const *arguments,
                     char *const *environment) {
    struct command command = {module, {.arguments = arguments, .environment = environment}};
    if (!call_on_new_stack(run_command, &command))
        report(&command.wasi, EXIT_FAILED, "cannot start the program's thread");
    return command.wasi.exit_status & 0xff;
}
