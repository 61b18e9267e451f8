#include "clock/keeper/spool_writer.h"

#include <sys/param.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/descriptors.h"

#define MAX_SPOOL_SIZE (UINT64_C(64) << 30)

static uint32_t chunks_that_fit(int fd)
{
    struct statvfs disk = {0};
    struct rlimit size;
    fstatvfs(fd, &disk);
    getrlimit(RLIMIT_FSIZE, &size);
    uint64_t bytes = MIN(disk.f_bavail * disk.f_frsize / 4, MAX_SPOOL_SIZE);
    return (uint32_t)(MIN(bytes, size.rlim_cur) / LB_CHUNK_SIZE);
}

void lb_spool_writer_open(lb_spool_writer *writer, int fd, lb_spool_state *state)
{
    lb_close(&writer->fd);
    writer->fd = fd;
    writer->state = state;
    writer->used = 0;
    state->generation++;
    state->max_chunks = chunks_that_fit(fd);
    state->chunks = 0;
    state->is_full = false;
}

void lb_spool_writer_flush(lb_spool_writer *writer)
{
    size_t size = writer->used * sizeof *writer->records;
    if (size && pwrite(writer->fd, writer->records, size, writer->chunk * (off_t)LB_CHUNK_SIZE) !=
                    (ssize_t)size)
        writer->state->is_full = true;
}

lb_activity_id lb_spool_writer_append(void *writer, const lb_spool_record *record)
{
    lb_spool_writer *self = writer;
    if (self->used == LB_CHUNK_RECORDS) {
        lb_spool_writer_flush(self);
        self->used = 0;
    }
    if (!self->used && (self->chunk = lb_spool_claim(self->state)) < 0)
        return 0;
    if (!self->used)
        self->records[self->used++] = (lb_spool_record){.kind = LB_SPOOL_KEEPER_HEADER};
    self->records[self->used] = *record;
    return (lb_activity_id)self->chunk * LB_CHUNK_RECORDS + self->used++;
}
