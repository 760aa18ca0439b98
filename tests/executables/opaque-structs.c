struct words { int words[18]; };
struct bytes { char bytes[67]; };

int ir_adds(int first, struct bytes bytes, struct words words, int last), ir_calls_c(void *bytes, void *words);
int ir_swaps(struct words x, struct words y);

int c_adds(int first, struct bytes bytes, struct words words, int last) {
    return first + bytes.bytes[0] + bytes.bytes[66] + words.words[0] + words.words[17] + last;
}

int c_subtracts(struct words x, struct words y) { return x.words[0] + x.words[17] - y.words[0] - y.words[17]; }

int main(void) {
    struct bytes bytes = {{2, [66] = 4}};
    struct words words = {{8, [17] = 16}}, others = {{100, [17] = 200}};
    if (ir_adds(1, bytes, words, 32) != 63) return 1;
    if (ir_calls_c(&bytes, &words) != 63) return 2;
    return ir_swaps(words, others) == 276 ? 0 : 3;
}
