#include <errno.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/suggest.h"
#include "common/units.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster.h"
#include "testbed/message.h"
#include "testbed/report_file.h"
#include "testbed/signals.h"

#define NANOSECOND_PCAP 0xa1b23c4dU
#define LONGEST_FRAME 65535
#define ADDRESSES (2 * (size_t)ETH_ALEN)
#define TAG 4

/* One end of the link, and the next frame that has arrived there. */
typedef struct {
    int fd;
    size_t size; /* or 0 */
    struct timespec stamp;
    struct tpacket_auxdata about;
    uint8_t frame[LONGEST_FRAME];
} tap;

typedef struct {
    FILE *out;
    tap ends[2];
    double dilation;
    lb_time first; /* the first frame's stamp */
    uint32_t count, most;
} capture;

static void write_header(FILE *out)
{
    const uint16_t version[] = {2, 4};
    const uint32_t rest[] = {0, 0, LONGEST_FRAME + TAG, 1 /* Ethernet */};
    fwrite(&(uint32_t){NANOSECOND_PCAP}, 4, 1, out);
    fwrite(version, sizeof version, 1, out);
    fwrite(rest, sizeof rest, 1, out);
}

/* Returns the frame's time, or LB_NEVER if there is none. */
static lb_time peek(tap *end)
{
    _Alignas(struct cmsghdr) char notes[256];
    struct msghdr message = {.msg_iov = &(struct iovec){end->frame, sizeof end->frame},
                             .msg_iovlen = 1,
                             .msg_control = notes,
                             .msg_controllen = sizeof notes};
    ssize_t size = end->size ? 0 : recvmsg(end->fd, &message, MSG_DONTWAIT);
    if (size >= (ssize_t)ADDRESSES) {
        end->size = (size_t)size;
        for (struct cmsghdr *note = CMSG_FIRSTHDR(&message); note;
             note = CMSG_NXTHDR(&message, note)) {
            if (note->cmsg_level == SOL_PACKET)
                memcpy(&end->about, CMSG_DATA(note), sizeof end->about);
            else
                memcpy(&end->stamp, CMSG_DATA(note), sizeof end->stamp);
        }
    }
    return end->size ? lb_time_of(&end->stamp) : LB_NEVER;
}

/* Returns whether there was one. The kernel has taken a VLAN tag off, and it is put back. */
static bool copy_frame(capture *self)
{
    const lb_time times[] = {peek(&self->ends[0]), peek(&self->ends[1])};
    tap *end = &self->ends[times[1] < times[0]];
    if (!end->size)
        return false;
    self->first = self->count++ ? self->first : lb_time_of(&end->stamp);
    struct timespec stamp = lb_timespec_of(
        self->first + (lb_time)((double)(lb_time_of(&end->stamp) - self->first) / self->dilation));
    const uint8_t tag[TAG] = {0x81, 0, (uint8_t)(end->about.tp_vlan_tci >> 8),
                              (uint8_t)end->about.tp_vlan_tci};
    uint32_t tagged = end->about.tp_status & TP_STATUS_VLAN_VALID ? TAG : 0;
    const uint32_t record[] = {(uint32_t)stamp.tv_sec, (uint32_t)stamp.tv_nsec,
                               (uint32_t)end->size + tagged, end->about.tp_len + tagged};
    fwrite(record, sizeof record, 1, self->out);
    fwrite(end->frame, ADDRESSES, 1, self->out);
    fwrite(tag, tagged, 1, self->out);
    fwrite(end->frame + ADDRESSES, end->size - ADDRESSES, 1, self->out);
    end->size = 0;
    return true;
}

static unsigned missed_at(const tap *end)
{
    struct tpacket_stats counts = {0};
    getsockopt(end->fd, SOL_PACKET, PACKET_STATISTICS, &counts, &(socklen_t){sizeof counts});
    return counts.tp_drops;
}

