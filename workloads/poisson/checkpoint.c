#include "workloads/poisson/checkpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "workloads/shared/job.h"
#include "workloads/shared/mix.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "checkpoints are little-endian");

#define MAGIC "lambdabed-field"
#define CURE "; make it again with --save"

enum {
    VERSION = 1,
    GATHER_TAG = 100
};

typedef struct {
    char magic[16];
    uint64_t version;
    uint64_t grid[3]; /* boundary included */
    uint64_t iteration;
    uint64_t checksum;        /* of the field */
    uint64_t header_checksum; /* of the numbers above */
} header;

static uint64_t header_checksum_of(const header *head)
{
    uint64_t header_checksum = head->version;
    for (int axis = 0; axis < 3; axis++)
        header_checksum = lb_mix_in(header_checksum, head->grid[axis]);
    return lb_mix_in(lb_mix_in(header_checksum, head->iteration), head->checksum);
}

static off_t offset_of(const lb_grid *grid, int i, int j, int k)
{
    off_t index = ((off_t)i * grid->points[1] + j) * grid->points[2] + k;
    return (off_t)sizeof(header) + index * (off_t)sizeof(float);
}

static header read_header(const char *path, int file)
{
    header head = {0};
    ssize_t got = pread(file, &head, sizeof head, 0);
    lb_job_require(got >= 0, "cannot read %s: %s", path, strerror(errno));
    size_t comparable = (size_t)got < sizeof MAGIC ? (size_t)got : sizeof MAGIC;
    lb_job_require(memcmp(head.magic, MAGIC, comparable) == 0,
                   "%s is not a checkpoint of this solver; make one with --save", path);
    lb_job_require(got == sizeof head, "%s is truncated within its header" CURE, path);
    lb_job_require(head.version == VERSION,
                   "%s has format version %" PRIu64 ", and this solver reads version %d" CURE, path,
                   head.version, VERSION);
    lb_job_require(head.header_checksum == header_checksum_of(&head) &&
                       head.iteration <= INT64_MAX / 2,
                   "%s has a damaged header" CURE, path);
    return head;
}

static void require_fit(const char *path, int file, const header *head, const lb_grid *grid)
{
    bool same = true;
    for (int axis = 0; axis < 3; axis++)
        same &= head->grid[axis] == (uint64_t)grid->points[axis] + 2;
    char held[64];
    snprintf(held, sizeof held, "%" PRIu64 "x%" PRIu64 "x%" PRIu64, head->grid[0], head->grid[1],
             head->grid[2]);
    lb_job_require(same, "%s holds another grid than this run's %dx%dx%d; use --grid %s", path,
                   grid->points[0] + 2, grid->points[1] + 2, grid->points[2] + 2, held);

    intmax_t length = lseek(file, 0, SEEK_END), expected = offset_of(grid, grid->points[0], 0, 0);
    lb_job_require(length == expected, "%s is %s: %jd bytes instead of %jd" CURE, path,
                   length < expected ? "truncated" : "too long", length, expected);
}

static bool read_block(int file, const lb_block *block, float *field)
{
    lb_box box = lb_block_with_ghosts(block, 0);
    const int *start = block->start;
    size_t row = (size_t)(box.to[2] - box.from[2]) * sizeof *field;
    for (int i = box.from[0]; i < box.to[0]; i++) {
        for (int j = box.from[1]; j < box.to[1]; j++) {
            off_t offset = offset_of(&block->grid, start[0] + i - 1, start[1] + j - 1,
                                     start[2] + box.from[2] - 1);
            float *values = field + lb_block_index(block, i, j, box.from[2]);
            if (pread(file, values, row, offset) != (ssize_t)row)
                return false;
        }
    }
    return true;
}

int64_t lb_checkpoint_load(const char *path, const lb_block *block, float *field)
{
    int file = open(path, O_RDONLY | O_NONBLOCK); /* a FIFO must fail, not hang */
    lb_job_require(file >= 0, "rank %d cannot open %s: %s", lb_job_rank(), path, strerror(errno));
    header head = read_header(path, file);
    require_fit(path, file, &head, &block->grid);
    lb_job_require(!field || read_block(file, block, field), "rank %d cannot read all of %s",
                   lb_job_rank(), path);
    close(file);
    uint64_t checksum = lb_job_total(field ? lb_block_checksum(block, field) : 0);
    lb_job_require(checksum == head.checksum, "%s is damaged: its checksum does not match" CURE,
                   path);
    return (int64_t)head.iteration;
}

