/* Runs each case that `operations` wrote on the same inputs, and prints a sum of its outputs. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { BYTES = 288, ROUNDS = 150 };

extern const int count;
extern const struct {
    int number, lane_bits;
    void (*run)(const void *, const void *, const void *, void *);
} cases[];

static uint64_t state;

static uint32_t next(void) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state >> 33;
}

/* Runs of equal bytes give the edges of integers. Top bytes near 0x40 give floats of middling size. */
static void fill_lane(uint8_t *lane, int size) {
    static const uint8_t edges[] = {0, 0, 0, 0xff, 0xff, 0x80, 0x7f, 1};
    static const uint8_t tops[] = {0x3f, 0x40, 0x41, 0x43, 0x47, 0x4f, 0x5f, 0xc0, 0xc3, 0x7f, 0xff};
    int kind = next() % 4, split = next() % size;
    uint8_t low = edges[next() % 8], high = edges[next() % 5];
    for (int at = 0; at < size; at++)
        lane[at] = kind == 0 ? (at < split ? low : high) : kind == 1 && at > split ? high : next();
    if (next() % 2)
        lane[size - 1] = next() % 2 ? tops[next() % sizeof tops] : edges[next() % 8];
}

int main(void) {
    for (int index = 0; index < count; index++) {
        int bits = cases[index].lane_bits, size = bits == 80 ? 16 : (bits + 7) / 8;
        uint32_t sum = state = 1;
        for (int round = 0; round < ROUNDS; round++) {
            _Alignas(16) uint8_t in[3][BYTES] = {0}, out[BYTES] = {0};
            for (int which = 0; which < 3; which++)
                for (int at = 0; at < 40; at += size)
                    fill_lane(in[which] + at, size);
            if (round % 8 == 0)
                memcpy(in[1], in[0], BYTES);
            cases[index].run(in[0], in[1], in[2], out);
            for (int at = 0; at < BYTES; at += 4) {
                uint32_t word;
                memcpy(&word, out + at, 4);
                sum = (sum ^ sum >> 15 ^ word) * 0x01000193;
            }
        }
        printf("%d %08x\n", cases[index].number, sum);
    }
}
