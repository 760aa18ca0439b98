/* A process that makes calls for farrier, on a CPU that farrier need not run on.
 *
 * Its standard input is a socket. It first sends the address of `find`. Then each message is its
 * size and a series of requests. The answer is that series, as the calls have left it. */

#define IS_RUNNER
#include "host.c"

#include "frames.c"

#include <errno.h>
#include <poll.h>
#include <sys/resource.h>

enum { BUFFER_ALIGNMENT = sizeof(farrier_wasm_value) };

struct request {
    uint64_t function, args[HOST_ARGUMENTS];
    /* Bit n says that argument n is an offset into the buffer. */
    uint64_t in_buffer;
    /* A multiple of the alignment. */
    uint64_t buffer_bytes;
    uint64_t status, result;
    _Alignas(BUFFER_ALIGNMENT) char buffer[];
};

/* The end of the input is the request to stop. */
static void receive(void *bytes, size_t count) {
    if (fread(bytes, 1, count, stdin) != count) exit(0);
}

static void reply(const char *bytes, size_t count) {
    for (ssize_t sent; count > 0; bytes += sent, count -= sent) {
        sent = write(STDIN_FILENO, bytes, count);
        if (sent < 0 && errno == EINTR) sent = 0;
        if (sent < 0) exit(0);
    }
}

static void serve_request(struct request *request) {
    struct host_call call = {.function = request->function};
    for (int i = 0; i < HOST_ARGUMENTS; i++)
        call.args[i] = request->args[i] + (request->in_buffer >> i & 1 ? (word)request->buffer : 0);
    request->status = farrier_host_call(&call);
    request->result = call.result;
}

static void serve_message(void) {
    uint64_t bytes;
    receive(&bytes, sizeof bytes);
    char *message = aligned_alloc(BUFFER_ALIGNMENT, bytes);
    if (!message) abort();
    receive(message, bytes);
    for (char *next = message; next < message + bytes;) {
        struct request *request = (struct request *)next;
        next = request->buffer + request->buffer_bytes;
        serve_request(request);
    }
    reply(message, bytes);
    free(message);
}

static word find(const char *name) {
    if (strcmp(name, "register_frames") == 0) return (word)register_frames;
    if (strcmp(name, "unregister_frames") == 0) return (word)unregister_frames;
#ifdef __arm__
    /* Code from LLVM IR calls it to signal a division by zero. */
    int __aeabi_idiv(int, int);
    if (strcmp(name, "__aeabi_idiv") == 0) return (word)__aeabi_idiv;
#endif
    return farrier_host_find(name);
}

static void *serve(void *unused) {
    uint64_t finder = (word)find;
    reply((const char *)&finder, sizeof finder);
    for (;;) serve_message();
    return unused;
}

/* A call that never returns must not outlive farrier. */
static void *await_hangup(void *unused) {
    while (poll(&(struct pollfd){.fd = STDIN_FILENO}, 1, -1) <= 0) continue;
    _exit(0);
    return unused;
}

int main(void) {
    pthread_t watcher;
    if (pthread_create(&watcher, NULL, await_hangup, NULL) != 0) return 1;
    /* A crash is reported to farrier's user, and needs no core file. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    return !call_on_new_stack(serve, NULL);
}
