/* The transport's counters, as MPI_T variables and for the run report. */
#include "mpi-plugin/btl/btl.h"

#include <sys/param.h>

#include "opal/mca/base/mca_base_pvar.h"

#include "common/memory.h"
#ifndef LB_PLUGIN_ONLY
#include "mpi-plugin/mca/job_log.h"
#endif

typedef struct {
    const char *name;
    size_t offset;
    const char *help;
} counter;

#define AT(field) offsetof(lb_transport_counters, field)

static const counter counters[] = {
    {"fragments", AT(messages), "Fragments sent, those that only control a transfer included"},
    {"payload_bytes", AT(payload_bytes), "Bytes of data sent, before compression"},
    {"wire_bytes", AT(wire_bytes), "Bytes of frames sent, after compression and with headers"},
    {"routed_bytes", AT(routed_bytes), "The part of the wire bytes that was sent towards circuits"},
    {"relayed_bytes", AT(relayed_bytes), "Bytes of other ranks' frames passed on"},
    {"resent_bytes", AT(resent_bytes),
     "Bytes of frames sent again after a circuit or the ring was lost"},
    {"ring_bytes", AT(ring_bytes), "The part of the wire bytes that went through the AWG board"},
    {"ring_memory_bytes", AT(ring_memory_bytes), "The most of the AWG board's memory held at once"},
    {"uncompressed_bytes", AT(codec_bytes[LB_CODEC_NONE]), "Payload bytes sent as they were"},
};

static const counter filtered = {"filtered_bytes", AT(filtered_bytes),
                                 "Payload bytes shuffled before compression"};

/* The counters above, with one between them for each name in the table of codecs. */
static void for_each_counter(void (*visit)(const counter *which, void *context), void *context)
{
    for (size_t i = 0; i < LB_COUNT(counters); i++)
        visit(&counters[i], context);
    for (size_t codec = LB_CODEC_NONE + 1; codec < lb_codec_count; codec++) {
        if (lb_codec_named(lb_codecs[codec].name) != codec)
            continue;
        char *name = lb_format("%s_bytes", lb_codecs[codec].name);
        char *help = lb_format("Payload bytes compressed with %s", lb_codecs[codec].name);
        visit(&(counter){name, AT(codec_bytes) + codec * sizeof(uint64_t), help}, context);
        free(name);
        free(help);
    }
    visit(&filtered, context);
}

/* A codec's variants count under the first of them. */
static uint64_t value_at(size_t offset, lb_transport_counters values)
{
    for (size_t codec = 0; codec < lb_codec_count; codec++)
        if (lb_codec_named(lb_codecs[codec].name) != codec)
            values.codec_bytes[lb_codec_named(lb_codecs[codec].name)] += values.codec_bytes[codec];
    uint64_t value = 0;
    memcpy(&value, (const char *)&values + offset, sizeof value);
    return value;
}

static int read_counter(const mca_base_pvar_t *variable, void *value, void *object)
{
    (void)object;
    lb_transport_counters values =
        lb_btl_transport ? lb_transport_count(lb_btl_transport) : (lb_transport_counters){0};
    *(unsigned long long *)value = value_at((uintptr_t)variable->ctx, values);
    return OPAL_SUCCESS;
}

static void register_counter(const counter *which, void *context)
{
    (void)context;
    mca_base_component_pvar_register(
        &mca_btl_lambda_component.btl_version, which->name, which->help, OPAL_INFO_LVL_1,
        MCA_BASE_PVAR_CLASS_COUNTER, MCA_BASE_VAR_TYPE_UNSIGNED_LONG_LONG, NULL,
        MCA_BASE_VAR_BIND_NO_OBJECT, MCA_BASE_PVAR_FLAG_READONLY | MCA_BASE_PVAR_FLAG_CONTINUOUS,
        read_counter, NULL, NULL,
        (void *)which->offset); // NOLINT(performance-no-int-to-ptr): it only carries the number
}

void lb_btl_register_counters(void)
{
    for_each_counter(register_counter, NULL);
}

#ifdef LB_PLUGIN_ONLY
/* A real cluster has no run report. */
void lb_btl_close_and_record(lb_transport *transport)
{
    lb_transport_close(transport);
}
#else
typedef struct {
    const lb_transport_counters *values;
    json_t *facts;
} report;

static void add_to_report(const counter *which, void *context)
{
    const report *to = context;
    json_int_t before = json_integer_value(json_object_get(to->facts, which->name));
    json_int_t value = (json_int_t)value_at(which->offset, *to->values);
    bool is_peak = which->offset == AT(ring_memory_bytes);
    json_object_set_new(to->facts, which->name,
                        json_integer(is_peak ? MAX(before, value) : before + value));
}

void lb_btl_close_and_record(lb_transport *transport)
{
    static json_t *totals; /* With sessions, MPI may end and start again. */
    if (!totals)
        totals = json_pack("{s{}}", "sent_to");
    json_t *sent_to = json_object_get(totals, "sent_to");
    for (uint32_t rank = 0; rank < lb_transport_ranks(transport); rank++) {
        char key[16];
        snprintf(key, sizeof key, "%u", rank);
        json_int_t bytes = json_integer_value(json_object_get(sent_to, key)) +
                           (json_int_t)lb_transport_sent_to(transport, rank);
        if (bytes)
            json_object_set_new(sent_to, key, json_integer(bytes));
    }
    lb_transport_counters values = lb_transport_close(transport);
    for_each_counter(add_to_report, &(report){&values, totals});
    lb_rank_log_facts(json_incref(totals));
}
#endif
