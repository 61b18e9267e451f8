/* The whole controller in one thread, between fake switches and clients on real sockets. */
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/ipc/loop.h"
#include "common/ipc/server.h"
#include "common/membership.h"
#include "common/memory.h"
#include "controller/api/api.h"
#include "controller/tests/fixtures.h"

#define ADD(a, b) "{'op':'circuit-add','a':'" a "','b':'" b "'}\n"
#define DEL(a, b) "{'op':'circuit-del','a':'" a "','b':'" b "'}\n"
#define LIST "{'op':'circuit-list'}\n"
#define STATUS "{'op':'status'}\n"
#define COUNTERS "{'op':'counters'}\n"
#define ROUTES "{'op':'routes','rank':1,'hosts':['h0','h1','h2','h3']}\n"
#define VIA_H0 "'routes':[{'to':2,'via':0},{'to':3,'via':0}]"

static char folder[] = "/tmp/lambdabed-api-XXXXXX";
static struct event_base *base;
static lb_topology *topology;
static lb_controller *controller;
static lb_api *api;
static lb_link_counters counters[64];
static lb_stream *clients[3];
static struct peer {
    fake_switch fake;
    lb_stream *stream;
    bool silent;
} switches[4], *const optical = &switches[3];

static int open_socket(const char *name, bool listening)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, name, strlen(name));
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (listening)
        assert_true(bind(fd, (void *)&address, sizeof address) == 0 && listen(fd, 16) == 0);
    else
        assert_int_equal(connect(fd, (void *)&address, sizeof address), 0);
    return fd;
}

static void serve_peer(void *context)
{
    struct peer *peer = context;
    if (!peer || peer->silent)
        return;
    fake_switch_serve(&peer->fake, peer->stream->input, peer->stream->output);
    lb_stream_flush(peer->stream);
}

/* The set-up time is 0, so this is all that can happen before a request times out. */
static void settle(void)
{
    for (size_t i = 0; i < LB_COUNT(switches); i++)
        lb_stream_wake(switches[i].stream, 0);
    for (int turn = 0; turn < 10; turn++)
        event_base_loop(base, EVLOOP_NONBLOCK);
}

/* The tests write JSON with single quotes. */
static char *requote(char *text, char from, char to)
{
    for (char *at = text; (at = strchr(at, from));)
        *at = to;
    return text;
}

static void say(size_t client, const char *text)
{
    char *line = requote(lb_strdup(text), '\'', '"');
    evbuffer_add(clients[client]->output, line, strlen(line));
    free(line);
    lb_stream_flush(clients[client]);
}

/* The client's next line must hold the text; for NULL there must be none. */
static void hears(size_t client, const char *text)
{
    settle();
    char *line = evbuffer_readln(clients[client]->input, NULL, EVBUFFER_EOL_LF);
    assert_int_equal(line != NULL, text != NULL);
    if (line && text)
        assert_contains(requote(line, '"', '\''), text);
    free(line);
}

static void call(const char *request, const char *reply)
{
    say(0, request);
    hears(0, reply);
}

static lb_stream *new_client(void)
{
    return lb_stream_new(base, open_socket("control", false), SIZE_MAX, serve_peer, NULL);
}

static void start(void)
{
    lb_error error;
    lb_controller_settings settings = {topology,
                                       "state",
                                       2,
                                       true,
                                       .openflow_fd = open_socket("openflow", true),
                                       .counters = counters};
    controller = lb_controller_new(base, &settings, &error);
    assert_non_null(controller);
    api = lb_api_new(base, open_socket("control", true), controller, LB_NO_USER);
    for (size_t i = 0; i < LB_COUNT(switches); i++)
        switches[i].stream =
            lb_stream_new(base, open_socket("openflow", false), SIZE_MAX, serve_peer, &switches[i]);
    for (size_t i = 0; i < LB_COUNT(clients); i++)
        clients[i] = new_client();
}

static void stop(void)
{
    lb_api_free(api);
    lb_controller_free(controller);
    for (size_t i = 0; i < LB_COUNT(switches); i++)
        lb_stream_free(switches[i].stream);
    for (size_t i = 0; i < LB_COUNT(clients); i++)
        lb_stream_free(clients[i]);
    unlink("openflow");
    unlink("control");
}

