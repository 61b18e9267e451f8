/* The public library: named regions over the board's client. */
#include "transport/awg/client/lambdabed/awg.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/printable.h"
#include "common/units.h"
#include "transport/awg/client/client.h"

#define MAX_WAIT 1e9 /* seconds; any more is for ever */

struct lambdabed_awg {
    lb_board *board;
    lb_region region;
    size_t unflushed_from, unflushed_to; /* a range around the writes since the last flush */
    atomic_bool in_use;
};

static _Thread_local lb_error failure;

const char *lambdabed_awg_error(void)
{
    return failure.text;
}

static int status_of(bool done)
{
    return done ? 0 : -1;
}

static bool exists(const lambdabed_awg *handle)
{
    if (!handle)
        lb_bad_input(&failure, "the handle is NULL; check what lambdabed_awg_open returns");
    return handle;
}

/* Gives the handle to the calling thread, until it leaves. */
static bool enter(lambdabed_awg *handle)
{
    return exists(handle) &&
           (!atomic_exchange(&handle->in_use, true) ||
            lb_bad_input(&failure,
                         "another thread is using this handle; open one for each thread"));
}

static int leave(lambdabed_awg *handle, int result)
{
    handle->in_use = false;
    return result;
}

static bool make_claim(const char *name, size_t size, lb_claim *claim)
{
    if (!name || !*name || strlen(name) >= LB_REGION_NAME)
        return lb_bad_input(&failure, "'%s' cannot name a region; use 1 to %d bytes",
                            LB_SHOWN(name ? name : ""), LB_REGION_NAME - 1);
    *claim = (lb_claim){.size = (uint32_t)MIN(size, UINT32_MAX)};
    memcpy(claim->name, name, strlen(name));
    return true;
}

static bool check_grant(const lb_board *board, const char *name, size_t size, const lb_grant *grant)
{
    uint64_t memory = lb_board_about(board)->model.memory;
    if (grant->region.size)
        return !size || size == grant->region.size ||
               lb_bad_input(
                   &failure,
                   "the region '%s' has %u bytes, not %zu; open it with that size or with 0, "
                   "or remove it first",
                   LB_SHOWN(name), grant->region.size, size);
    if (grant->crowded)
        return lb_bad_input(&failure,
                            "the board has its limit of %d regions and handles; close some",
                            LB_MAX_REGIONS);
    if (!size)
        return lb_bad_input(&failure, "there is no region '%s'; give a size to make it",
                            LB_SHOWN(name));
    return lb_bad_input(
        &failure,
        "the region '%s' needs %zu bytes in one piece, and the board has %s of which "
        "%s is in use; raise 'memory' under 'awg', or remove a region",
        LB_SHOWN(name), size, lb_format_bytes(memory).text, lb_format_bytes(grant->in_use).text);
}

lambdabed_awg *lambdabed_awg_open(const char *name, size_t size)
{
    lb_claim claim;
    lb_grant grant;
    lb_board *board =
        make_claim(name, size, &claim) ? lb_board_open(getenv(LB_BOARDS_VARIABLE), &failure) : NULL;
    if (!board || !lb_board_claim(board, &claim, &grant, &failure) ||
        !check_grant(board, name, size, &grant)) {
        if (board)
            lb_board_release(board, &(lb_claim){.offset = LB_ALL_REGIONS}, &grant, &(lb_error){0});
        lb_board_close(board);
        return NULL;
    }
    lambdabed_awg *handle = lb_malloc(sizeof *handle);
    *handle = (lambdabed_awg){.board = board, .region = grant.region};
    return handle;
}

int lambdabed_awg_close(lambdabed_awg *region)
{
    if (!region)
        return 0;
    if (!enter(region))
        return -1;
    bool done = lb_board_release(region->board, &(lb_claim){.offset = LB_ALL_REGIONS},
                                 &(lb_grant){0}, &failure) &&
                lb_board_flush(region->board, &failure);
    lb_board_close(region->board);
    free(region);
    return status_of(done);
}

int lambdabed_awg_remove(const char *name)
{
    lb_claim claim;
    lb_grant grant;
    lb_board *board =
        make_claim(name, 0, &claim) ? lb_board_open(getenv(LB_BOARDS_VARIABLE), &failure) : NULL;
    bool done = board && lb_board_release(board, &claim, &grant, &failure);
    lb_board_close(board);
    if (done && grant.open)
        done = lb_bad_input(&failure, "the region '%s' is open; close it on every host first",
                            LB_SHOWN(name));
    else if (done && !grant.region.size)
        done = lb_bad_input(&failure, "there is no region '%s'", LB_SHOWN(name));
    return status_of(done);
}

