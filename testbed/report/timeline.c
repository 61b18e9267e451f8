#include "testbed/report/timeline.h"

// clang-format off
static const lb_record_type thread_type = LB_RECORD_TYPE(lb_timeline_thread,
    LB_FIELD(lb_timeline_thread, job),
    LB_FIELD(lb_timeline_thread, rank),
    LB_FIELD(lb_timeline_thread, thread),
    LB_FIELD(lb_timeline_thread, calls));

static const lb_record_type link_type = LB_RECORD_TYPE(lb_timeline_link,
    LB_FIELD(lb_timeline_link, name),
    LB_FIELD(lb_timeline_link, from),
    LB_FIELD(lb_timeline_link, to),
    LB_FIELD(lb_timeline_link, spans));

static const lb_record_type setup_type = LB_RECORD_TYPE(lb_timeline_setup,
    LB_LIST_FIELD(lb_timeline_setup, hosts.items, hosts.count, .key = "hosts"),
    LB_FIELD(lb_timeline_setup, from),
    LB_FIELD(lb_timeline_setup, to));

static const lb_record_type path_type = LB_RECORD_TYPE(lb_timeline_path,
    LB_FIELD(lb_timeline_path, job),
    LB_FIELD(lb_timeline_path, steps));

const lb_record_type lb_timeline_type = LB_RECORD_TYPE(lb_timeline,
    LB_LIST_FIELD(lb_timeline, names.items, names.count, .key = "names"),
    LB_LIST_FIELD(lb_timeline, threads, thread_count, .type = &thread_type),
    LB_FIELD(lb_timeline, messages),
    LB_FIELD(lb_timeline, omitted_messages),
    LB_LIST_FIELD(lb_timeline, links, link_count, .type = &link_type),
    LB_LIST_FIELD(lb_timeline, setups, setup_count, .type = &setup_type),
    LB_LIST_FIELD(lb_timeline, paths, path_count, .type = &path_type));
// clang-format on

void lb_timeline_pack(FILE *table, const uint64_t *row, size_t count)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t i = 0; i < count; i++) {
        uint64_t rest = row[i];
        for (; rest >= 32; rest >>= 5)
            putc_unlocked(digits[32 + rest % 32], table);
        putc_unlocked(digits[rest], table);
    }
}
