#include "testbed/init/shaping.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "common/units.h"

/* A burst passes at no cost, which flatters short messages. Less than this loses rate to timers. */
#define BURST_FRAMES 2
#define BURSTS_PER_SECOND 10000

lb_device lb_shaping_tap(const char *interface)
{
    lb_device tap;
    snprintf(tap.text, sizeof tap.text, "%.9s-delay", interface);
    return tap;
}

lb_device lb_shaping_bucket_device(lb_shaping shaping, const char *interface)
{
    lb_device own;
    snprintf(own.text, sizeof own.text, "%s", interface);
    return shaping.means == LB_BY_LINE ? lb_shaping_tap(interface) : own;
}

uint64_t lb_shaping_bytes_per_second(lb_shaping shaping, const lb_wire *wire)
{
    if (wire->rate == LB_RATE_UNLIMITED)
        return shaping.has_bucket ? LB_MAX_RATE / 8 : 0;
    return (wire->rate + 4) / 8;
}

uint64_t lb_shaping_burst(uint64_t bytes_per_second, uint32_t mtu)
{
    return MAX(BURST_FRAMES * (mtu + LB_ETHERNET_HEADER), bytes_per_second / BURSTS_PER_SECOND);
}

/* To tc, "bps" means bytes. */
static void add_bucket(lb_shaping *shaping, const char *interface, const lb_wire *wire,
                       uint32_t mtu, lb_words *lines)
{
    uint64_t speed = lb_shaping_bytes_per_second(*shaping, wire);
    if (!speed)
        return;
    lb_words_add(lines,
                 "qdisc replace dev %s %s tbf rate %" PRIu64 "bps burst %" PRIu64 " limit %" PRIu64
                 "\n",
                 lb_shaping_bucket_device(*shaping, interface).text,
                 shaping->means == LB_BY_NETEM ? "parent 2:1 handle 3:" : "root handle 1:", speed,
                 lb_shaping_burst(speed, mtu), lb_wire_queue(wire));
    shaping->has_bucket = true;
}

static int64_t microseconds(lb_time time)
{
    return (time + LB_MICROSECOND / 2) / LB_MICROSECOND;
}

/* With a rate of its own, however high, netem keeps packets in order in spite of jitter. */
static void add_netem(const char *interface, const lb_wire *wire, lb_words *lines)
{
    lb_words_add(lines,
                 "qdisc replace dev %s root handle 2: netem limit 100000000 delay %" PRId64
                 "us %" PRId64 "us loss %.9f%% rate 1000tbit\n",
                 interface, microseconds(wire->delay), microseconds(wire->jitter),
                 100 * wire->loss);
}

void lb_shaping_commands(lb_shaping *shaping, lb_means means, const char *interface,
                         const lb_wire *wire, uint32_t mtu, lb_words *lines)
{
    bool fresh = means != shaping->means;
    if (fresh)
        *shaping = (lb_shaping){.means = means};
    if (means == LB_BY_NETEM)
        add_netem(interface, wire, lines);
    add_bucket(shaping, interface, wire, mtu, lines);
    if (fresh && means == LB_BY_LINE)
        lb_words_add(lines,
                     "qdisc add dev %s clsact\n"
                     "filter add dev %s egress u32 match u32 0 0 action mirred egress redirect "
                     "dev %s\n",
                     interface, interface, lb_shaping_tap(interface).text);
}
