#include "dsm/directory.h"

#include <string.h>

enum {
    DIRTY = 1, /* its one holder has the only good copy */
    BUSY = 2,  /* holders have been asked to make way for the first request that waits */
};

static uint64_t bit_of(uint32_t rank)
{
    return UINT64_C(1) << rank;
}

static void ask_holders(const lb_directory *directory, lb_directory_line line,
                        lb_directory_request request, uint64_t holders)
{
    lb_dsm_type type = !(*line.flags & DIRTY) ? LB_DSM_INVALIDATE
                       : request.exclusive    ? LB_DSM_RECALL
                                              : LB_DSM_DOWNGRADE;
    for (; holders; holders &= holders - 1)
        lb_dsm_send(&directory->sender, type, (uint32_t)__builtin_ctzll(holders), request.line,
                    NULL);
    *line.flags |= BUSY;
}

/* The reply waits for every acknowledgement. Paths differ in length, so it could otherwise overtake
 * an invalidation, and a rank could learn of the write while it still has the old line. */
static bool try_to_grant(const lb_directory *directory, lb_directory_line line,
                         lb_directory_request request)
{
    uint64_t in_the_way = *line.flags & DIRTY ? *line.holders
                          : request.exclusive ? *line.holders & ~bit_of(request.rank)
                                              : 0;
    if (in_the_way && !(*line.flags & BUSY))
        ask_holders(directory, line, request, in_the_way);
    if (in_the_way)
        return false;
    *line.holders |= bit_of(request.rank);
    *line.flags = request.exclusive ? DIRTY : 0;
    lb_dsm_send(&directory->sender, request.exclusive ? LB_DSM_EXCLUSIVE : LB_DSM_SHARED,
                request.rank, request.line, line.data);
    return true;
}

static void serve_waiting(lb_directory *directory, lb_directory_line line, uint64_t address)
{
    size_t kept = 0;
    bool blocked = false;
    for (size_t i = 0; i < directory->waiting_count; i++) {
        lb_directory_request request = directory->waiting[i];
        directory->waiting[i] = (lb_directory_request){0};
        if (request.line == address && !blocked &&
            !(blocked = !try_to_grant(directory, line, request)))
            continue;
        directory->waiting[kept++] = request;
    }
    directory->waiting_count = kept;
}

/* An eviction that crosses a recall serves as its answer. */
void lb_directory_receive(lb_directory *directory, lb_directory_line line, lb_dsm_message message)
{
    if (message.type == LB_DSM_READ || message.type == LB_DSM_READ_EXCLUSIVE) {
        lb_directory_request request = {message.address, message.peer,
                                        message.type == LB_DSM_READ_EXCLUSIVE};
        if (*line.flags & BUSY || !try_to_grant(directory, line, request))
            directory->waiting[directory->waiting_count++] = request;
        return;
    }
    if (message.data) {
        memcpy(line.data, message.data, directory->line_size);
        *line.flags &= ~DIRTY;
    }
    if (message.type != LB_DSM_WRITE_THROUGH)
        *line.holders &= ~bit_of(message.peer);
    if (*line.flags & BUSY)
        serve_waiting(directory, line, message.address);
}
