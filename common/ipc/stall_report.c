#include "common/ipc/stall_report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/abi/virtual_time.h"
#include "common/ipc/loop.h"
#include "common/log.h"
#include "common/memory.h"

struct lb_waits_listener {
    lb_ipc_listener *listener;
    struct sockaddr_un address;
    lb_waits_describe *describe;
    void *context;
};

/* What does not fit in the socket's buffer is cut off, so an asker can never hold the loop up. */
void lb_waits_answer(int connection, lb_waits_describe *describe, void *context)
{
    lb_virtual_time()->enter_library(LB_WAITS_VARIABLE);
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (out) {
        describe(context, out);
        if (ftell(out) == 0)
            fputs("waits for nothing\n", out);
        fclose(out);
        send(connection, text, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    free(text);
    close(connection);
    lb_virtual_time()->leave_library();
}

static void answer(void *context, int connection)
{
    const lb_waits_listener *waits = context;
    lb_waits_answer(connection, waits->describe, waits->context);
}

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static bool is_dead_socket(const struct sockaddr_un *address)
{
    struct stat status;
    if (lstat(address->sun_path, &status) < 0 || !S_ISSOCK(status.st_mode))
        return false;
    int fd = new_socket();
    bool is_dead =
        connect(fd, (const struct sockaddr *)address, sizeof *address) < 0 && errno == ECONNREFUSED;
    close(fd);
    return is_dead;
}

/* False with errno set. */
static bool bind_to_free_name(int fd, const char *folder, const char *name,
                              struct sockaddr_un *address)
{
    for (unsigned number = 1;; number++) {
        char suffix[16] = "";
        if (number > 1)
            snprintf(suffix, sizeof suffix, "-%u", number);
        int length =
            snprintf(address->sun_path, sizeof address->sun_path, "%s/%s%s", folder, name, suffix);
        if (length >= (int)sizeof address->sun_path) {
            errno = ENAMETOOLONG;
            return false;
        }
        if (is_dead_socket(address))
            unlink(address->sun_path);
        if (bind(fd, (struct sockaddr *)address, sizeof *address) == 0)
            return true;
        if (errno != EADDRINUSE)
            return false;
    }
}

int lb_waits_open(const char *name, struct sockaddr_un *address)
{
    const char *folder = getenv(LB_WAITS_VARIABLE);
    if (!folder || !*folder)
        return -1;
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int fd = new_socket();
    if (fd >= 0 && bind_to_free_name(fd, folder, name, address) && listen(fd, SOMAXCONN) == 0) {
        chmod(address->sun_path, 0666);
        return fd;
    }
    lb_log("cannot listen as %s in %s: %s; check " LB_WAITS_VARIABLE, name, folder,
           strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

lb_waits_listener *lb_waits_listen(struct event_base *loop, const char *name,
                                   lb_waits_describe *describe, void *context)
{
    lb_virtual_time()->enter_library(LB_WAITS_VARIABLE);
    struct sockaddr_un address;
    int fd = lb_waits_open(name, &address);
    lb_waits_listener *waits = fd < 0 ? NULL : lb_malloc(sizeof *waits);
    if (waits)
        *waits = (lb_waits_listener){lb_ipc_listener_new(loop, fd, answer, waits), address,
                                     describe, context};
    lb_virtual_time()->leave_library();
    return waits;
}

void lb_waits_close(lb_waits_listener *listener)
{
    if (!listener)
        return;
    lb_virtual_time()->enter_library(LB_WAITS_VARIABLE);
    unlink(listener->address.sun_path);
    lb_ipc_listener_free(listener->listener);
    free(listener);
    lb_virtual_time()->leave_library();
}
