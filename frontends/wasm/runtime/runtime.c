/* The whole runtime as one unit of compilation. The files below are its parts. */

#define _GNU_SOURCE 1
#define _FILE_OFFSET_BITS 64

/* The runtime must get as far as saying that the CPU lacks the vectors which modules need. */
#if defined __i386__ && !defined __clang__
#pragma GCC target("arch=i686,no-sse,fpmath=387")
#elif defined __arm__ && !defined __clang__
#pragma GCC target("fpu=vfpv3-d16")
#endif

#include "atomic.c"
#include "command.c"
#include "cpu.c"
#include "instance.c"
#include "link.c"
#include "memory.c"
#include "message.c"
#include "poll.c"
#include "signals.c"
#include "table.c"
#include "trap.c"
#include "wait.c"
#include "wasi.c"