/* Opens a new file beside `path`. Gives NULL and sets errno on failure. */
static FILE *open_temporary(const char *path, char temporary[PATH_MAX])
{
    if (snprintf(temporary, PATH_MAX, "%s.%08" PRIx32 ".part", path, arc4random()) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return NULL;
    }
    return fopen(temporary, "wbx");
}

void lb_checkpoint_probe(const char *path)
{
    bool writer = lb_job_rank() == 0;
    struct stat old;
    lb_job_require(!writer || stat(path, &old) != 0 || S_ISREG(old.st_mode),
                   "cannot write %s: it is not a regular file; give --save another name", path);
    char temporary[PATH_MAX];
    FILE *file = writer ? open_temporary(path, temporary) : NULL;
    int cause = errno;
    if (file) {
        fclose(file);
        unlink(temporary);
    }
    lb_job_require(!writer || file, "cannot write %s: %s", path, strerror(cause));
}

static bool write_rows(FILE *file, const lb_block *whole, const float *field)
{
    size_t row = (size_t)whole->count[2];
    for (int i = 1; i <= whole->count[0]; i++)
        for (int j = 1; j <= whole->count[1]; j++)
            if (fwrite(field + lb_block_index(whole, i, j, 1), sizeof *field, row, file) != row)
                return false;
    return true;
}

/* Gives 0, or the errno of what failed. */
static int write_file(const char *path, const header *head, const lb_block *whole,
                      const float *field)
{
    char temporary[PATH_MAX];
    FILE *file = open_temporary(path, temporary);
    if (!file)
        return errno;
    bool written = fwrite(head, sizeof *head, 1, file) == 1 && write_rows(file, whole, field) &&
                   fflush(file) == 0 && fsync(fileno(file)) == 0;
    int cause = written ? 0 : errno;
    if (fclose(file) != 0 || (written && rename(temporary, path) != 0))
        cause = errno;
    if (cause)
        unlink(temporary);
    return cause;
}

/* A plane at a time, which keeps counts within an int. `all` matters on rank 0 only. */
static void gather_from(int rank, const lb_block *own, const float *field, float *all)
{
    lb_block part = lb_block_of(&own->grid, rank), whole = lb_block_whole(&own->grid);
    lb_box source = lb_block_owned(&part), target = source;
    for (int axis = 1; axis < 3; axis++) {
        target.from[axis] += part.start[axis];
        target.to[axis] += part.start[axis];
    }
    int values = part.count[1] * part.count[2];
    float *plane = lb_job_allocate(values * sizeof *plane);
    for (int i = 1; i <= part.count[0]; i++) {
        source.from[0] = i;
        source.to[0] = i + 1;
        target.from[0] = part.start[0] + i;
        target.to[0] = part.start[0] + i + 1;
        if (rank == lb_job_rank())
            lb_block_pack(own, &source, field, plane);
        else
            MPI_Recv(plane, values, MPI_FLOAT, rank, GATHER_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (all)
            lb_block_unpack(&whole, &target, all, plane);
        else
            MPI_Ssend(plane, values, MPI_FLOAT, 0, GATHER_TAG, MPI_COMM_WORLD);
    }
    free(plane);
}

void lb_checkpoint_save(const char *path, const lb_block *block, const float *field,
                        int64_t iteration)
{
    lb_block whole = lb_block_whole(&block->grid);
    header head = {
        .magic = MAGIC,
        .version = VERSION,
        .grid = {whole.count[0] + 2, whole.count[1] + 2, whole.count[2] + 2},
        .iteration = iteration,
        .checksum = lb_job_total(lb_block_checksum(block, field)),
    };
    head.header_checksum = header_checksum_of(&head);

    float *all = lb_job_rank() == 0 ? lb_job_allocate(lb_block_values(&whole) * sizeof *all) : NULL;
    for (int rank = 0; rank < lb_job_ranks(); rank++)
        if (all || rank == lb_job_rank())
            gather_from(rank, block, field, all);
    lb_job_check("gather", !all || lb_block_checksum(&whole, all) == head.checksum,
                 "the field changed on its way to rank 0, so %s is not written", path);
    int cause = all && lb_job_verified() ? write_file(path, &head, &whole, all) : 0;
    free(all);
    lb_job_require(cause == 0, "cannot write %s: %s", path, strerror(cause));
}
