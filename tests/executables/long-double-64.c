#include <complex.h>
#include <stdarg.h>
#include <stdint.h>

struct __attribute__((aligned(64))) wide { long words[8]; };

long double complex ir_pairs(int unused, long double x, long double y);
long double ir_calls_c(long double x);
int ir_aligns(int depth), ir_is_aligned(long double before, struct wide wide);
void *ir_gives_back(void *to);

long double complex c_pairs(long double x) { return CMPLXL(x, 1); }

int c_is_aligned(long double before, ...) {
    va_list list;
    va_start(list, before);
    return va_arg(list, struct wide).words[7] == 5;
}

int main(void) {
    if (ir_pairs(0, 1 + 0x1p-63L, 2) != CMPLXL(1 + 0x1p-63L, 2)) return 1;
    if (ir_calls_c(1 + 0x1p-63L) != 0x1p-63L) return 2;
    for (int depth = 0; depth < 64; depth += 16)
        if (!ir_aligns(depth)) return 3;
    if (!ir_is_aligned(0, (struct wide){{[7] = 5}})) return 4;
    return ir_gives_back(&main) != &main;
}
