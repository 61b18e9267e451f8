/* lambdabed-probe: makes the measurements of `lambdabed check` on one host, in emulated time.
 * protocol.h has its requests. Its standard input is the socket on which they come, and it ends
 * when that closes. Its standard output is the semaphore that all probes share. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/abi/awg_model.h"
#include "common/abi/routes.h"
#include "common/ipc/channel.h"
#include "common/ipc/server.h"
#include "common/log.h"
#include "common/memory.h"
#include "testbed/check/probe/datagrams.h"
#include "testbed/check/probe/transfers.h"
#include "transport/awg/client/client.h"

/* The request and the reply are the records of its operation. */
typedef bool handler(const void *request, void *reply, lb_error *error);

static lb_ipc_connection *connection;
static lb_board *board; /* or NULL */

static json_t *success(const lb_record_type *type, const void *reply)
{
    json_t *message = type ? lb_record_encode(type, reply) : json_object();
    json_object_set_new(message, "ok", json_true());
    return message;
}

static bool on_transfer(const void *request, void *reply, lb_error *error)
{
    (void)error;
    lb_transfers_run(request, reply);
    return true;
}

static bool on_datagrams(const void *request, void *reply, lb_error *error)
{
    const lb_datagram_request *round = request;
    lb_ipc_connection_push(connection, success(NULL, NULL));
    if (eventfd_write(STDOUT_FILENO, round->releases) != 0 ||
        eventfd_read(STDOUT_FILENO, &(eventfd_t){0}) != 0)
        return lb_fail(error, "cannot wait for the other probes: %s", strerror(errno));
    return lb_datagrams_exchange(round, reply, error);
}

static bool on_marker(const void *request, void *reply, lb_error *error)
{
    (void)reply;
    return lb_datagrams_send_marker(request, error);
}

static bool on_sleep(const void *request, void *reply, lb_error *error)
{
    (void)reply, (void)error;
    struct timespec length = lb_timespec_of(((const lb_probe_duration *)request)->time);
    nanosleep(&length, NULL);
    return true;
}

static bool on_control(const void *request, void *reply, lb_error *error)
{
    const lb_control_request *asked = request;
    const char *path = getenv(LB_CONTROL_VARIABLE);
    lb_channel *controller = lb_channel_connect(path ? path : "", error);
    if (!controller)
        return false;
    lb_time began = lb_now();
    json_t *answer = lb_channel_call(controller, json_incref(asked->request), LB_NEVER, error);
    ((lb_probe_duration *)reply)->time = lb_now() - began;
    lb_channel_close(controller);
    json_decref(answer);
    return answer;
}

static bool has_board(lb_error *error)
{
    return board || lb_fail(error, "the host has no board");
}

static bool on_signal(const void *request, void *reply, lb_error *error)
{
    (void)reply;
    const lb_signal_request *asked = request;
    lb_awg_signal signal = {.host = asked->host, .port = asked->port};
    bool ok = has_board(error);
    for (uint32_t i = 0; i < asked->count && ok; i++)
        ok = lb_board_write(board, 0, NULL, 0, &signal, error);
    return ok;
}

static bool on_listen(const void *request, void *reply, lb_error *error)
{
    const lb_listen_request *asked = request;
    lb_listen_reply *heard = reply;
    if (!has_board(error))
        return false;
    lb_time deadline = lb_now() + asked->timeout;
    heard->hops = lb_calloc(asked->count, sizeof *heard->hops);
    while (heard->count < asked->count && lb_board_check(board, error)) {
        lb_awg_signal signal = {0};
        lb_board_wait_result event = lb_board_await(board, deadline, &signal);
        if (event == LB_BOARD_QUIET)
            break;
        if (event == LB_BOARD_SIGNAL)
            heard->hops[heard->count++] = signal.hops;
    }
    return true;
}

static const struct {
    const lb_probe_operation *operation;
    handler *handle;
} handlers[] = {
    {&lb_probe_transfer, on_transfer}, {&lb_probe_datagrams, on_datagrams},
    {&lb_probe_marker, on_marker},     {&lb_probe_sleep, on_sleep},
    {&lb_probe_control, on_control},   {&lb_probe_signal, on_signal},
    {&lb_probe_listen, on_listen},
};

static json_t *answer_with(const lb_probe_operation *operation, handler *handle,
                           const json_t *message)
{
    lb_error error;
    void *request = lb_calloc(1, operation->request->size);
    void *reply = operation->reply ? lb_calloc(1, operation->reply->size) : NULL;
    lb_debug("request: %s", operation->name);
    bool ok = lb_record_decode(operation->request, message, request, &error) &&
              handle(request, reply, &error);
    json_t *answer = ok ? success(operation->reply, reply) : lb_reply_from_error(&error);
    lb_record_clear(operation->request, request);
    if (reply)
        lb_record_clear(operation->reply, reply);
    free(request);
    free(reply);
    return answer;
}

/* Nothing else waits in the loop, so a handler may block. */
static void on_request(void *context, json_t *message)
{
    (void)context;
    const char *op = json_string_value(json_object_get(message, "op"));
    for (size_t i = 0; op && i < LB_COUNT(handlers); i++) {
        if (strcmp(op, handlers[i].operation->name) == 0) {
            lb_ipc_connection_reply(
                connection, answer_with(handlers[i].operation, handlers[i].handle, message));
            return;
        }
    }
    lb_ipc_connection_refuse(connection, &(lb_error){.text = "the probe has no such operation"});
}

static void on_finished(void *base)
{
    event_base_loopbreak(base);
}

static json_t *open_ports(void)
{
    lb_error error;
    board = lb_board_open(getenv(LB_BOARDS_VARIABLE), &error);
    lb_probe_hello hello = {.board_port = board ? lb_board_about(board)->port : 0};
    hello.tcp_port = lb_transfers_serve(&error);
    hello.udp_port = hello.tcp_port ? lb_datagrams_open(&error) : 0;
    return hello.udp_port ? success(&lb_probe_hello_type, &hello) : lb_reply_from_error(&error);
}

int main(void)
{
    static const lb_ipc_connection_handlers callbacks = {.request = on_request,
                                                         .finished = on_finished};
    struct event_base *base = event_base_new();
    if (!base)
        return EXIT_FAILURE;
    evutil_make_socket_nonblocking(STDIN_FILENO);
    connection = lb_ipc_connection_new(base, STDIN_FILENO, &callbacks, base);
    lb_ipc_connection_push(connection, open_ports());
    event_base_dispatch(base);
    lb_ipc_connection_free(connection);
    event_base_free(base);
    return 0;
}