static bool copy_frames(capture *self, int cluster, lb_time timeout, lb_error *error)
{
    lb_signals signals = lb_signals_watch();
    lb_time deadline = timeout ? lb_now() + timeout : LB_NEVER;
    struct pollfd watched[] = {{cluster, POLLIN, 0},
                               {self->ends[0].fd, POLLIN, 0},
                               {self->ends[1].fd, POLLIN, 0},
                               {signals.fd, POLLIN, 0}};
    write_header(self->out);
    lb_log("capturing; end it with Ctrl-C");
    for (bool ending = false; !ending && self->count < self->most && fflush(self->out) == 0;) {
        poll(watched, LB_COUNT(watched), lb_poll_timeout(lb_now(), deadline));
        ending = watched[0].revents || lb_now() >= deadline ||
                 lb_signal_ends(lb_signals_take(&signals).number);
        for (int i = 0; i < 65536 && self->count < self->most && copy_frame(self); i++)
            continue;
    }
    lb_log("%u frames; %u more came too fast to be captured", self->count,
           missed_at(&self->ends[0]) + missed_at(&self->ends[1]));
    return (fflush(self->out) == 0 && !ferror(self->out)) ||
           lb_fail(error, "cannot write the capture: %s", strerror(errno));
}

static bool open_output(const char *path, capture *self, lb_error *error)
{
    lb_user user;
    self->out = stdout;
    if (!path || strcmp(path, "-") == 0)
        return !isatty(STDOUT_FILENO) ||
               lb_refuse(error, "a capture is no text; give --output FILE.pcap, or a pipe");
    if (!lb_user_calling(&user, error) ||
        !lb_report_check_path(LB_OUTPUT_CAPTURE, path, user, error) || !lb_user_borrow(user, error))
        return false;
    bool opened = (self->out = fopen(path, "we")) ||
                  lb_refuse(error, "cannot write '%s': %s; choose another path",
                            LB_SHOWN_PATH(path), strerror(errno));
    lb_user_return();
    return opened;
}

static bool open_taps(const lb_cluster *cluster, const char *link, capture *self, lb_error *error)
{
    bool open = true;
    for (size_t i = 0; i < LB_COUNT(self->ends) && open; i++) {
        json_t *request =
            json_pack("{ss ss sb}", "op", "capture", "name", LB_SHOWN(link), "upper", i == 1);
        json_t *reply = lb_message_call(cluster->socket, request, &self->ends[i].fd, error);
        open = reply;
        json_decref(reply);
    }
    return open;
}

static bool capture_link(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)status;
    capture self = {.ends = {{.fd = -1}, {.fd = -1}}, .most = UINT32_MAX};
    const char *packets = arguments->options[LB_OPTION_PACKETS];
    lb_time timeout = 0;
    if (packets && !lb_parse_count(packets, 1, UINT32_MAX, &self.most, error))
        return lb_refuse(error, "--packets: %s", error->text);
    lb_cluster cluster = {.socket = -1};
    bool open = lb_arguments_timeout(arguments, &timeout, error) &&
                lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error) &&
                open_taps(&cluster, arguments->operands[0], &self, error);
    self.dilation = lb_cluster_dilation(&cluster);
    bool done = open && open_output(arguments->options[LB_OPTION_OUTPUT], &self, error) &&
                copy_frames(&self, cluster.socket, timeout, error);
    if (self.out && self.out != stdout)
        fclose(self.out);
    lb_close(&self.ends[0].fd);
    lb_close(&self.ends[1].fd);
    lb_cluster_close(&cluster);
    return done;
}

const lb_verb lb_verb_capture = {
    .name = "capture",
    .usage = "LINK [OPTIONS]",
    .summary = "Write a link's frames, in both directions, as pcap",
    .example = "lambdabed capture h0-s0 --output h0.pcap --timeout 10",
    .options = LB_TAKES(NAME) | LB_TAKES(OUTPUT) | LB_TAKES(PACKETS) | LB_TAKES(TIMEOUT),
    .least_operands = 1,
    .most_operands = 1,
    .act = capture_link,
};
