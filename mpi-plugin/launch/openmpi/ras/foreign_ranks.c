#include "mpi-plugin/launch/openmpi/ras/foreign_ranks.h"

#include <errno.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "opal/util/opal_environ.h"
#include "orte/util/proc_info.h"

#include "common/descriptors.h"
#include "common/memory.h"

static int listener = -1;
static opal_event_t connected;
static void (*on_found)(const lb_error *why);

static void on_connection(int fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    on_found(&(lb_error){.text = "the program was built with another MPI, such as MPICH, so each "
                                 "rank would run as a job of its own; build it again with Open "
                                 "MPI's mpicc, mpicxx or mpifort"});
}

bool lb_foreign_watch(orte_job_t *job, void (*found)(const lb_error *why), lb_error *error)
{
    /* Every address is one of the cluster's own, and listen() picks a free port. */
    struct sockaddr_in address = {0};
    listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0 || listen(listener, SOMAXCONN) < 0 ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0) {
        lb_fail(error, "cannot listen for ranks of another MPI: %s", strerror(errno));
        lb_close(&listener);
        return false;
    }
    char *place = lb_format("%s:%u", orte_process_info.nodename, ntohs(address.sin_port));
    for (int i = 0; i < job->apps->size; i++) {
        orte_app_context_t *app = opal_pointer_array_get_item(job->apps, i);
        if (app && (job->num_apps > 1 || app->num_procs != 1)) /* One rank is right by itself. */
            opal_setenv("PMI_PORT", place, true, &app->env);
    }
    free(place);
    on_found = found;
    opal_event_set(orte_event_base, &connected, listener, OPAL_EV_READ, on_connection, NULL);
    opal_event_add(&connected, NULL);
    return true;
}

void lb_foreign_stop(void)
{
    if (listener >= 0)
        opal_event_del(&connected);
    lb_close(&listener);
}
