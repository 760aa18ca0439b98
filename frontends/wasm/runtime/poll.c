/* WASI's poll_oneoff: waits for clocks and for the standard streams. */

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>

#include "wasi.h"

enum { EVENT_CLOCK, EVENT_READ, EVENT_WRITE };
enum { WASI_ABSOLUTE_TIME = 1, WASI_HANGUP = 1 };
enum { WASI_REALTIME, WASI_MONOTONIC, STREAM_COUNT = 3 };

/* Any time_t can hold this. A longer wait takes several rounds. */
static const uint64_t MAX_WAIT = UINT64_C(86400) * NANOSECONDS;

/* These two are laid out as in the memory. */
struct subscription {
    uint64_t user_data;
    uint8_t type, padding[7];
    /* A clock or a descriptor. */
    uint32_t source, more_padding;
    uint64_t timeout, precision;
    uint16_t flags, last_padding[3];
};

struct event {
    uint64_t user_data;
    uint16_t error;
    uint8_t type, padding[5];
    uint64_t bytes;
    uint16_t flags, last_padding[3];
};

struct poller {
    uint64_t start;
    /* What the last round found, and what the next one waits for. */
    struct pollfd found[STREAM_COUNT], awaited[STREAM_COUNT];
    uint64_t wait;
};

static uint64_t now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return nanoseconds_of(time);
}

/* This and the next say whether the event has come. If not, the next round waits for it. */
static bool check_clock(struct poller *poller, const struct subscription *wanted, struct event *event) {
    if (wanted->source != WASI_REALTIME && wanted->source != WASI_MONOTONIC) {
        event->error = WASI_INVAL;
        return true;
    }
    uint64_t time = !(wanted->flags & WASI_ABSOLUTE_TIME) ? now(CLOCK_MONOTONIC) - poller->start
                    : wanted->source == WASI_REALTIME     ? now(CLOCK_REALTIME)
                                                          : now(CLOCK_MONOTONIC);
    if (time >= wanted->timeout) return true;
    if (wanted->timeout - time < poller->wait) poller->wait = wanted->timeout - time;
    return false;
}

static bool check_stream(const struct call *call, struct poller *poller,
                         const struct subscription *wanted, struct event *event) {
    int stream = open_stream(call, wanted->source), bytes;
    bool is_read = wanted->type == EVENT_READ;
    if (stream < 0 || is_read != (stream == STDIN_FILENO)) {
        event->error = WASI_BADF;
        return true;
    }
    short found = poller->found[stream].revents;
    event->error = found & POLLNVAL ? WASI_BADF : found & POLLERR ? WASI_IO : WASI_SUCCESS;
    event->flags = found & POLLHUP ? WASI_HANGUP : 0;
    if (found && is_read && ioctl(stream, FIONREAD, &bytes) == 0 && bytes > 0) event->bytes = bytes;
    poller->awaited[stream].fd = stream;
    return found;
}

static int poll_events(const struct call *call) {
    uint32_t count = arg(call, 2), happened = 0;
    const uint8_t *subscriptions =
        guest_bytes(call, arg(call, 0), (uint64_t)count * sizeof(struct subscription));
    uint8_t *events = guest_bytes(call, arg(call, 1), (uint64_t)count * sizeof(struct event));
    if (!subscriptions || !events || !guest_bytes(call, arg(call, 3), sizeof count)) return WASI_FAULT;
    if (count == 0) return WASI_INVAL;

    /* The first round looks at every stream, and does not wait. */
    struct poller poller = {.start = now(CLOCK_MONOTONIC)};
    for (int i = 0; i < STREAM_COUNT; i++)
        poller.awaited[i] = (struct pollfd){.fd = i, .events = i == STDIN_FILENO ? POLLIN : POLLOUT};
    while (happened == 0) {
        struct timespec wait = {.tv_sec = poller.wait / NANOSECONDS, .tv_nsec = poller.wait % NANOSECONDS};
        memcpy(poller.found, poller.awaited, sizeof poller.found);
        if (ppoll(poller.found, STREAM_COUNT, &wait, NULL) < 0 && errno != EINTR) return wasi_error();
        poller.wait = MAX_WAIT;
        for (int i = 0; i < STREAM_COUNT; i++) poller.awaited[i].fd = -1;
        for (uint32_t i = 0; i < count; i++) {
            struct subscription wanted;
            memcpy(&wanted, subscriptions + i * sizeof wanted, sizeof wanted);
            if (wanted.type > EVENT_WRITE) return WASI_INVAL;
            struct event event = {.user_data = wanted.user_data, .type = wanted.type};
            bool has_come = wanted.type == EVENT_CLOCK ? check_clock(&poller, &wanted, &event)
                                                       : check_stream(call, &poller, &wanted, &event);
            if (has_come) memcpy(events + happened++ * sizeof event, &event, sizeof event);
        }
    }
    return put_u32(call, arg(call, 3), happened);
}