static int begin(void **state)
{
    (void)state;
    base = event_base_new();
    topology = topology_of(SMALL_TREE
                           "optical: {rate: 1Gbit, circuits: 2, setup: 0, connect: [[h0, h2]]}");
    for (size_t i = 0; i < LB_COUNT(switches); i++)
        switches[i] = (struct peer){.fake = {topology->nodes[S0 + i].datapath_id, .ports = 4}};
    start();
    settle();
    return 0;
}

static int finish(void **state)
{
    (void)state;
    stop();
    unlink("state");
    lb_topology_free(topology);
    event_base_free(base);
    return 0;
}

static void tables_come_after_a_circuit_and_go_before_it(void **state)
{
    (void)state;
    say(1, ROUTES);
    hears(1, VIA_H0);
    optical->silent = true;
    call(ADD("h1", "h3") STATUS, NULL);
    hears(1, NULL);
    optical->silent = false;
    hears(0, "'addresses':['10.16.0.2','10.16.0.4'],'state':'up','origin':'user'");
    hears(0, "'ready':true");
    hears(1, "{'to':3,'via':3,'local':'10.16.0.2','remote':'10.16.0.4'}");
    optical->silent = true;
    call(DEL("h3", "h1"), NULL);
    hears(1, VIA_H0 ",'draining':[{'local':'10.16.0.2','remote':'10.16.0.4'}]");
    say(1, "{'op':'drained','local':'10.16.0.2'}\n");
    optical->silent = false;
    hears(0, "{'ok':true}");
    hears(1, VIA_H0);
    hears(1, NULL);
}

static void a_restart_serves_the_same_tables_before_any_switch_answers(void **state)
{
    (void)state;
    stop();
    optical->silent = true;
    start();
    call(ROUTES, VIA_H0);
    call(STATUS, "{'name':'o0','connected':false,'programmed':false}");
    optical->silent = false;
    hears(0, NULL);
    call(STATUS, "'ready':true");
    assert_int_equal(optical->fake.adds, 2);
    assert_int_equal(optical->fake.deletes, 0);
}

static void a_refusal_by_the_switch_fails_the_request(void **state)
{
    (void)state;
    optical->fake.refuses_flows = true;
    call(ADD("h1", "h3"), "was not added: switch o0 refused the change: flow change failed");
    call(DEL("h0", "h2"), "was not deleted");
    call(STATUS, "'circuits':1");
    call(ROUTES, VIA_H0);
}

static void a_change_that_cannot_be_saved_is_not_made(void **state)
{
    (void)state;
    assert_int_equal(mkdir("state.new", 0700), 0);
    call(ADD("h1", "h3"), "cannot save the circuits in state");
    call(DEL("h0", "h2"), "cannot save");
    rmdir("state.new");
    call(LIST, "'state':'up','origin':'standing'}]");
    assert_int_equal(optical->fake.adds + optical->fake.deletes, 2);
}

static void a_circuit_can_be_deleted_while_it_is_set_up(void **state)
{
    (void)state;
    optical->silent = true;
    call(ADD("h1", "h3"), NULL);
    say(1, DEL("h1", "h3"));
    hears(1, NULL);
    optical->silent = false;
    hears(0, "deleted before it came up");
    hears(1, "{'ok':true}");
    assert_int_equal(optical->fake.count, 2);
}

static void counters_are_read_after_they_are_asked_for(void **state)
{
    (void)state;
    size_t link = 0;
    assert_true(lb_topology_link(topology, "s1-s2", &link, &(lb_error){0}));
    counters[2 * link] = (lb_link_counters){2007, 12, 32, .emulator_drops = 1};
    counters[2 * link + 1] = (lb_link_counters){4014, 22, .drops = 42};
    call(COUNTERS,
         "{'name':'s1-s2','kind':'uplink','bytes':6021,'directions':["
         "{'from':'s1','to':'s2','bytes':2007,'packets':12,'drops':32,'emulator_drops':1},"
         "{'from':'s2','to':'s1','bytes':4014,'packets':22,'drops':42,");
}

