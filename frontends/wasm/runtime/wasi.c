/* WASI preview 1: arguments, environment, clocks, waiting, random bytes, the standard streams and exit.
 *
 * Every other call links, and returns an error. No file but the three streams can be reached. */

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "wasi.h"

enum { WASI_UNKNOWN_FILE = 0, WASI_CHARACTER_DEVICE = 2, WASI_REGULAR_FILE = 4 };
enum { WASI_MAY_READ = 1 << 1, WASI_MAY_SEEK = 1 << 2, WASI_MAY_TELL = 1 << 5, WASI_MAY_WRITE = 1 << 6 };

/* A read or write of more buffers than this is a short one, as any may be. */
enum { MAX_BUFFERS = 64 };

static int put_sizes(const struct call *call, char *const *texts) {
    uint32_t count = 0, bytes = 0;
    for (; texts && texts[count]; count++) bytes += strlen(texts[count]) + 1;
    int error = put_u32(call, arg(call, 0), count);
    return error ? error : put_u32(call, arg(call, 1), bytes);
}

static int put_texts(const struct call *call, char *const *texts) {
    uint64_t pointer = arg(call, 0), place = arg(call, 1);
    for (; texts && *texts; texts++, pointer += sizeof(uint32_t)) {
        size_t bytes = strlen(*texts) + 1;
        if (put_u32(call, pointer, place) || put_bytes(call, place, *texts, bytes)) return WASI_FAULT;
        place += bytes;
    }
    return WASI_SUCCESS;
}

static int put_time(const struct call *call, int (*ask)(clockid_t, struct timespec *), uint32_t to) {
    static const clockid_t CLOCKS[] = {CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_PROCESS_CPUTIME_ID,
                                       CLOCK_THREAD_CPUTIME_ID};
    struct timespec time;
    if (arg(call, 0) >= sizeof CLOCKS / sizeof *CLOCKS) return WASI_INVAL;
    if (ask(CLOCKS[arg(call, 0)], &time) != 0) return wasi_error();
    return put_u64(call, to, nanoseconds_of(time));
}

static int fill_random(const struct call *call) {
    size_t left = arg(call, 1);
    uint8_t *next = guest_bytes(call, arg(call, 0), left);
    if (!next) return WASI_FAULT;
    while (left > 0) {
        ssize_t count = getrandom(next, left, 0);
        if (count < 0 && errno != EINTR) return wasi_error();
        if (count > 0) next += count, left -= count;
    }
    return WASI_SUCCESS;
}

/* The stream that the first argument names. */
static int stream(const struct call *call) {
    return open_stream(call, arg(call, 0));
}

/* The host's own stream stays open, for its messages. */
static int close_stream(const struct call *call) {
    if (stream(call) < 0) return WASI_BADF;
    call->wasi->closed_streams |= 1 << stream(call);
    return WASI_SUCCESS;
}

static uint64_t file_type(int descriptor, const struct stat *status) {
    return isatty(descriptor)         ? WASI_CHARACTER_DEVICE
           : S_ISREG(status->st_mode) ? WASI_REGULAR_FILE
                                      : WASI_UNKNOWN_FILE;
}

/* The device, inode, links and times are the host's business, and stay 0. */
static int describe_file(const struct call *call) {
    enum { TYPE = 2, SIZE = 4, WORDS = 8 };
    struct stat status;
    if (fstat(stream(call), &status) != 0) return wasi_error();
    uint64_t description[WORDS] = {[TYPE] = file_type(stream(call), &status)};
    if (description[TYPE] == WASI_REGULAR_FILE) description[SIZE] = status.st_size;
    return put_bytes(call, arg(call, 1), description, sizeof description);
}

static int describe_stream(const struct call *call) {
    struct stat status;
    if (fstat(stream(call), &status) != 0) return wasi_error();
    uint64_t type = file_type(stream(call), &status);
    uint64_t rights = stream(call) == STDIN_FILENO ? WASI_MAY_READ : WASI_MAY_WRITE;
    if (type == WASI_REGULAR_FILE) rights |= WASI_MAY_SEEK | WASI_MAY_TELL;
    uint64_t description[] = {type, rights, 0};
    return put_bytes(call, arg(call, 1), description, sizeof description);
}

static int seek_stream(const struct call *call, int64_t offset, uint32_t origin, uint32_t to) {
    static const int ORIGINS[] = {SEEK_SET, SEEK_CUR, SEEK_END};
    if (origin >= sizeof ORIGINS / sizeof *ORIGINS) return WASI_INVAL;
    off_t position = lseek(stream(call), offset, ORIGINS[origin]);
    return position < 0 ? wasi_error() : put_u64(call, to, position);
}

static int transfer(const struct call *call, ssize_t (*move)(int, const struct iovec *, int)) {
    struct {
        uint32_t address, length;
    } buffer;
    const uint8_t *list = guest_bytes(call, arg(call, 1), (uint64_t)arg(call, 2) * sizeof buffer);
    if (!list || !guest_bytes(call, arg(call, 3), sizeof(uint32_t))) return WASI_FAULT;
    struct iovec buffers[MAX_BUFFERS];
    int count = 0;
    for (uint32_t i = 0; i < arg(call, 2) && count < MAX_BUFFERS; i++) {
        memcpy(&buffer, list + i * sizeof buffer, sizeof buffer);
        void *bytes = guest_bytes(call, buffer.address, buffer.length);
        if (!bytes) return WASI_FAULT;
        if (buffer.length > 0) buffers[count++] = (struct iovec){bytes, buffer.length};
    }
    ssize_t moved;
    do moved = move(stream(call), buffers, count);
    while (moved < 0 && errno == EINTR);
    return moved < 0 ? wasi_error() : put_u32(call, arg(call, 3), moved);
}

