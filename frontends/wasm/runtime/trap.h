/* Catches the traps of compiled code. Nothing here is particular to WebAssembly. */
#ifndef FARRIER_TRAP_H
#define FARRIER_TRAP_H

#include <stdint.h>

/* What farrier puts with the code of a module. After the offsets comes a code, a byte, for each. */
struct trap_table {
    /* From this table to the code. */
    int32_t text;
    uint32_t text_bytes, count;
    /* Sorted, and from the start of the code. */
    uint32_t offsets[];
};

struct trap_registration {
    const struct trap_table *table;
    struct trap_registration *next, **previous;
};

static void register_traps(struct trap_registration *registration, const struct trap_table *table);
static void unregister_traps(struct trap_registration *registration);

/* Calls `body`. The result is 0 if it returns, and otherwise why it trapped. */
static int catch_traps(void (*body)(void *), void *argument);

/* Overflows the stack now if the C library might soon: no trap may leave it with a lock held. */
static void ensure_stack(void);

/* Calls `body` on a thread whose stack has a known size and a guard. False if there is none. */
static _Bool call_on_new_stack(void *(*body)(void *), void *argument);

#endif
