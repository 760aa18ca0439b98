/* The start of an executable that is one WASI command. */

#include <string.h>

#include "farrier_wasm.h"

/* The command's environment: strings, each with a comma after it. One without `=` names a variable
 * of this process. */
#ifndef FARRIER_ENVIRONMENT
#define FARRIER_ENVIRONMENT
#endif

extern const farrier_wasm_module farrier_module;

/* The entry `name=value`, or null. */
static char *find_variable(const char *name, char **entries) {
    size_t length = strlen(name);
    while (*entries && (strncmp(*entries, name, length) != 0 || (*entries)[length] != '=')) entries++;
    return *entries;
}

int main(int count, char **arguments, char **own_environment) {
    (void)count;
    static char *environment[] = {FARRIER_ENVIRONMENT NULL};
    char **end = environment;
    for (char **given = environment; *given; given++) {
        char *entry = strchr(*given, '=') ? *given : find_variable(*given, own_environment);
        if (entry) *end++ = entry;
    }
    *end = NULL;
    return farrier_wasi_run(&farrier_module, arguments, environment);
}
