#include "clock/preload/spool.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "clock/preload/descriptors.h"

static uint32_t generation;
static lb_spool_record header; /* of the rank's chunks; its kind is 0 unless it records */

static LB_THREAD_LOCAL struct {
    lb_spool_record *records; /* or NULL */
    size_t used;
} chunk;

void lb_spool_prepare(int fd)
{
    generation = lb_process.part->spool.generation;
    if (fd >= 0)
        lb_descriptor_hide(fd, &lb_process.spool);
}

void lb_spool_begin_rank(uint32_t job, uint32_t rank)
{
    header = (lb_spool_record){.kind = lb_process.spool ? LB_SPOOL_THREAD_HEADER : LB_SPOOL_END,
                               .writer = {0, lb_self.slot->number, job, rank}};
}

void lb_spool_end_rank(void)
{
    header.kind = LB_SPOOL_END;
    lb_spool_release();
}

void lb_spool_release(void)
{
    if (chunk.records)
        lb_syscall(SYS_munmap, chunk.records, LB_CHUNK_SIZE);
    chunk.records = NULL;
    chunk.used = 0;
}

/* Writing it first finds a full disk, which through the mapping would kill the program. So would a
 * write beyond the program's limit on files. */
static long map_chunk(int64_t number)
{
    static char zeros[LB_CHUNK_SIZE];
    long offset = number * (long)LB_CHUNK_SIZE;
    struct rlimit size = {0};
    lb_syscall(SYS_getrlimit, RLIMIT_FSIZE, &size);
    if ((rlim_t)offset + sizeof zeros > size.rlim_cur ||
        lb_syscall(SYS_pwrite64, lb_process.spool, zeros, sizeof zeros, offset) != sizeof zeros)
        return -1;
    return lb_syscall(SYS_mmap, NULL, LB_CHUNK_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
                      lb_process.spool, offset);
}

static bool begin_chunk(void)
{
    lb_spool_state *state = &lb_process.part->spool;
    lb_spool_release();
    int64_t number = state->generation == generation ? lb_spool_claim(state) : -1;
    if (number < 0)
        return false;
    long address = map_chunk(number);
    if (address < 0) {
        state->is_full = true;
        return false;
    }
    memcpy(&chunk.records, &address, sizeof address);
    lb_spool_record own = header;
    own.writer.thread = lb_self.slot->number;
    lb_spool_append(own);
    return true;
}

void lb_spool_append(lb_spool_record record)
{
    if (!header.kind || ((!chunk.records || chunk.used == LB_CHUNK_RECORDS) && !begin_chunk()))
        return;
    lb_spool_record *place = &chunk.records[chunk.used++];
    uint32_t kind = record.kind;
    record.kind = LB_SPOOL_END;
    *place = record;
    atomic_thread_fence(memory_order_release);
    place->kind = kind;
}

size_t lb_spool_recent(lb_spool_record **end)
{
    *end = chunk.records ? chunk.records + chunk.used : NULL;
    return chunk.records ? chunk.used - 1 : 0;
}

void lb_spool_retract(void)
{
    chunk.records[--chunk.used].kind = LB_SPOOL_END;
}
