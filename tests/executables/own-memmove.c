#include <stddef.h>

void *memmove(void *, const void *, size_t), *memset(void *, int, size_t);
void *(*volatile move)(void *, const void *, size_t) = memmove;
void *(*volatile fill)(void *, int, size_t) = memset;

int main(void) {
    static volatile unsigned char bytes[64];
    for (int to = 0; to < 12; to++)
        for (int from = 0; from < 12; from++)
            for (int count = 0; count < 40; count++) {
                for (int at = 0; at < 64; at++) bytes[at] = at;
                move((char *)bytes + to, (char *)bytes + from, count);
                for (int at = 0; at < 64; at++)
                    if (bytes[at] != (at >= to && at < to + count ? at - to + from : at)) return 1;
                fill((char *)bytes + to, 0x1a5, count);
                for (int at = 0; at < 64; at++)
                    if (bytes[at] != (at >= to && at < to + count ? 0xa5 : at)) return 2;
            }
    return 0;
}
