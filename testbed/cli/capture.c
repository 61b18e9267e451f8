/* `lambdabed capture`: turns the timekeeper's stream of a link's frames into a pcap file, with
 * emulated times. */
#include <errno.h>
#include <event2/buffer.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/printable.h"
#include "common/signals.h"
#include "common/units.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/cluster.h"
#include "testbed/report/output_file.h"

#define NANOSECOND_PCAP 0xa1b23c4dU
#define MAX_FRAME_SIZE 65535

typedef struct {
    FILE *out;
    int stream; /* from the timekeeper */
    struct evbuffer *input;
    uint32_t count, max_count, missed;
    bool has_ended;
} capture;

static void write_header(FILE *out)
{
    const uint16_t version[] = {2, 4};
    const uint32_t rest[] = {0, 0, MAX_FRAME_SIZE, 1 /* Ethernet */};
    fwrite(&(uint32_t){NANOSECOND_PCAP}, 4, 1, out);
    fwrite(version, sizeof version, 1, out);
    fwrite(rest, sizeof rest, 1, out);
}

static void copy_whole_frames(capture *self)
{
    lb_capture_record head;
    while (self->count < self->max_count &&
           evbuffer_copyout(self->input, &head, sizeof head) == sizeof head &&
           evbuffer_get_length(self->input) >= sizeof head + head.size) {
        struct timespec stamp = lb_timespec_of(head.time);
        const uint32_t record[] = {(uint32_t)stamp.tv_sec, (uint32_t)stamp.tv_nsec, head.size,
                                   head.size};
        evbuffer_drain(self->input, sizeof head);
        self->missed = head.missed;
        if (!head.size)
            return;
        fwrite(record, sizeof record, 1, self->out);
        fwrite(evbuffer_pullup(self->input, head.size), head.size, 1, self->out);
        evbuffer_drain(self->input, head.size);
        self->count++;
    }
}

static bool copy_frames(capture *self, lb_time timeout, lb_error *error)
{
    lb_signals signals = lb_signals_watch();
    lb_time deadline = timeout ? lb_now() + timeout : LB_NEVER;
    struct pollfd watched[] = {{self->stream, POLLIN, 0}, {signals.fd, POLLIN, 0}};
    write_header(self->out);
    lb_log("capturing; end it with Ctrl-C");
    while (!self->has_ended && self->count < self->max_count && fflush(self->out) == 0) {
        poll(watched, LB_COUNT(watched), lb_poll_timeout(lb_now(), deadline));
        if (lb_now() >= deadline ||
            (watched[1].revents && lb_signal_ends(lb_signals_take(&signals).number))) {
            shutdown(self->stream, SHUT_WR);
            deadline = LB_NEVER;
        }
        self->has_ended = watched[0].revents && evbuffer_read(self->input, self->stream, -1) <= 0;
        copy_whole_frames(self);
    }
    lb_log("%u frames; %u more came too fast to be captured", self->count, self->missed);
    return (fflush(self->out) == 0 && !ferror(self->out)) ||
           lb_fail(error, "cannot write the capture: %s", strerror(errno));
}

static bool open_output(const char *path, capture *self, lb_error *error)
{
    lb_user user;
    self->out = stdout;
    if (!path || strcmp(path, "-") == 0)
        return !isatty(STDOUT_FILENO) ||
               lb_bad_input(error, "a capture is no text; give --output FILE.pcap, or a pipe");
    if (!lb_user_calling(&user, error) ||
        !lb_output_check_path(LB_OUTPUT_CAPTURE, path, user, error) || !lb_user_borrow(user, error))
        return false;
    bool opened = (self->out = fopen(path, "we")) ||
                  lb_bad_input(error, "cannot write '%s': %s; choose another path",
                               LB_SHOWN_PATH(path), strerror(errno));
    lb_user_return();
    return opened;
}

static bool open_stream(const lb_cluster *cluster, const char *link, capture *self, lb_error *error)
{
    lb_init_request request = {.operation = LB_INIT_CAPTURE, .capture = {LB_SHOWN(link)}};
    return lb_init_call(cluster->socket, &request, NULL, &self->stream, error);
}

static bool capture_link(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)status;
    capture self = {.stream = -1, .max_count = UINT32_MAX};
    const char *packets = arguments->options[LB_OPTION_PACKETS];
    lb_time timeout = 0;
    if (packets && !lb_parse_count(packets, 1, UINT32_MAX, &self.max_count, error))
        return lb_bad_input(error, "--packets: %s", error->text);
    lb_cluster cluster = {.socket = -1};
    bool open = lb_arguments_timeout(arguments, &timeout, error) &&
                lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error) &&
                open_stream(&cluster, arguments->operands[0], &self, error);
    self.input = evbuffer_new();
    bool done = open && open_output(arguments->options[LB_OPTION_OUTPUT], &self, error) &&
                copy_frames(&self, timeout, error);
    if (self.out && self.out != stdout)
        fclose(self.out);
    lb_close(&self.stream);
    evbuffer_free(self.input);
    lb_cluster_close(&cluster);
    return done;
}

const lb_verb lb_verb_capture = {
    .name = "capture",
    .usage = "LINK [OPTIONS]",
    .summary = "Write a link's frames, in both directions, as pcap",
    .example = "lambdabed capture h0-s0 --output h0.pcap --timeout 10",
    .options = LB_TAKES(NAME) | LB_TAKES(OUTPUT) | LB_TAKES(PACKETS) | LB_TAKES(TIMEOUT),
    .min_operands = 1,
    .max_operands = 1,
    .act = capture_link,
};
