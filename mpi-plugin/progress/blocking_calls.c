#include "mpi-plugin/progress/blocking_calls.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "common/memory.h"

#define MAX_STACK_DEPTH 32

typedef struct {
    bool is_mpi;
    const char *blocking_name; /* the function's name, or NULL if it polls */
} frame_info;

/* These follow "MPI_". Whatever is not listed is taken to poll, which costs some CPU time, and
 * hides a deadlock in it. */
static const char *const blocking_prefixes[] = {
    "Wait",
    "Recv",
    "Mrecv",
    "Probe",
    "Mprobe",
    "Send",
    "Ssend",
    "Rsend",
    "Barrier",
    "Bcast",
    "Gather",
    "Scatter",
    "Allgather",
    "Allreduce",
    "Alltoall",
    "Reduce",
    "Scan",
    "Exscan",
    "Neighbor_",
    "Comm_",
    "Cart_",
    "Intercomm",
    "Win_fence",
    "Win_free",
    "Win_create",
    "Win_allocate",
    "Dist_graph_create",
    "Graph_create",
    "File_open",
    "File_close",
    "Buffer_detach",
    "File_set_",
    "File_sync",
    "File_preallocate",
    "File_seek_shared",
    "File_read_all",
    "File_read_at_all",
    "File_read_ordered",
    "File_write_all",
    "File_write_at_all",
    "File_write_ordered",
};

/* Finding a symbol is slow, and the same few places come up again and again. */
static _Thread_local struct {
    void *address;
    frame_info frame_info;
} cache[127];

bool lb_is_blocking_call(const char *name)
{
    for (size_t i = 0; i < LB_COUNT(blocking_prefixes); i++)
        if (strncmp(name + strlen("MPI_"), blocking_prefixes[i], strlen(blocking_prefixes[i])) == 0)
            return true;
    return false;
}

static frame_info look_up(void *address)
{
    Dl_info symbol;
    if (!dladdr(address, &symbol) || !symbol.dli_sname)
        return (frame_info){0};
    if (strcmp(symbol.dli_sname, "lb_window_wait") == 0) /* our windows, waiting for a reply */
        return (frame_info){true, "a one-sided call"};
    const char *name = symbol.dli_sname + (symbol.dli_sname[0] == 'P');
    if (strncmp(name, "MPI_", 4) != 0)
        return (frame_info){0};
    return (frame_info){true, lb_is_blocking_call(name) ? name : NULL};
}

const char *lb_blocking_caller(void)
{
    void *addresses[MAX_STACK_DEPTH];
    int depth = backtrace(addresses, MAX_STACK_DEPTH);
    for (int i = 0; i < depth; i++) {
        size_t slot = (uintptr_t)addresses[i] % LB_COUNT(cache);
        if (cache[slot].address != addresses[i]) {
            cache[slot].address = addresses[i];
            cache[slot].frame_info = look_up(addresses[i]);
        }
        if (cache[slot].frame_info.is_mpi)
            return cache[slot].frame_info.blocking_name;
    }
    return NULL;
}
