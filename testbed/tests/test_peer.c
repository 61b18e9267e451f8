/* Connections between machines, on loopback. */
#include "common/tests/unit.h"

#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "testbed/spread/message.h"
#include "testbed/spread/peer.h"

#define PATIENCE_MS 60000

static lb_secret secret;
static lb_gate *gate;
static uint16_t port;

typedef struct {
    lb_secret secret;
    int socket;
    lb_error error;
} caller;

static int set_up(void **state)
{
    (void)state;
    lb_error error;
    return !lb_secret_make(&secret, &error) ||
           !(gate = lb_gate_open(&secret, (lb_port_range){0}, &port, &error));
}

static int tear_down(void **state)
{
    (void)state;
    lb_gate_close(gate);
    return 0;
}

static void *call(void *context)
{
    caller *self = context;
    self->socket = lb_peer_connect("127.0.0.1", port, &self->secret, true, -1, &self->error);
    return NULL;
}

static int take_next(void)
{
    assert_int_equal(poll(&(struct pollfd){lb_gate_fd(gate), POLLIN, 0}, 1, PATIENCE_MS), 1);
    return lb_gate_take(gate);
}

static int connect_plainly(void)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    return fd;
}

static void a_silent_stranger_holds_nobody_up(void **state)
{
    (void)state;
    int stranger = connect_plainly();
    caller worker = {.secret = secret};
    pthread_t thread;
    pthread_create(&thread, NULL, call, &worker);
    int admitted = -1;
    while (admitted < 0)
        admitted = take_next();
    pthread_join(thread, NULL);
    lb_peer_message message;
    assert_true(lb_peer_send_number(worker.socket, LB_PEER_JOIN, 7));
    assert_true(lb_peer_receive(admitted, &message, &worker.error));
    assert_int_equal(lb_peer_number(&message), 7);
    free(message.bytes);
    close(stranger);
    close(admitted);
    close(worker.socket);
}

static void a_caller_refuses_a_gate_of_another_run(void **state)
{
    (void)state;
    caller worker;
    assert_true(lb_secret_make(&worker.secret, &worker.error));
    pthread_t thread;
    pthread_create(&thread, NULL, call, &worker);
    for (int step = 0; step < 3; step++) /* the connection, the nonce and the end */
        assert_int_equal(take_next(), -1);
    pthread_join(thread, NULL);
    assert_int_equal(worker.socket, -1);
    assert_contains(worker.error.text, "does not know the run's secret");
}

static void the_gates_own_proof_does_not_open_it(void **state)
{
    (void)state;
    int stranger = connect_plainly();
    char tokens[2][32] = {0};
    assert_int_equal(send(stranger, tokens[0], sizeof tokens[0], 0), sizeof tokens[0]);
    for (int step = 0; step < 2; step++)
        assert_int_equal(take_next(), -1);
    assert_int_equal(recv(stranger, tokens, sizeof tokens, MSG_WAITALL), sizeof tokens);
    assert_int_equal(send(stranger, tokens[1], sizeof tokens[1], 0), sizeof tokens[1]);
    assert_int_equal(take_next(), -1);
    assert_int_equal(recv(stranger, tokens, 1, 0), 0);
    close(stranger);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_silent_stranger_holds_nobody_up, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_caller_refuses_a_gate_of_another_run, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_gates_own_proof_does_not_open_it, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