static int exit_program(const struct call *call) {
    call->wasi->exit_status = arg(call, 0);
    farrier_wasm_trap(FARRIER_WASM_EXIT);
}

/* Each call's name, signature and result. C libraries look for directories until BADF. */
#define WASI_CALLS(X)                                                                      \
    X(args_get, "ii:i", put_texts(call, call->wasi->arguments))                            \
    X(args_sizes_get, "ii:i", put_sizes(call, call->wasi->arguments))                      \
    X(environ_get, "ii:i", put_texts(call, call->wasi->environment))                       \
    X(environ_sizes_get, "ii:i", put_sizes(call, call->wasi->environment))                 \
    X(clock_res_get, "ii:i", put_time(call, clock_getres, arg(call, 1)))                   \
    X(clock_time_get, "iIi:i", put_time(call, clock_gettime, arg(call, 2)))                \
    X(random_get, "ii:i", fill_random(call))                                               \
    X(fd_close, "i:i", close_stream(call))                                                 \
    X(fd_fdstat_get, "ii:i", describe_stream(call))                                        \
    X(fd_filestat_get, "ii:i", describe_file(call))                                        \
    X(fd_prestat_get, "ii:i", WASI_BADF)                                                   \
    X(fd_prestat_dir_name, "iii:i", WASI_BADF)                                             \
    X(fd_read, "iiii:i", transfer(call, readv))                                            \
    X(fd_write, "iiii:i", transfer(call, writev))                                          \
    X(fd_seek, "iIii:i", seek_stream(call, call->args[1].i64, arg(call, 2), arg(call, 3))) \
    X(fd_tell, "ii:i", seek_stream(call, 0, 1, arg(call, 1)))                              \
    X(poll_oneoff, "iiii:i", poll_events(call))                                            \
    X(proc_exit, "i:", exit_program(call))                                                 \
    X(sched_yield, ":i", sched_yield() ? wasi_error() : WASI_SUCCESS)

#define DEFINE_CALL(name, signature, result)                                                   \
    static void wasi_##name(farrier_wasm_instance *caller, farrier_wasm_value *values, void *data) { \
        struct call *call = &(struct call){.wasi = data, .args = values};                      \
        call->memory = farrier_wasm_memory(caller, &call->memory_length);                      \
        values->i32 = result;                                                                  \
    }
WASI_CALLS(DEFINE_CALL)
DEFINE_CALL(unsupported, "", WASI_NOSYS)

#define LIST_CALL(name, signature, result) {#name, signature, wasi_##name},
static const farrier_wasm_host_function WASI_FUNCTIONS[] = {
    WASI_CALLS(LIST_CALL)
    {"fd_advise", "iIIi:i", wasi_unsupported},
    {"fd_allocate", "iII:i", wasi_unsupported},
    {"fd_datasync", "i:i", wasi_unsupported},
    {"fd_fdstat_set_flags", "ii:i", wasi_unsupported},
    {"fd_fdstat_set_rights", "iII:i", wasi_unsupported},
    {"fd_filestat_set_size", "iI:i", wasi_unsupported},
    {"fd_filestat_set_times", "iIIi:i", wasi_unsupported},
    {"fd_pread", "iiiIi:i", wasi_unsupported},
    {"fd_pwrite", "iiiIi:i", wasi_unsupported},
    {"fd_readdir", "iiiIi:i", wasi_unsupported},
    {"fd_renumber", "ii:i", wasi_unsupported},
    {"fd_sync", "i:i", wasi_unsupported},
    {"path_create_directory", "iii:i", wasi_unsupported},
    {"path_filestat_get", "iiiii:i", wasi_unsupported},
    {"path_filestat_set_times", "iiiiIIi:i", wasi_unsupported},
    {"path_link", "iiiiiii:i", wasi_unsupported},
    {"path_open", "iiiiiIIii:i", wasi_unsupported},
    {"path_readlink", "iiiiii:i", wasi_unsupported},
    {"path_remove_directory", "iii:i", wasi_unsupported},
    {"path_rename", "iiiiii:i", wasi_unsupported},
    {"path_symlink", "iiiii:i", wasi_unsupported},
    {"path_unlink_file", "iii:i", wasi_unsupported},
    {"proc_raise", "i:i", wasi_unsupported},
    {"sock_accept", "iii:i", wasi_unsupported},
    {"sock_recv", "iiiiii:i", wasi_unsupported},
    {"sock_send", "iiiii:i", wasi_unsupported},
    {"sock_shutdown", "ii:i", wasi_unsupported},
    {NULL, NULL, NULL},
};

farrier_wasm_provider farrier_wasi_provider(farrier_wasi *wasi) {
    return (farrier_wasm_provider){"wasi_snapshot_preview1", NULL, WASI_FUNCTIONS, wasi};
}
