#include "transport/awg/board/tuner.h"

#include "common/log.h"

#define RETRY_PAUSE (100 * LB_MILLISECOND)

static void disconnect(lb_tuner *tuner)
{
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
        send_request(tuner,
             json_pack("{ss ss}", "op", "board", "host", tuner->topology->nodes[tuner->host].name));
    }
    if (tuner->channel && settled != tuner->reported) {
        tuner->reported = settled;
        send_request(tuner, json_pack("{ss sI}", "op", "board-settled", "epoch", (json_int_t)settled));
    }
    return tuner->channel ? LB_NEVER : tuner->retry_at;
}

int lb_tuner_fd(const lb_tuner *tuner)
{
    return tuner->channel ? lb_channel_fd(tuner->channel) : -1;
}

static bool read_tuning(const lb_tuner *tuner, const json_t *message, lb_tuning *tuning,
                        lb_error *error)
{
    const json_t *ring = json_object_get(message, "ring");
    *tuning = (lb_tuning){.epoch = (uint64_t)json_integer_value(json_object_get(message, "epoch"))};
    for (; tuning->count < json_array_size(ring) && tuning->count < LB_AWG_MAX_HOSTS;) {
        const char *name = json_string_value(json_array_get(ring, tuning->count));
        uint32_t host = 0;
        if (!lb_topology_host(tuner->topology, name ? name : "", &host, error))
            return false;
        tuning->hosts[tuning->count++] = (uint8_t)host;
    }
    return true;
}

bool lb_tuner_next(lb_tuner *tuner, lb_tuning *tuning, uint32_t *wavelength)
{
    lb_error error;
    json_t *message = NULL;
    if (tuner->channel && !lb_channel_receive(tuner->channel, 0, &message, &error))
        disconnect(tuner);
    if (!message)
        return false;
    bool read = lb_reply_ok(message, &error) && read_tuning(tuner, message, tuning, &error);
    *wavelength = (uint32_t)json_integer_value(json_object_get(message, "wavelength"));
    json_decref(message);
    if (!read) {
        lb_log("%s", error.text);
        disconnect(tuner);
    }
    return read;
}
