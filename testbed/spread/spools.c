#include "testbed/spread/spools.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/abi/spool.h"
#include "testbed/init/tracing.h"
#include "testbed/spread/message.h"

typedef struct {
    int fd;
    off_t chunks;
} whole_spool;

/* The last chunk of a spool may be short. */
static bool append(whole_spool *whole, const char *chunk, size_t size, lb_error *error)
{
    errno = ENOSPC;
    return pwrite(whole->fd, chunk, size, whole->chunks++ * (off_t)LB_CHUNK_SIZE) ==
               (ssize_t)size ||
           lb_fail(error, "cannot gather the recordings: %s; set TMPDIR to a larger disk",
                   strerror(errno));
}

static bool copy_own(whole_spool *whole, int spool, lb_error *error)
{
    static char chunk[LB_CHUNK_SIZE];
    ssize_t size = 0;
    while ((size = pread(spool, chunk, sizeof chunk, whole->chunks * (off_t)sizeof chunk)) > 0)
        if (!append(whole, chunk, (size_t)size, error))
            return false;
    return size == 0 || lb_fail(error, "cannot read the recording: %s", strerror(errno));
}

static bool copy_workers(whole_spool *whole, const lb_cluster *cluster, uint32_t machine,
                         lb_error *error)
{
    int socket = -1;
    lb_init_request request = {.operation = LB_INIT_WORKER_SPOOL, .machine = {machine}};
    bool ok = lb_init_call(cluster->socket, &request, NULL, &socket, error);
    for (lb_peer_message piece = {.size = 1}; ok && piece.size > 0; free(piece.bytes))
        ok = (lb_peer_receive(socket, &piece, error) ||
              lb_machine_blame(cluster->machines.items[machine].name, error)) &&
             (!piece.size || append(whole, piece.bytes, piece.size, error));
    lb_close(&socket);
    return ok;
}

bool lb_spools_gather(const lb_cluster *cluster, int *spool, lb_error *error)
{
    if (!lb_has_workers(&cluster->machines))
        return true;
    whole_spool whole = {.fd = lb_tracing_make_spool(lb_cluster_owner(cluster), error)};
    bool ok = whole.fd >= 0 && copy_own(&whole, *spool, error);
    for (uint32_t machine = 1; machine < cluster->machines.count && ok; machine++)
        ok = copy_workers(&whole, cluster, machine, error);
    lb_close(spool);
    if (ok)
        *spool = whole.fd;
    else
        lb_close(&whole.fd);
    return ok;
}
