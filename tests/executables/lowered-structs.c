#include <stdarg.h>
#include <string.h>

struct small { int words[18]; };
struct large { int words[30000]; };

struct small ir_make(int first, struct large large, int last), ir_hands_on(int first, struct large large, int last);
int ir_calls_c(void), ir_lists(int count, ...);

struct large large;

struct small c_make(int first, struct large copy, int last) {
    return (struct small){{first, memcmp(&copy, &large, sizeof large) == 0, [17] = last}};
}

/* Reads the list with this compiler's own `va_arg`. */
int c_adds(int count, va_list *list) {
    int sum = 0;
    while (count--) sum += va_arg(*list, int), sum += va_arg(*list, double);
    return sum;
}

static int is_right(struct small made) { return made.words[0] == 3 && made.words[1] && made.words[17] == 4; }

int main(void) {
    for (int at = 0; at < 30000; at++) large.words[at] = at * 7919;
    if (!is_right(ir_make(3, large, 4))) return 1;
    if (!is_right(ir_hands_on(4, large, 3))) return 2;
    if (!ir_calls_c()) return 3;
    return ir_lists(10, 1, 1., 2, 2., 3, 3., 4, 4., 5, 5., 6, 6., 7, 7., 8, 8., 9, 9., 10, 10.) == 110 ? 0 : 4;
}
