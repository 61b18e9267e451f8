#include "common/abi/awg_model.h"

#include <sys/param.h>

#define MILLIMETRES_PER_NANOSECOND 200 /* of light in glass */
#define RING_HEADERS 54                /* the transport's and Open MPI's */
#define TREE_HEADERS 24                /* the same, on a direct connection */
#define TCP_HEADERS 66                 /* with IP's and Ethernet's */
#define PIECES 4
#define MIN_PIECE (8 * 1024)
#define MAX_PIECE (32 * 1024)

lb_time lb_awg_time_at(uint64_t rate, size_t bytes)
{
    return rate ? (lb_time)(((unsigned __int128)bytes * 8 * LB_SECOND + rate - 1) / rate) : 0;
}

lb_time lb_awg_line_time(const lb_awg *awg, size_t bytes)
{
    return lb_awg_time_at(awg->rate, bytes + LB_AWG_HEADER);
}

lb_time lb_awg_flight_time(const lb_awg *awg)
{
    return awg->hop_delay + awg->delay + (lb_time)(awg->fibre / MILLIMETRES_PER_NANOSECOND);
}

lb_time lb_awg_lap(const lb_awg *awg, uint32_t hosts, size_t bytes)
{
    return hosts * (lb_awg_line_time(awg, bytes) + lb_awg_flight_time(awg));
}

size_t lb_awg_piece(uint64_t size)
{
    return MIN(MAX(size / PIECES, MIN_PIECE), MAX_PIECE);
}

/* Writing, the line and reading form a pipeline: the first piece passes through all of it, and
 * the others follow at the slowest stage's rate. On average the token is half a lap away, and so
 * is the target. */
static lb_time ring_time(const lb_awg *awg, uint32_t hosts, uint64_t bytes)
{
    size_t piece = MIN(bytes, lb_awg_piece(bytes));
    uint64_t pieces = (bytes + piece - 1) / piece;
    lb_time write = lb_awg_time_at(awg->write, piece) + 2 * awg->access;
    lb_time read = lb_awg_time_at(awg->read, piece) + awg->access;
    lb_time line = lb_awg_time_at(awg->rate, piece);
    double slowest = (double)MAX(MAX(write, read), line) * (double)(pieces - 1);
    lb_time laps = lb_awg_lap(awg, hosts, 0) + lb_awg_lap(awg, hosts, MIN(bytes, awg->frame));
    return (lb_time)MIN(slowest, (double)LB_NEVER / 4) + MAX(write, line) + read + laps / 2;
}

static lb_time tree_time(const lb_tree_cost *tree, uint64_t bytes)
{
    double segment = tree->mtu + 14.0 - TCP_HEADERS;
    double first = MIN((double)bytes, segment);
    double rest = ((double)bytes - first) * (segment + TCP_HEADERS) / segment;
    double time = (first + TCP_HEADERS) * tree->all_links + rest * tree->slowest_link;
    return tree->delay + (lb_time)MIN(time, (double)LB_NEVER / 4);
}

lb_awg_choice lb_awg_compare(const lb_awg *awg, uint32_t hosts, const lb_tree_cost *tree,
                             uint64_t size)
{
    return (lb_awg_choice){ring_time(awg, hosts, size + RING_HEADERS),
                           tree_time(tree, size + TREE_HEADERS)};
}