size_t lambdabed_awg_size(const lambdabed_awg *region)
{
    return exists(region) ? region->region.size : 0;
}

int lambdabed_awg_host(const lambdabed_awg *region)
{
    return exists(region) ? (int)lb_board_about(region->board)->host : -1;
}

int lambdabed_awg_hosts(const lambdabed_awg *region)
{
    return exists(region) ? (int)lb_board_about(region->board)->hosts : -1;
}

static bool can_access(const lambdabed_awg *handle, size_t offset, const void *bytes, size_t size)
{
    if (!bytes && size > 0)
        return lb_bad_input(&failure, "the buffer for %zu bytes is NULL", size);
    return (offset <= handle->region.size && size <= handle->region.size - offset) ||
           lb_bad_input(&failure, "%zu bytes at offset %zu are outside the region, which has %u",
                        size, offset, handle->region.size);
}

static bool write_bytes(lambdabed_awg *region, size_t offset, const void *bytes, size_t size)
{
    if (!can_access(region, offset, bytes, size))
        return false;
    if (size == 0)
        return true;
    region->unflushed_from = region->unflushed_to ? MIN(region->unflushed_from, offset) : offset;
    region->unflushed_to = MAX(region->unflushed_to, offset + size);
    return lb_board_write(region->board, region->region.offset + (uint32_t)offset, bytes, size,
                          NULL, &failure);
}

static bool flush(lambdabed_awg *region)
{
    region->unflushed_to = 0;
    return lb_board_flush(region->board, &failure);
}

static bool read_bytes(lambdabed_awg *region, size_t offset, void *bytes, size_t size)
{
    if (!can_access(region, offset, bytes, size) ||
        (offset < region->unflushed_to && offset + size > region->unflushed_from && !flush(region)))
        return false;
    return lb_board_read(region->board, region->region.offset + (uint32_t)offset, bytes, size,
                         &failure);
}

int lambdabed_awg_write(lambdabed_awg *region, size_t offset, const void *bytes, size_t size)
{
    return enter(region) ? leave(region, status_of(write_bytes(region, offset, bytes, size))) : -1;
}

int lambdabed_awg_read(lambdabed_awg *region, size_t offset, void *bytes, size_t size)
{
    return enter(region) ? leave(region, status_of(read_bytes(region, offset, bytes, size))) : -1;
}

int lambdabed_awg_flush(lambdabed_awg *region)
{
    return enter(region) ? leave(region, status_of(flush(region))) : -1;
}

static bool can_signal(const lb_board *board, int host)
{
    const lb_board_hello *about = lb_board_about(board);
    if (host < 0 || (uint32_t)host >= about->hosts)
        return lb_bad_input(&failure, "there is no host %d; the hosts are 0 to %u", host,
                            about->hosts - 1);
    return lb_board_check(board, &failure) &&
           (lb_board_reaches(board, (uint32_t)host, UINT64_MAX) ||
            lb_fail(&failure, "h%d is not in the ring of h%u; see `lambdabed awg`", host,
                    about->host));
}

int lambdabed_awg_signal(lambdabed_awg *region, int host, uint64_t value)
{
    if (!enter(region))
        return -1;
    lb_awg_signal signal = {.host = (uint32_t)host, .port = LB_REGION_PORT | region->region.offset};
    memcpy(signal.value, &value, sizeof value);
    return leave(region, status_of(can_signal(region->board, host) &&
                                   lb_board_write(region->board, 0, NULL, 0, &signal, &failure)));
}

static int await_signal(lambdabed_awg *region, double seconds, int *host, uint64_t *value)
{
    if (isnan(seconds))
        return status_of(lb_bad_input(
            &failure,
            "the timeout is not a number; give seconds, or a negative time to wait for ever"));
    lb_time deadline =
        seconds >= 0 && seconds < MAX_WAIT ? lb_now() + (lb_time)(seconds * LB_SECOND) : LB_NEVER;
    lb_awg_signal signal = {0};
    lb_board_wait_result event = LB_BOARD_CHANGED;
    while (event == LB_BOARD_CHANGED) {
        if (!lb_board_check(region->board, &failure))
            return -1;
        event = lb_board_await(region->board, deadline, &signal);
    }
    if (event == LB_BOARD_SIGNAL && host)
        *host = (int)signal.host;
    if (event == LB_BOARD_SIGNAL && value)
        memcpy(value, signal.value, sizeof *value);
    return event == LB_BOARD_SIGNAL;
}

int lambdabed_awg_wait(lambdabed_awg *region, double seconds, int *host, uint64_t *value)
{
    return enter(region) ? leave(region, await_signal(region, seconds, host, value)) : -1;
}
