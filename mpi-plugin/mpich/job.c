#include "mpi-plugin/mpich/job.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/abi/launch_log.h"
#include "common/abi/mpich_job.h"
#include "common/abi/virtual_time.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/printable.h"
#include "common/process.h"

#define CONTEXTS (UINT16_MAX + 1)
#define BARRIER_REQUEST "cmd=barrier_in\n" /* in PMI 1 */
#define BARRIER_ANSWER "cmd=barrier_out"

typedef char host_name[8];

lb_mpich_job lb_job;
LB_WRAPPER extern lb_mpich_job lb_mpich_own_job __attribute__((alias("lb_job")));

static int hydra;
static host_name *hosts;          /* of each rank, shared */
static _Atomic uint16_t *senders; /* shared, and sparse: only communicators in use take memory */

void lb_job_refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    lb_error why = {0};
    lb_error_set(&why, true, "%s", lb_vformat(format, arguments));
    va_end(arguments);
    const char *log = getenv(LB_LAUNCH_LOG_VARIABLE);
    if (log)
        lb_launch_log_append(log, LB_LAUNCH_REFUSED, why.text);
    lb_give_up(&why);
}

void *lb_job_function(const char *name)
{
    void *function = dlsym(RTLD_NEXT, name);
    if (!function && lb_loaded_mpich())
        function = dlsym(lb_loaded_mpich(), name);
    if (!function)
        lb_job_refuse("the program calls %s, but has loaded no library with it", name);
    return function;
}

static void check_mpi(void)
{
    if (!lb_loaded_mpich())
        lb_job_refuse("the program was not built with MPICH, so under Hydra each rank would run as "
                      "a job of its own; if it is Open MPI's, start it with mpirun.openmpi");
    if (!dlsym(lb_loaded_mpich(), "ucp_worker_progress"))
        lb_job_refuse("this MPICH does not communicate through UCX, so its waits cannot be put on "
                      "the clock; use Debian's, or configure yours with --with-device=ch4:ucx");
    const char *transports = getenv("UCX_TLS");
    if (!transports || fnmatch("?(self,)tcp?(,self)", transports, FNM_EXTMATCH) != 0)
        lb_job_refuse("UCX_TLS is '%s', but only UCX's TCP keeps to the emulated links and the "
                      "clock; leave it at tcp,self",
                      LB_SHOWN(transports ? transports : ""));
    if (getenv("PMI_SPAWNED"))
        lb_job_refuse("MPICH cannot spawn processes over UCX; start all ranks with mpirun");
}

static const char *needed(const char *variable)
{
    const char *value = getenv(variable);
    if (!value)
        lb_job_refuse("a rank has lost the variable %s; start the program with the environment "
                      "that mpirun gives it",
                      variable);
    return value;
}

static uint32_t number_in(const char *variable)
{
    return (uint32_t)strtoul(needed(variable), NULL, 10);
}

/* The file only grows, whichever rank comes first. */
static void map_shared_file(const char *path)
{
    size_t ranks = lb_job.ranks;
    size_t size = ranks * sizeof *hosts;
    if (lb_virtual_time()->is_traced())
        size += ranks * CONTEXTS * ranks * sizeof *senders;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    void *memory = fd < 0 || fallocate(fd, 0, (off_t)size, 1) < 0
                       ? MAP_FAILED
                       : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        lb_job_refuse("rank %u cannot map the job's file %s: %s", lb_job.rank, LB_SHOWN_PATH(path),
                      strerror(errno));
    close(fd);
    madvise(memory, size, MADV_DONTDUMP);
    hosts = memory;
    senders = (void *)(hosts + ranks);
}

void lb_job_join(void)
{
    check_mpi();
    char *path = NULL;
    lb_job = (lb_mpich_job){(uint32_t)strtoul(needed(LB_MPICH_JOB_VARIABLE), &path, 10),
                            number_in("PMI_RANK"), number_in("PMI_SIZE")};
    hydra = (int)number_in("PMI_FD");
    map_shared_file(path + (*path == ':'));
    struct utsname names;
    uname(&names);
    memcpy(hosts[lb_job.rank], names.nodename, strnlen(names.nodename, sizeof *hosts));
}

bool lb_job_shares_host(uint32_t rank)
{
    return memcmp(hosts[rank], hosts[lb_job.rank], sizeof *hosts) == 0;
}

/* Hydra sends nothing unasked, so its answer is all that can be read. */
void lb_job_barrier(void (*progress)(void))
{
    bool asked = lb_write_all(hydra, BARRIER_REQUEST, strlen(BARRIER_REQUEST));
    while (asked && progress && poll(&(struct pollfd){hydra, POLLIN, 0}, 1, 0) <= 0)
        progress();
    char answer[128] = "";
    size_t size = 0;
    for (ssize_t more = 0; asked && !strchr(answer, '\n'); size += more > 0 ? (size_t)more : 0) {
        more = read(hydra, answer + size, sizeof answer - 1 - size);
        asked = more > 0 || (more < 0 && errno == EINTR);
    }
    if (strncmp(answer, BARRIER_ANSWER, strlen(BARRIER_ANSWER)) != 0)
        lb_give_up(&(lb_error){.text = "a rank has lost its connection to Hydra"});
}

_Atomic uint16_t *lb_job_sender(uint32_t receiver, uint16_t context, uint16_t rank_in_context)
{
    return &senders[((size_t)receiver * CONTEXTS + context) * lb_job.ranks +
                    rank_in_context % lb_job.ranks];
}
