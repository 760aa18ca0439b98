#include "bench.h"
#include "src/dsp/cpu.h"
#include "src/webp/decode.h"
#include "src/webp/encode.h"

enum { SIDE = 320, STRIDE = 3 * SIDE, SIZE = SIDE * STRIDE };

extern VP8CPUInfo VP8GetCPUInfo;

/* Gradients, rings and a little noise: something for every predictor. */
static uint8_t *make_picture(void) {
    uint8_t *picture = malloc(SIZE), *at = picture;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) {
            *at++ = (x + y) / 3 + next_random() % 8;
            *at++ = (x * x + y * y) / 200;
            *at++ = (x / 24 ^ y / 16) * 12 + next_random() % 16;
        }
    return picture;
}

static uint64_t decode(uint8_t *packed, size_t size, int rows) {
    uint8_t *back = WebPDecodeRGB(packed, size, NULL, NULL);
    require(back != NULL, "decode");
    uint64_t sum = checksum(0, back, rows * STRIDE);
    WebPFree(back);
    WebPFree(packed);
    return sum;
}

int main(int argc, char **argv) {
    VP8GetCPUInfo = NULL; /* A native build runs the same C, not the library's SIMD versions. */
    uint8_t *picture = make_picture(), *packed;
    for (int left = rounds(argc, argv); left > 0; left--) {
        size_t lossy = WebPEncodeRGB(picture, SIDE, SIDE, STRIDE, 80, &packed);
        uint64_t sum = decode(packed, lossy, SIDE);
        size_t lossless = WebPEncodeLosslessRGB(picture, SIDE, SIDE / 4, STRIDE, &packed);
        require(decode(packed, lossless, SIDE / 4) == checksum(0, picture, SIZE / 4), "round trip");
        if (left == 1) printf("%zu and %zu bytes, checksum %016llx\n", lossy, lossless, (unsigned long long)sum);
    }
}
