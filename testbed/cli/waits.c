/* `lambdabed waits`: asks every socket in the state folder's LB_STATE_WAITS what its process waits
 * for, and prints the answers.
 *
 * It is for a cluster that has stalled, so it needs no answer from init or the controller. All
 * sockets are asked at once, so stopped processes cost one timeout together. */
#include <errno.h>
#include <event2/buffer.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/memory.h"
#include "common/printable.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/cluster.h"

#define CLOCK_SOCKET "clock"
#define TIMEOUT_SECONDS 2
#define MAX_ANSWER_MIB 16
#define MAX_LINE 4096

typedef struct {
    const char *name;
    int fd;    /* -1 once the answer has ended */
    int cause; /* the errno of a failure, or 0 */
    struct evbuffer *answer;
} query;

/* There is a socket for each rank. */
static void allow_many_descriptors(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

/* The cluster's user may write to the folder, and this may run as root. So it connects through a
 * descriptor of the folder's entry itself, and never to where a symbolic link leads. */
static query ask(const char *folder, const char *name)
{
    query asked = {.name = name, .fd = -1, .answer = evbuffer_new()};
    int entry = open(lb_path_of("%s/%s", folder, name).text, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", entry);
    if (entry >= 0)
        asked.fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (asked.fd < 0 || connect(asked.fd, (struct sockaddr *)&address, sizeof address) < 0) {
        asked.cause = errno;
        lb_close(&asked.fd);
    }
    lb_close(&entry);
    return asked;
}

static void read_more(query *asked)
{
    int size = evbuffer_read(asked->answer, asked->fd, -1);
    if (size < 0 && errno != EAGAIN && errno != EINTR)
        asked->cause = errno;
    if (evbuffer_get_length(asked->answer) > (size_t)MAX_ANSWER_MIB << 20)
        asked->cause = EMSGSIZE;
    if (size == 0 || asked->cause)
        lb_close(&asked->fd);
}

static void await_answers(query *queries, size_t count)
{
    lb_time deadline = lb_now() + TIMEOUT_SECONDS * LB_SECOND;
    struct pollfd *watched = lb_calloc(count, sizeof *watched);
    while (lb_now() < deadline) {
        bool any_open = false;
        for (size_t i = 0; i < count; i++) {
            watched[i] = (struct pollfd){.fd = queries[i].fd, .events = POLLIN};
            any_open |= queries[i].fd >= 0;
        }
        if (!any_open)
            break;
        poll(watched, count, lb_poll_timeout(lb_now(), deadline));
        for (size_t i = 0; i < count; i++)
            if (watched[i].revents)
                read_more(&queries[i]);
    }
    free(watched);
}

/* A process that was killed leaves its socket behind, and one that exits may just have removed it.
 */
static bool is_dead(const query *asked)
{
    return asked->cause == ECONNREFUSED || asked->cause == ENOENT ||
           (asked->cause == ECONNRESET && evbuffer_get_length(asked->answer) == 0);
}

static void print_answer(const query *asked)
{
    size_t size = evbuffer_get_length(asked->answer);
    const char *text = (const char *)evbuffer_pullup(asked->answer, -1);
    printf("%s:\n", LB_SHOWN_PATH(asked->name));
    if (size > 0 && text[size - 1] != '\n')
        evbuffer_add(asked->answer, "\n", 1);
    for (char *line = NULL; (line = evbuffer_readln(asked->answer, NULL, EVBUFFER_EOL_LF));) {
        char shown[MAX_LINE];
        printf("  %s\n", lb_printable(line, shown, sizeof shown));
        free(line);
    }
    /* EAGAIN means that earlier connections, which were never accepted, fill the backlog. */
    if (asked->fd >= 0 || asked->cause == EAGAIN)
        printf("  no %s within %d seconds; the process may be stopped or busy\n",
               size > 0 ? "end of the answer" : "answer", TIMEOUT_SECONDS);
    else if (asked->cause)
        printf("  cannot read its answer: %s\n", strerror(asked->cause));
}

static void ask_all(const char *folder)
{
    lb_strv names = lb_folder_list(folder);
    query *queries = lb_calloc(names.count + 1, sizeof *queries);
    size_t count = 0;
    queries[count++] = ask(folder, CLOCK_SOCKET);
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i], CLOCK_SOCKET) != 0)
            queries[count++] = ask(folder, names.items[i]);
    await_answers(queries, count);
    for (size_t i = 0; i < count; i++) {
        if (!is_dead(&queries[i]))
            print_answer(&queries[i]);
        lb_close(&queries[i].fd);
        evbuffer_free(queries[i].answer);
    }
    free(queries);
    lb_strv_clear(&names);
}

static bool show_waits(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)status;
    lb_cluster cluster;
    bool absent = false;
    if (!lb_cluster_connect(&cluster, arguments->options[LB_OPTION_NAME], &absent, error))
        return false;
    bool allowed = lb_cluster_check_owner(&cluster, "see what all jobs wait for", error);
    allow_many_descriptors();
    if (allowed)
        ask_all(lb_state_path(cluster.name, LB_STATE_WAITS).text);
    lb_cluster_close(&cluster);
    return allowed;
}

const lb_verb lb_verb_waits = {
    .name = "waits",
    .usage = "[OPTIONS]",
    .summary = "Show what each thread, relay and board of a stalled cluster waits for",
    .example = "lambdabed waits --name lab",
    .options = LB_TAKES(NAME),
    .act = show_waits,
};
