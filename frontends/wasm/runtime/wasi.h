/* What the calls of WASI share: error numbers, arguments, and checked access to the memory. */
#ifndef FARRIER_WASI_H
#define FARRIER_WASI_H

#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "instance.h"

enum {
    WASI_SUCCESS = 0,
    WASI_ACCES = 2,
    WASI_AGAIN = 6,
    WASI_BADF = 8,
    WASI_FAULT = 21,
    WASI_FBIG = 22,
    WASI_INVAL = 28,
    WASI_IO = 29,
    WASI_ISDIR = 31,
    WASI_NOSPC = 51,
    WASI_NOSYS = 52,
    WASI_PIPE = 64,
    WASI_SPIPE = 70,
};

struct call {
    farrier_wasi *wasi;
    const farrier_wasm_value *args;
    uint8_t *memory;
    size_t memory_length;
};

static int wasi_error(void) {
    switch (errno) {
    case EACCES: return WASI_ACCES;
    case EAGAIN: return WASI_AGAIN;
    case EBADF: return WASI_BADF;
    case EFBIG: return WASI_FBIG;
    case EINVAL: return WASI_INVAL;
    case EISDIR: return WASI_ISDIR;
    case ENOSPC: return WASI_NOSPC;
    case EPIPE: return WASI_PIPE;
    case ESPIPE: return WASI_SPIPE;
    default: return WASI_IO;
    }
}

static uint32_t arg(const struct call *call, int position) {
    return call->args[position].i32;
}

/* Null unless all of the bytes are in the memory. Every access to it goes through here. */
static void *guest_bytes(const struct call *call, uint64_t address, uint64_t count) {
    bool is_valid = call->memory && is_within(address, count, call->memory_length);
    return is_valid ? call->memory + address : NULL;
}

static int put_bytes(const struct call *call, uint64_t address, const void *bytes, size_t count) {
    void *place = guest_bytes(call, address, count);
    if (!place) return WASI_FAULT;
    memcpy(place, bytes, count);
    return WASI_SUCCESS;
}

static int put_u32(const struct call *call, uint64_t address, uint32_t value) {
    return put_bytes(call, address, &value, sizeof value);
}

static int put_u64(const struct call *call, uint64_t address, uint64_t value) {
    return put_bytes(call, address, &value, sizeof value);
}

/* The host's descriptor. If it is no open stream, -1, which the host refuses. */
static int open_stream(const struct call *call, uint32_t number) {
    return number <= STDERR_FILENO && !(call->wasi->closed_streams >> number & 1) ? (int)number : -1;
}

static uint64_t nanoseconds_of(struct timespec time) {
    return time.tv_sec * (uint64_t)NANOSECONDS + time.tv_nsec;
}

/* poll.c */
static int poll_events(const struct call *call);

#endif
