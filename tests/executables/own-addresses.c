void *ir_returns_to(int count, ...), *ir_frame(void);

static __attribute__((noinline)) void *c_returns_to(int count, ...) { return __builtin_return_address(0); }

static __attribute__((noinline)) void *ask(void *(*volatile function)(int, ...)) {
    void *volatile answer = function(0);
    return answer;
}

int main(void) {
    unsigned long depth = (char *)__builtin_frame_address(0) - (char *)ir_frame();
    return ask(ir_returns_to) != ask(c_returns_to) || depth == 0 || depth > 512;
}
