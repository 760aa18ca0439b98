/* `mark` is `_setjmp` by another name. */
#if defined(__riscv)
#define JUMP "tail"
#elif defined(__arm__) || defined(__aarch64__)
#define JUMP "b"
#else
#define JUMP "jmp"
#endif
__asm__(".text\n.globl mark\n.type mark, %function\nmark: " JUMP " _setjmp");
