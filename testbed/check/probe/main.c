/* lambdabed-probe: does `lambdabed check`'s measuring on one host. Its standard input is a socket
 * for common/ipc/channel.h. It first says {"port", "datagram_port", "board_port"}, and then answers
 * until that closes:
 *   flows    "flows", as in testbed/check/probe/transfers.h -> "flows"
 *   datagrams  as in testbed/check/probe/datagrams.h -> "arrivals"
 *   control  "request": for the controller -> "seconds" that its answer took
 *   pause    "seconds"
 *   shout    "from": an address, "bytes": sends one datagram from it that no host is meant to take
 *   signal   "host", "port", "count": sends so many signals round the ring
 *   listen   "count", "patience" -> "hops": the boards that each of those has passed
 * A request with "releases" is answered twice: at once, and when it is done. It begins on a signal
 * from the semaphore that is all probes' standard output, which it first raises by that number. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/abi/routes.h"
#include "common/ipc/channel.h"
#include "common/process.h"
#include "common/strv.h"
#include "testbed/check/probe/datagrams.h"
#include "testbed/check/probe/transfers.h"
#include "topologies/model/topology.h"
#include "transport/awg/client/client.h"

#define NOBODY (LB_OPTICAL_NETWORK | 0xff01)
#define DISCARD_PORT 9

static lb_board *board;

static json_t *shout(const json_t *request, lb_error *error)
{
    static const char zeros[512];
    struct sockaddr_in from = {.sin_family = AF_INET,
                               .sin_addr.s_addr =
                                   htonl((uint32_t)lb_json_integer(request, "from"))};
    struct sockaddr_in to = {
        .sin_family = AF_INET, .sin_port = htons(DISCARD_PORT), .sin_addr.s_addr = htonl(NOBODY)};
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool sent = (bind(fd, (struct sockaddr *)&from, sizeof from) == 0 &&
                 sendto(fd, zeros, (size_t)lb_json_integer(request, "bytes") % sizeof zeros, 0,
                        (struct sockaddr *)&to, sizeof to) >= 0) ||
                lb_fail(error, "cannot send: %s", strerror(errno));
    close(fd);
    return sent ? json_object() : NULL;
}

static json_t *send_signals(const json_t *request, lb_error *error)
{
    lb_awg_signal signal = {.host = (uint32_t)lb_json_integer(request, "host"),
                            .port = (uint32_t)lb_json_integer(request, "port")};
    for (long long i = 0; i < lb_json_integer(request, "count"); i++)
        if (!lb_board_write(board, 0, NULL, 0, &signal, error))
            return NULL;
    return json_object();
}

static json_t *await_signals(const json_t *request, lb_error *error)
{
    lb_time deadline =
        lb_now() + (lb_time)(json_number_value(json_object_get(request, "patience")) * LB_SECOND);
    json_t *hops = json_array();
    lb_awg_signal signal = {0};
    lb_board_news news = LB_BOARD_CHANGED;
    while (news != LB_BOARD_QUIET &&
           (long long)json_array_size(hops) < lb_json_integer(request, "count") &&
           lb_board_check(board, error))
        if ((news = lb_board_await(board, deadline, &signal)) == LB_BOARD_SIGNAL)
            json_array_append_new(hops, json_integer(signal.hops));
    return json_pack("{so}", "hops", hops);
}

static json_t *time_controller(const json_t *request, lb_error *error)
{
    const char *path = getenv(LB_CONTROL_VARIABLE);
    lb_channel *controller = lb_channel_connect(path ? path : "", error);
    lb_time began = lb_now();
    json_t *reply =
        controller ? lb_channel_call(controller, json_incref(json_object_get(request, "request")),
                                     LB_NEVER, error)
                   : NULL;
    double seconds = (double)(lb_now() - began) / LB_SECOND;
    lb_channel_close(controller);
    json_decref(reply);
    return reply ? json_pack("{sf}", "seconds", seconds) : NULL;
}

static json_t *pause_for(const json_t *request)
{
    double seconds = json_number_value(json_object_get(request, "seconds"));
    struct timespec length = lb_timespec_of((lb_time)(seconds * LB_SECOND) + 1);
    nanosleep(&length, NULL);
    return json_object();
}

static json_t *answer(const json_t *request, lb_error *error)
{
    const char *op = lb_json_text(request, "op");
    if (strcmp(op, "flows") == 0)
        return json_pack("{so}", "flows", lb_flows_make(json_object_get(request, "flows")));
    if (strcmp(op, "datagrams") == 0)
        return json_pack("{so}", "arrivals", lb_datagrams_exchange(request, error));
    if (strcmp(op, "control") == 0)
        return time_controller(request, error);
    if (strcmp(op, "pause") == 0)
        return pause_for(request);
    if (strcmp(op, "shout") == 0)
        return shout(request, error);
    lb_fail(error, "the host has no board");
    return board ? (strcmp(op, "signal") == 0 ? send_signals : await_signals)(request, error)
                 : NULL;
}

static bool reply(lb_channel *channel, json_t *body, lb_error *error)
{
    body = body ? body : lb_reply_from_error(error);
    json_object_update_missing_new(body, json_pack("{sb}", "ok", true));
    bool sent = lb_channel_send(channel, body, error);
    json_decref(body);
    return sent;
}

static bool await_signal(lb_channel *channel, const json_t *request, lb_error *error)
{
    const json_t *releases = json_object_get(request, "releases");
    return !releases ||
           (reply(channel, json_object(), error) &&
            eventfd_write(STDOUT_FILENO, (eventfd_t)json_integer_value(releases)) == 0 &&
            eventfd_read(STDOUT_FILENO, &(eventfd_t){0}) == 0);
}

int main(void)
{
    lb_error error;
    lb_channel *channel = lb_channel_adopt(STDIN_FILENO, "the check");
    board = lb_board_open(getenv(LB_BOARDS_VARIABLE), &error);
    unsigned port = lb_flows_serve(&error);
    unsigned datagram_port = port ? lb_datagrams_open(&error) : 0;
    bool ok = reply(channel,
                    datagram_port ? json_pack("{si si sI}", "port", (int)port, "datagram_port",
                                              (int)datagram_port, "board_port",
                                              (json_int_t)(board ? lb_board_about(board)->port : 0))
                                  : NULL,
                    &error);
    for (json_t *request = NULL; ok && lb_channel_receive(channel, LB_NEVER, &request, &error);
         json_decref(request))
        ok = await_signal(channel, request, &error) &&
             reply(channel, answer(request, &error), &error);
    lb_channel_close(channel);
    return 0;
}
