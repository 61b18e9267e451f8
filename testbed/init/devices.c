#include "testbed/init/devices.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "testbed/files.h"
#include "testbed/process.h"

bool lb_in_network(int network, bool (*function)(void *context), void *context)
{
    int home = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
    bool done = home >= 0 && setns(network, CLONE_NEWNET) == 0 && function(context);
    int cause = errno;
    if (home >= 0 && setns(home, CLONE_NEWNET) < 0)
        abort(); /* Every later command of the head node would start in the wrong place. */
    lb_close(&home);
    errno = cause;
    return done;
}

static noreturn void become_batch(int network, const char *program, int input, int output)
{
    lb_start_afresh();
    if (dup2(input, STDIN_FILENO) < 0 || dup2(output, STDERR_FILENO) < 0 ||
        setns(network, CLONE_NEWNET) < 0)
        _exit(LB_EXIT_OWN_FAILURE);
    clearenv();
    setenv("PATH", LB_SYSTEM_PATH, true);
    lb_execute((char *[]){(char *)program, "-batch", "-", NULL});
}

lb_batch lb_batch_start(int network, const char *program, const lb_words *lines)
{
    lb_batch batch = {.program = program, .complaints = -1};
    if (lines->count == 0)
        return batch;
    char *text = lb_words_join(lines->items, "");
    int input = memfd_create("batch", MFD_CLOEXEC);
    batch.complaints = memfd_create("complaints", MFD_CLOEXEC);
    bool prepared =
        batch.complaints >= 0 && pwrite(input, text, strlen(text), 0) == (ssize_t)strlen(text);
    batch.pid = prepared ? fork() : -1;
    batch.cause = errno;
    if (batch.pid == 0)
        become_batch(network, program, input, batch.complaints);
    lb_close(&input);
    free(text);
    return batch;
}

bool lb_batch_finish(lb_batch batch, lb_error *error)
{
    int status = batch.pid == 0 ? 0 : -1;
    if (batch.pid < 0 || (batch.pid > 0 && waitpid(batch.pid, &status, 0) < 0)) {
        lb_fail(error, "cannot run %s: %s", batch.program,
                strerror(batch.pid < 0 ? batch.cause : errno));
    } else if (status != 0) {
        char *words = lb_file_tail(lb_path_of("/proc/self/fd/%d", batch.complaints).text, 3);
        lb_fail(error, "%s failed: %s", batch.program, words);
        free(words);
    }
    lb_close(&batch.complaints);
    return status == 0;
}

typedef struct {
    struct ifreq request;
    int fd;
} tap;

static bool open_tap(void *context)
{
    tap *made = context;
    made->fd = open("/dev/net/tun", O_RDWR | O_CLOEXEC | O_NONBLOCK);
    return made->fd >= 0 && ioctl(made->fd, TUNSETIFF, &made->request) == 0;
}

int lb_devices_add_tap(int network, const char *name, lb_error *error)
{
    tap made = {.request.ifr_flags = IFF_TAP | IFF_NO_PI, .fd = -1};
    snprintf(made.request.ifr_name, sizeof made.request.ifr_name, "%s", name);
    if (!lb_in_network(network, open_tap, &made)) {
        lb_fail(error, "cannot make the tap device %s: %s", name, strerror(errno));
        lb_close(&made.fd);
    }
    return made.fd;
}

typedef struct {
    const char *name;
    int fd;
} listening;

static bool open_listener(void *context)
{
    listening *self = context;
    struct sockaddr_ll address = {.sll_family = AF_PACKET,
                                  .sll_protocol = htons(ETH_P_ALL),
                                  .sll_ifindex = (int)if_nametoindex(self->name)};
    self->fd = address.sll_ifindex ? socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0) : -1;
    setsockopt(self->fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){16 * 1024 * 1024}, sizeof(int));
    setsockopt(self->fd, SOL_SOCKET, SO_TIMESTAMPNS, &(int){1}, sizeof(int));
    setsockopt(self->fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, &(int){1}, sizeof(int));
    setsockopt(self->fd, SOL_PACKET, PACKET_AUXDATA, &(int){1}, sizeof(int));
    return self->fd >= 0 && bind(self->fd, (struct sockaddr *)&address, sizeof address) == 0;
}

int lb_devices_listen(int network, const char *name, lb_error *error)
{
    listening self = {name, -1};
    if (!lb_in_network(network, open_listener, &self)) {
        lb_fail(error, "cannot listen on %s: %s", name, strerror(errno));
        lb_close(&self.fd);
    }
    return self.fd;
}
