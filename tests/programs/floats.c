/* A module computes in the standard floating-point state, and the host keeps its own. */

#define _GNU_SOURCE 1
#include <fenv.h>

#include "host-state.h"

static int mode, next_mode;

/* Flushes denormals to zero, where the CPU can. */
static void flush_denormals(void) {
#if defined __x86_64__ || defined __i386__
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#elif defined __aarch64__
    __asm__ volatile("mrs x9, fpcr; orr x9, x9, 1 << 24; msr fpcr, x9" : : : "x9");
#elif defined __arm__
    __asm__ volatile("vmrs r3, fpscr; orr r3, r3, #1 << 24; vmsr fpscr, r3" : : : "r3");
#endif
}

/* On x86, `fegetround` asks only the x87. */
static void check_mode(void) {
    volatile float one = 1, little = 0x1p-30f;
    CHECK(fegetround() == mode);
    CHECK((one + little > one) == (mode == FE_UPWARD));
    CHECK((one - little < one) == (mode == FE_DOWNWARD));
}

static void visit(farrier_wasm_instance *caller, farrier_wasm_value *values, void *data) {
    (void)caller, (void)values, (void)data;
    check_mode();
    fesetround(mode = next_mode);
}

static void compute(int next) {
    farrier_wasm_value values[5] = {{.f64 = 1}, {.f32 = 0x1p-126f}, {.i64 = (1LL << 53) + 1}};
    next_mode = next;
    CHECK(call("compute", values) == FARRIER_WASM_OK);
    CHECK(values[0].i64 == 0x3fd5555555555555 && values[1].i32 == 0x00400000);
    CHECK((uint64_t)values[2].i64 == 0xbfb999999999999a && values[3].i64 == 0x4340000000000000);
    CHECK(values[4].i32 == 1);
    check_mode();
    trap_in_every_way();
    check_mode();
}

int main(void) {
    mode = FE_TONEAREST;
    instantiate();
    compute(FE_UPWARD);
    flush_denormals();
    compute(FE_UPWARD);
    compute(FE_DOWNWARD);
#if defined __GLIBC__ && !defined __riscv
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_INVALID);
    int enabled = fegetexcept();
    compute(FE_TONEAREST);
    CHECK(fegetexcept() == enabled);
#endif
    puts("ok");
}
