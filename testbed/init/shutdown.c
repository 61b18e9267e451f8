#include "testbed/init/shutdown.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"

#define MAX_CLOSING_THREADS 64

/* The kernel takes some 10 ms over closing a packet socket, and a dying switch closes its ports'
 * one after another. So init takes copies of them before it kills the switches, where that is
 * allowed, and then closes the copies in parallel. */
typedef struct {
    int *fds;
    size_t count;
    _Atomic size_t closed;
} sockets;

static void hold_packet_sockets(sockets *held, pid_t pid)
{
    int process = pidfd_open(pid, 0);
    lb_strv numbers = lb_folder_list(lb_path_of("/proc/%d/fd", pid).text);
    held->fds = lb_realloc(held->fds, held->count + numbers.count + 1, sizeof *held->fds);
    for (size_t i = 0; i < numbers.count; i++) {
        int fd = pidfd_getfd(process, (int)strtol(numbers.items[i], NULL, 10), 0);
        int domain = 0;
        getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain});
        if (domain == AF_PACKET)
            held->fds[held->count++] = fd;
        else
            lb_close(&fd);
    }
    lb_strv_clear(&numbers);
    lb_close(&process);
}

static void *close_some(void *context)
{
    sockets *held = context;
    for (size_t next = 0; (next = held->closed++) < held->count;)
        close(held->fds[next]);
    return NULL;
}

void lb_shutdown_processes(const lb_supervisor *supervisor)
{
    sockets held = {0};
    for (size_t i = 0; i < supervisor->count; i++)
        if (supervisor->daemons[i].pid && supervisor->daemons[i].node)
            hold_packet_sockets(&held, supervisor->daemons[i].pid);
    if (getpid() == 1)
        kill(-1, SIGKILL);
    while (wait(NULL) > 0)
        continue;
    pthread_t closers[MAX_CLOSING_THREADS];
    size_t started = 0;
    while (started < MAX_CLOSING_THREADS && started < held.count &&
           pthread_create(&closers[started], NULL, close_some, &held) == 0)
        started++;
    while (started > 0)
        pthread_join(closers[--started], NULL);
    free(held.fds);
}
