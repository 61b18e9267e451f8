#include "transport/tests/job.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/abi/routes.h"
#include "common/ipc/channel.h"
#include "common/memory.h"
#include "common/tests/unit.h"
#include "transport/wire/bytes.h"

job_member job[JOB_RANKS];
#define ZSTD                                                                                       \
    {                                                                                              \
        .codec_fixed = true, .fixed.codec = LB_CODEC_ZSTD                                          \
    }
lb_compression job_compression = ZSTD;
bool job_checks_all;

static char folder[32];
static struct sockaddr_un control = {.sun_family = AF_UNIX};
static int listening;
static lb_channel *subscribers[JOB_RANKS];

typedef struct {
    lb_send send;
    job_member *from;
    uint8_t head[4];
    uint8_t body[];
} test_message;

/* Every other message is compressible. */
static uint8_t next_byte(uint64_t *seed, uint32_t number)
{
    return (uint8_t)(unit_random(seed) & (number % 2 ? 0xff : 0x0f));
}

static void on_receive(void *context, lb_peer *from, const lb_message *message)
{
    job_member *to = context;
    assert_ptr_equal(from, to->peers[message->tag]);
    assert_int_equal(message->head_size, 4);
    uint32_t number = to->received[message->tag]++;
    assert_int_equal(lb_get32(message->head), number);
    uint64_t seed = number + message->body_size;
    size_t wrong = 0;
    for (size_t i = 0; i < message->body_size; i++)
        wrong += message->body[i] != next_byte(&seed, number);
    assert_int_equal(wrong, 0);
}

static void on_failure(void *context, const lb_error *error)
{
    ((job_member *)context)->failure = *error;
}

static void on_done(lb_send *send)
{
    ((test_message *)send)->from->unfinished--;
    free(send);
}

void job_send(uint32_t from, uint32_t to, size_t size)
{
    test_message *out = lb_malloc(sizeof *out + size);
    uint32_t number = job[from].sent[to]++;
    uint64_t seed = number + size;
    for (size_t i = 0; i < size; i++)
        out->body[i] = next_byte(&seed, number);
    lb_put32(out->head, number);
    out->from = &job[from];
    out->send = (lb_send){.message = {(uint8_t)from, out->head, 4, out->body, size},
                          .whole_size = size,
                          .done = on_done};
    job[from].unfinished++;
    if (lb_transport_send(job[from].transport, job[from].peers[to], &out->send))
        on_done(&out->send);
}

void job_set_table(uint32_t rank, const char *table)
{
    lb_route routes[JOB_RANKS];
    size_t count = 0;
    for (const char *at = table; at && *at; at += strspn(at, " ")) {
        bool circuit = at[2] == '>';
        uint32_t via = (uint32_t)(at[2 + circuit] - '0');
        routes[count++] =
            (lb_route){(uint32_t)(at[0] - '0'),        via, circuit ? 0x7f010001 + rank : 0,
                       circuit ? 0x7f010001 + via : 0, 0,   0};
        at += 3 + circuit;
    }
    json_t *reply =
        lb_routes_reply(&(lb_route_table){JOB_THRESHOLD, JOB_THRESHOLD, count, .routes = routes});
    lb_error error;
    assert_true(lb_channel_send(subscribers[rank], reply, &error));
    json_decref(reply);
}

static void *serve_first_tables(void *tables)
{
    for (uint32_t rank = 0; rank < JOB_RANKS; rank++) {
        subscribers[rank] = lb_channel_adopt(accept(listening, NULL, NULL), "a rank");
        job_set_table(rank, ((const char **)tables)[rank]);
    }
    return NULL;
}

static void open_control(void)
{
    snprintf(folder, sizeof folder, "/tmp/job-XXXXXX");
    assert_non_null(mkdtemp(folder));
    snprintf(control.sun_path, sizeof control.sun_path, "%s/control", folder);
    listening = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_int_equal(bind(listening, (struct sockaddr *)&control, sizeof control), 0);
    assert_int_equal(listen(listening, JOB_RANKS), 0);
}

void job_start(const char *const tables[JOB_RANKS])
{
    open_control();
    static lb_endpoint_address endpoints[JOB_RANKS];
    lb_error error;
    for (uint32_t rank = 0; rank < JOB_RANKS; rank++) {
        lb_transport_config config = {.name = {1, rank},
                                      .compression = job_compression,
                                      .check_all = job_checks_all,
                                      .include = "lo",
                                      .control = control.sun_path,
                                      .window = LB_MIN_WINDOW,
                                      .context = &job[rank],
                                      .receive = on_receive,
                                      .fail = on_failure};
        job[rank] = (job_member){.transport = lb_transport_open(&config, &error)};
        assert_non_null(job[rank].transport);
        endpoints[rank] = *lb_transport_address(job[rank].transport);
    }
    pthread_t server;
    pthread_create(&server, NULL, serve_first_tables, (void *)tables);
    for (uint32_t rank = 0; rank < JOB_RANKS; rank++) {
        assert_true(lb_transport_start(job[rank].transport, endpoints, JOB_RANKS, &error));
        for (uint32_t other = 0; other < JOB_RANKS; other++)
            job[rank].peers[other] = lb_transport_peer(job[rank].transport, &endpoints[other]);
    }
    pthread_join(server, NULL);
}

void job_leave(uint32_t rank)
{
    if (job[rank].transport)
        lb_transport_close(job[rank].transport);
    job[rank].transport = NULL;
}

int job_end(void **state)
{
    (void)state;
    for (uint32_t rank = 0; rank < JOB_RANKS; rank++) {
        job_leave(rank);
        lb_channel_close(subscribers[rank]);
    }
    job_compression = (lb_compression)ZSTD;
    job_checks_all = false;
    close(listening);
    unlink(control.sun_path);
    return rmdir(folder);
}

void job_turn(void)
{
    int done = 0;
    for (uint32_t rank = 0; rank < JOB_RANKS; rank++)
        if (job[rank].transport && !job[rank].asleep)
            done += lb_transport_progress(job[rank].transport);
    if (!done)
        usleep(100);
}

bool job_all_delivered(void)
{
    for (uint32_t from = 0; from < JOB_RANKS; from++)
        for (uint32_t to = 0; to < JOB_RANKS; to++)
            if (job[from].unfinished || job[from].sent[to] != job[to].received[from])
                return false;
    return true;
}
