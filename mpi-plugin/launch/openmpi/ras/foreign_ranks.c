#include "mpi-plugin/launch/openmpi/ras/foreign_ranks.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>

#include "common/descriptors.h"
#include "common/memory.h"

const lb_error lb_foreign_refusal = {
    .text = "the program was built with another MPI, such as MPICH, so each rank would run as a "
            "job of its own; start it with mpirun.mpich, or build it again with Open MPI's mpicc"};

int lb_foreign_listen(const char *node, char **place, lb_error *error)
{
    /* Every address is one of the cluster's own, and listen() picks a free port. */
    struct sockaddr_in address = {0};
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0 || listen(listener, SOMAXCONN) < 0 ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0) {
        lb_fail(error, "cannot listen for ranks of another MPI: %s", strerror(errno));
        lb_close(&listener);
        return -1;
    }
    *place = lb_format("%s:%u", node, ntohs(address.sin_port));
    return listener;
}
