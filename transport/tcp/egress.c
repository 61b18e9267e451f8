#include "transport/tcp/egress.h"

#include <sys/param.h>

#include "transport/tcp/sockets.h"

#define MAX_CONTROL_SIZE 1024
#define MAX_STEP_SIZE (1024 * 1024) /* of a message that is not bulk */
/* For headers and acknowledgements, and generous, as it is better to overestimate the backlog. */
#define OVERHEAD 1.125
#define PIECES 16 /* into which a message is cut, unless they get too small */
#define MIN_PIECE_SIZE 4096
#define REMEMBERED_STEPS 64

void lb_egress_set_rate(lb_egress *egress, uint64_t rate)
{
    egress->wire_time = rate ? OVERHEAD * (double)LB_SECOND / (double)rate : 0;
}

/* Whether a step will have a routed message is not known at its first message. So it is taken to be
 * like the last step that went to the same peer. */
static uint8_t first_level(const lb_egress *egress, const lb_egress_peer *peer)
{
    uint64_t age = egress->step - peer->step;
    bool was_unrouted = peer->step && age < REMEMBERED_STEPS && !(egress->routed_steps >> age & 1);
    return LB_PRECEDENCE_FIRST_STEP - was_unrouted;
}

/* A step that finds earlier ones still in the NIC goes one level below the last of them. When the
 * levels run out, one step overtakes the others and the order starts again. */
static void begin_step(lb_egress *egress, const lb_egress_peer *peer, lb_time now)
{
    bool follows = now < egress->drained_at && egress->precedence > LB_PRECEDENCE_LAST_STEP;
    egress->precedence = follows ? egress->precedence - 1 : first_level(egress, peer);
    egress->step++;
    egress->routed_steps <<= 1;
    egress->in_step = true;
}

/* The rest of a message is not told from that of a later one to the same peer, as the two share
 * their connection anyway. */
uint8_t lb_egress_admit(lb_egress *egress, lb_egress_peer *peer, lb_egress_message message,
                        lb_time now)
{
    if (egress->wire_time == 0 || message.size > MAX_STEP_SIZE)
        return LB_PRECEDENCE_BULK;
    if (message.size <= MAX_CONTROL_SIZE)
        return LB_PRECEDENCE_CONTROL;
    if (message.continues && peer->step)
        return peer->precedence;
    if (!egress->in_step)
        begin_step(egress, peer, now);
    egress->routed_steps |= message.is_routed;
    *peer = (lb_egress_peer){egress->step, egress->precedence};
    return egress->precedence;
}

void lb_egress_end_step(lb_egress *egress)
{
    egress->in_step = false;
}

uint8_t lb_egress_precedence_of(const lb_frame *frame)
{
    if (frame->type != LB_FRAME_DATA)
        return LB_PRECEDENCE_CONTROL;
    return frame->hops && frame->precedence != LB_PRECEDENCE_BULK
               ? MAX(frame->precedence, LB_PRECEDENCE_FIRST_STEP)
               : frame->precedence;
}

/* As bulk, it would wait for as long as the rank has anything else to send. */
uint8_t lb_egress_handshake_precedence(const lb_egress *egress)
{
    return egress->wire_time > 0 ? LB_PRECEDENCE_CONTROL : LB_PRECEDENCE_BULK;
}

size_t lb_egress_piece_size(uint8_t precedence, uint64_t size)
{
    return precedence == LB_PRECEDENCE_BULK ? SIZE_MAX : MAX(size / PIECES, MIN_PIECE_SIZE);
}

/* Whatever else is written delays those that are still there. If two threads write at once, one's
 * bytes may be missed, which at worst puts two steps in the wrong order. */
void lb_egress_wrote(lb_egress *egress, const lb_frame *frame, size_t bytes, lb_time now)
{
    lb_time busy_until = egress->busy_until;
    busy_until = MAX(busy_until, now) + (lb_time)((double)bytes * egress->wire_time);
    egress->busy_until = busy_until;
    bool is_of_step = !frame->hops && lb_egress_precedence_of(frame) <= LB_PRECEDENCE_FIRST_STEP;
    if (is_of_step || now < egress->drained_at)
        egress->drained_at = busy_until;
}

/* The pieces are equal, as the NIC gives a turn to each, whatever its size. */
static ssize_t write_in_pieces(int fd, const lb_frame *frame, size_t skip, size_t piece_size)
{
    size_t size = lb_frame_size(frame);
    piece_size = howmany(size, MAX((size + piece_size / 2) / piece_size, 1));
    size_t done = skip;
    while (done < size) {
        size_t wanted = MIN(piece_size, size - done);
        ssize_t written = lb_socket_write_piece(fd, frame, done, wanted);
        if (written < 0)
            return -1;
        done += (size_t)written;
        if ((size_t)written < wanted)
            break;
    }
    return (ssize_t)(done - skip);
}

ssize_t lb_egress_write(lb_egress *egress, lb_egress_socket socket, const lb_frame *frame,
                        size_t skip, size_t piece_size)
{
    uint8_t precedence =
        egress->wire_time > 0 ? lb_egress_precedence_of(frame) : LB_PRECEDENCE_BULK;
    if (*socket.precedence != precedence)
        lb_socket_set_precedence(socket.fd, precedence);
    *socket.precedence = precedence;
    if (precedence == LB_PRECEDENCE_BULK)
        return lb_socket_write(socket.fd, frame, skip);
    ssize_t written = write_in_pieces(socket.fd, frame, skip, MIN(piece_size, LB_MAX_FRAME));
    lb_egress_wrote(egress, frame, (size_t)MAX(written, 0), lb_now());
    return written;
}
