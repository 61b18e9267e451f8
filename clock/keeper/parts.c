#include "clock/keeper/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/descriptors.h"
#include "common/memory.h"

/* Memory that could shrink would kill the timekeeper, and a further seal could shut others out. */
#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

/* NULL on failure. The seals do not affect the timekeeper's own mapping. */
static void *share(const char *name, size_t size, int seals, int *fd)
{
    *fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *memory = *fd >= 0 && ftruncate(*fd, (off_t)size) == 0
                       ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0)
                       : MAP_FAILED;
    if (memory != MAP_FAILED && fcntl(*fd, F_ADD_SEALS, seals) == 0)
        return memory;
    if (memory != MAP_FAILED)
        munmap(memory, size);
    lb_close(fd);
    return NULL;
}

static bool cannot_share(lb_error *error)
{
    return lb_fail(error, "cannot make the clock's memory: %s", strerror(errno));
}

static void on_doorbell(lb_watch *doorbell)
{
    (void)doorbell; /* Every write is an edge, so it need not be read. */
}

/* `fds` are those that all parts have in common, and the new part's epoll set. */
static lb_part *new_part(lb_keeper *keeper, uid_t member, const int *fds, lb_error *error)
{
    lb_part *part = lb_calloc(1, sizeof *part);
    part->member = member;
    memcpy(part->fds, fds, sizeof part->fds);
    part->fds[LB_SPOOL_FD] = -1;
    part->doorbell = (lb_watch){eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), on_doorbell};
    part->fds[LB_DOORBELL_FD] = part->doorbell.fd;
    if (part->doorbell.fd < 0 || fds[LB_WATCHES_FD] < 0 ||
        !(part->memory =
              share("clock-part", sizeof *part->memory, SEALS, &part->fds[LB_PART_FD]))) {
        cannot_share(error);
        lb_close(&part->doorbell.fd);
        free(part);
        return NULL;
    }
    lb_keeper_watch(keeper, &part->doorbell, EPOLLIN);
    return part;
}

bool lb_parts_make_first(lb_keeper *keeper, lb_error *error)
{
    int fds[LB_CLOCK_FDS] = {[LB_WATCHES_FD] = keeper->watches};
    keeper->page =
        share("clock-page", sizeof *keeper->page, SEALS | F_SEAL_FUTURE_WRITE, &fds[LB_PAGE_FD]);
    if (!keeper->page || !share("clock-ports", sizeof(lb_port_sequences), SEALS, &fds[LB_PORTS_FD]))
        return cannot_share(error);
    keeper->parts = new_part(keeper, LB_NO_USER, fds, error);
    return keeper->parts;
}

lb_part *lb_parts_add(lb_keeper *keeper, uid_t member, lb_error *error)
{
    int fds[LB_CLOCK_FDS];
    memcpy(fds, keeper->parts->fds, sizeof fds);
    fds[LB_WATCHES_FD] = epoll_create1(EPOLL_CLOEXEC);
    lb_part **end = &keeper->parts;
    while (*end)
        end = &(*end)->next;
    if (!(*end = new_part(keeper, member, fds, error)))
        lb_close(&fds[LB_WATCHES_FD]);
    return *end;
}

lb_part *lb_part_of(const lb_keeper *keeper, uid_t user)
{
    for (lb_part *part = keeper->parts->next; part; part = part->next)
        if (part->member == user)
            return part;
    return keeper->parts;
}

void lb_parts_note_escape(const lb_keeper *keeper, const char *what)
{
    lb_escapes *escapes = &keeper->parts->memory->escapes;
    snprintf(escapes->last, sizeof escapes->last, "%s", what);
    escapes->user = 0;
    escapes->real_time = lb_real_now().nanoseconds;
    escapes->count++;
}

/* No count is let fall, or one user could hide another's escapes. */
void lb_parts_report_escapes(const lb_keeper *keeper, lb_keeper_status *status)
{
    lb_time latest = 0;
    for (lb_part *part = keeper->parts; part; part = part->next) {
        const lb_escapes *escapes = &part->memory->escapes;
        uint32_t count = escapes->count;
        part->escapes = MAX(part->escapes, count);
        status->escapes += part->escapes;
        if (!part->escapes || escapes->real_time < latest)
            continue;
        latest = escapes->real_time;
        memcpy(status->last_escape, escapes->last, sizeof status->last_escape - 1);
        status->last_escape_user = part == keeper->parts ? escapes->user : part->member;
    }
}
