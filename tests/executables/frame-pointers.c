int outermost(double);

/* Where a frame pointer finds its caller's, which the return address follows. */
#ifdef __riscv
#define RECORD -2
#else
#define RECORD 0
#endif

int walk(void **frame, char *returns, int count) {
    for (int at = 0; at < count; at++, frame = frame[RECORD])
        if (frame[RECORD + 1] != *(void **)(returns + 8 * at)) return 1 + at;
    return 0;
}

int main(void) { return outermost(0.5); }
