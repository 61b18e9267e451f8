#include "transport/awg/board/tuner.h"

#include "common/log.h"
#include "common/record.h"

#define RETRY_PAUSE (100 * LB_MILLISECOND)

typedef struct {
    uint64_t epoch;
    char **ring; /* the hosts' names, from the leader on */
    size_t ring_count;
    int wavelength; /* -1 for a host that is tuned out */
} tuning_message;

static const lb_record_type tuning_type =
    LB_RECORD_TYPE(tuning_message, LB_FIELD(tuning_message, epoch),
                   LB_LIST_FIELD(tuning_message, ring, ring_count),
                   LB_FIELD(tuning_message, wavelength, .nullable = true));

static void disconnect(lb_tuner *tuner)
{
    lb_info("the controller is lost, and the last tuning stays");
    lb_board_watch_free(tuner->watch);
    tuner->watch = NULL;
    lb_channel_close(tuner->channel);
    tuner->channel = NULL;
    tuner->reported = 0;
}

static void send_request(lb_tuner *tuner, json_t *request)
{
    if (tuner->channel && !lb_channel_send(tuner->channel, request, &(lb_error){0}))
        disconnect(tuner);
    json_decref(request);
}

lb_time lb_tuner_update(lb_tuner *tuner, uint64_t settled, lb_time now)
{
    if (!tuner->channel && now >= tuner->retry_at) {
        tuner->retry_at = now + RETRY_PAUSE;
        tuner->channel = lb_channel_connect(tuner->path, &(lb_error){0});
        if (tuner->channel)
            tuner->watch = lb_board_watch_new(tuner->round, lb_channel_fd(tuner->channel), EV_READ);
        send_request(tuner, json_pack("{ss ss}", "op", "board", "host",
                                      tuner->topology->nodes[tuner->host].name));
    }
    if (tuner->channel && settled != tuner->reported) {
        tuner->reported = settled;
        send_request(tuner,
                     json_pack("{ss sI}", "op", "board-settled", "epoch", (json_int_t)settled));
    }
    return tuner->channel ? LB_NEVER : tuner->retry_at;
}

bool lb_tuner_is_readable(lb_tuner *tuner)
{
    return tuner->watch && lb_board_watch_take(tuner->watch);
}

static bool read_tuning(const lb_tuner *tuner, const json_t *json, lb_tuning *tuning,
                        uint32_t *wavelength, lb_error *error)
{
    tuning_message message = {0};
    if (!lb_record_decode(&tuning_type, json, &message, error))
        return lb_fail(error, "the controller's tuning is malformed: %s", error->text);
    *tuning = (lb_tuning){.epoch = message.epoch};
    *wavelength = message.wavelength < 0 ? 0 : (uint32_t)message.wavelength;
    bool ok = true;
    while (ok && tuning->count < message.ring_count && tuning->count < LB_AWG_MAX_HOSTS) {
        uint32_t host = 0;
        ok = lb_topology_host(tuner->topology, message.ring[tuning->count], &host, error);
        tuning->hosts[tuning->count++] = (uint8_t)host;
    }
    lb_record_clear(&tuning_type, &message);
    return ok;
}

bool lb_tuner_next(lb_tuner *tuner, lb_tuning *tuning, uint32_t *wavelength)
{
    lb_error error;
    json_t *message = NULL;
    if (tuner->channel && !lb_channel_receive(tuner->channel, 0, &message, &error))
        disconnect(tuner);
    if (!message)
        return false;
    bool read =
        lb_reply_ok(message, &error) && read_tuning(tuner, message, tuning, wavelength, &error);
    json_decref(message);
    if (!read) {
        lb_log("%s", error.text);
        disconnect(tuner);
    }
    return read;
}