static void a_bad_line_gets_an_error_and_the_next_is_served(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"\xff\033[2J\n", "not valid JSON"},
        {"[]\n", "one of status, counters,"},
        {"{'op':'status','verbose':true}\n", "status takes nothing"},
        {"{'op':'circuit-add','a':'h0','b':3}\n", "must be a host's name"},
        {"{'op':'circuit-add','a':'h0'}\n", "circuit-add takes \\'a\\' and \\'b\\' beside"},
        {"{'op':'circuit-add','a':'h0','c':'h1'}\n", "'b' is missing"},
        {"{'op':'explain','from':'h0','to':'h1','size':-1}\n", "a number of bytes"},
        {"{'op':'lease','job':1,'term_ns':0,'leases':[]}\n", "only a rank leases circuits"},
        {"{'op':'lease','job':1,'term_ns':0,'leases':[3]}\n", "must have \\'to\\'"},
        {"{'op':'demand','sent':[]}\n", "only a rank reports demand"},
        {"{'op':'awg-join','host':'h0','after':null}\n", "has no AWG ring"},
        {"{'op':'board-settled','epoch':'1'}\n", "'epoch' is not a whole number"},
        {"{'op':'routes','rank':0,'hosts':['h0',1]}\n", "'hosts[1]' is not text"},
        {"{'op':'routes','rank':-1,'hosts':['h0']}\n", "from 0 to 0"},
        {"{'op':'routes','rank':0,'hosts':[]}\n", "1 to 16384 ranks"},
        {"{'op':'routes','rank':0,'hosts':['h0','s0']}\n", "rank 1: there is no host 's0'"},
    };
    for (size_t i = 0; i < LB_COUNT(cases); i++)
        call(cases[i][0], cases[i][1]);
    char *huge = lb_format("%*s" STATUS, (int)(3 * LB_IPC_CONNECTION_MAX_LINE), "");
    call(huge, "at most 1048576 bytes");
    free(huge);
    call(LIST, "'budget':2,'circuits'");
}

static void only_a_bad_report_of_demand_gets_a_reply(void **state)
{
    (void)state;
    call(ROUTES, VIA_H0);
    call("{'op':'demand','sent':[[3,9000]]}\n", NULL);
    call("{'op':'demand','sent':[[3,9000],[4,1]]}\n", "entry 1 of");
    call("{'op':'demand','sent':9000}\n", "must be a list");
    call("{'op':'lease','job':1,'term_ns':0,'leases':[]}\n", "has no circuits to lease");
}

static void a_rank_that_subscribes_again_gets_only_its_new_tables(void **state)
{
    (void)state;
    call(ROUTES, VIA_H0);
    call("{'op':'routes','rank':0,'hosts':['h1','h3']}\n", "'routes':[]");
    say(1, DEL("h0", "h2"));
    hears(1, "{'ok':true}");
    hears(0, NULL);
}

static void clients_may_leave_or_stop_sending_at_any_time(void **state)
{
    (void)state;
    optical->silent = true;
    say(1, ROUTES ADD("h1", "h3"));
    say(2, "{'op':'circuit-del','a':'h0','b':'h2'}");
    shutdown(event_get_fd(clients[2]->writable), SHUT_WR);
    hears(2, NULL);
    lb_stream_free(clients[1]);
    clients[1] = new_client();
    optical->silent = false;
    hears(2, "{'ok':true}");
    assert_true(clients[2]->ended);
    call(LIST, "'state':'up','origin':'user'");
}

static void a_client_that_does_not_read_only_holds_itself_up(void **state)
{
    (void)state;
    clients[1]->input_limit = 0;
    say(1, ROUTES);
    for (int i = 0; i < 5000; i++)
        say(1, STATUS);
    say(1, ADD("h1", "h3"));
    settle();
    call(DEL("h0", "h2"), "{'ok':true}");
    call(LIST, "'circuits':[]");
    clients[1]->input_limit = SIZE_MAX;
    settle();
    lb_stream_flush(clients[1]);
    settle();
    const char *withdrawn = "\"routes\":[]";
    assert_true(evbuffer_search(clients[1]->input, withdrawn, strlen(withdrawn), NULL).pos > 0);
    call(LIST, "'hosts':['h1','h3']");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(tables_come_after_a_circuit_and_go_before_it),
        TEST(a_restart_serves_the_same_tables_before_any_switch_answers),
        TEST(a_refusal_by_the_switch_fails_the_request),
        TEST(a_change_that_cannot_be_saved_is_not_made),
        TEST(a_circuit_can_be_deleted_while_it_is_set_up),
        TEST(counters_are_read_after_they_are_asked_for),
        TEST(a_bad_line_gets_an_error_and_the_next_is_served),
        TEST(only_a_bad_report_of_demand_gets_a_reply),
        TEST(a_rank_that_subscribes_again_gets_only_its_new_tables),
        TEST(clients_may_leave_or_stop_sending_at_any_time),
        TEST(a_client_that_does_not_read_only_holds_itself_up),
    };
    signal(SIGPIPE, SIG_IGN);
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(folder);
    return failures;
}
