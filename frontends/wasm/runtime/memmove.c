/* A `memmove` for executables on x86-32, since `memory.copy` calls it. The one in a static glibc
 * starts a string instruction, which takes longer than most whole copies, and far longer backwards. */

#if defined __i386__ && defined __SSE2__
#include <emmintrin.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The first and the last bytes, which may overlap. */
#define COPY_ENDS(type)                                                                            \
    do {                                                                                           \
        type first, last;                                                                          \
        memcpy(&first, in, sizeof first), memcpy(&last, in + count - sizeof last, sizeof last);    \
        memcpy(out, &first, sizeof first), memcpy(out + count - sizeof last, &last, sizeof last);  \
    } while (0)

__attribute__((weak, visibility("hidden"))) void *memmove(void *to, const void *from, size_t count) {
    char *out = to;
    const char *in = from;
    enum { STEP = sizeof(__m128i) };
    bool goes_up = (uintptr_t)out - (uintptr_t)in >= count;
    if (count > 2 * STEP) {
        /* The end that the loop reaches last is read before anything is written. */
        size_t end = goes_up ? count - STEP : 0, at = count - STEP - end;
        __m128i kept = _mm_loadu_si128((const void *)(in + end));
        for (size_t left = (count - 1) / STEP; left > 0; left--, at += goes_up ? STEP : -STEP) {
            _mm_storeu_si128((void *)(out + at), _mm_loadu_si128((const void *)(in + at)));
            __asm__("" : "+r"(at)); /* Or the compiler may see a `memmove` in the loop. */
        }
        _mm_storeu_si128((void *)(out + end), kept);
    } else if (count >= STEP) COPY_ENDS(__m128i);
    else if (count >= 8) COPY_ENDS(uint64_t);
    else if (count >= 4) COPY_ENDS(uint32_t);
    else if (count >= 2) COPY_ENDS(uint16_t);
    else if (count == 1) *out = *in;
    return to;
}
#endif
