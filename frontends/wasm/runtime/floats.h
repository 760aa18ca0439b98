/* The CPU's floating-point control state. Compiled code needs the standard one, which rounds to
 * nearest, keeps denormals and raises no signal. The host may have chosen another. */
#ifndef FARRIER_FLOATS_H
#define FARRIER_FLOATS_H

#include <stdbool.h>
#include <stdint.h>

/* A state also holds the exception flags if they share a register with the control bits. */
typedef uint64_t float_state;

#if defined __x86_64__ || defined __i386__

/* The x87's control word above MXCSR. */
#define STANDARD_FLOATS UINT64_C(0x037f00001f80)
#define FLOAT_CONTROL_BITS UINT64_C(0x0f7f0000ffc0)

static inline float_state get_float_state(void) {
    uint32_t sse;
    uint16_t x87;
    __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(sse), "=m"(x87));
    return (uint64_t)x87 << 32 | sse;
}

static inline void set_float_state(float_state state) {
    enum { X87_MASKS = 0x3f };
    uint32_t sse = state;
    uint16_t x87 = state >> 32;
    /* The x87 would signal an exception that was flagged while it was masked. */
    if (~x87 & X87_MASKS) __asm__ volatile("fnclex");
    __asm__ volatile("ldmxcsr %0; fldcw %1" : : "m"(sse), "m"(x87) : "memory");
}

#else

#define STANDARD_FLOATS 0
#if defined __aarch64__
#define FLOAT_CONTROL_BITS UINT64_MAX
#define READ_FLOAT_STATE "mrs %0, fpcr"
#define WRITE_FLOAT_STATE "msr fpcr, %0"
#elif defined __arm__
#define FLOAT_CONTROL_BITS 0x07f79f00
#define READ_FLOAT_STATE "vmrs %0, fpscr"
#define WRITE_FLOAT_STATE "vmsr fpscr, %0"
#elif defined __riscv
#define FLOAT_CONTROL_BITS 0xe0
#define READ_FLOAT_STATE "frcsr %0"
#define WRITE_FLOAT_STATE "fscsr %0"
#endif

static inline float_state get_float_state(void) {
    uintptr_t state;
    __asm__ volatile(READ_FLOAT_STATE : "=r"(state));
    return state;
}

static inline void set_float_state(float_state state) {
    __asm__ volatile(WRITE_FLOAT_STATE : : "r"((uintptr_t)state) : "memory");
}

#endif

static inline bool is_standard(float_state state) {
    return (state & FLOAT_CONTROL_BITS) == STANDARD_FLOATS;
}

#endif
