/* The transport's counters, as MPI_T variables and for the run report. */
#include "mpi-plugin/btl/btl.h"

#include "opal/mca/base/mca_base_pvar.h"

#include "common/memory.h"
#include "mpi-plugin/mca/job_log.h"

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
    {"zlib_bytes", AT(codec_bytes[LB_CODEC_ZLIB]), "Payload bytes compressed with zlib"},
    {"lz4_bytes", AT(codec_bytes[LB_CODEC_LZ4]), "Payload bytes compressed with LZ4"},
    {"zstd_bytes", AT(codec_bytes[LB_CODEC_ZSTD]), "Payload bytes compressed with zstd"},
    {"filtered_bytes", AT(filtered_bytes), "Payload bytes shuffled before compression"},
};

static uint64_t value_of(const counter *which, lb_transport_counters values)
{
    values.codec_bytes[LB_CODEC_ZSTD] += values.codec_bytes[LB_CODEC_ZSTD_ENTROPY];
    uint64_t value = 0;
    memcpy(&value, (const char *)&values + which->offset, sizeof value);
    return value;
}

static int read_counter(const mca_base_pvar_t *variable, void *value, void *object)
{
    (void)object;
    lb_transport_counters values = lb_btl_transport ? lb_transport_count(lb_btl_transport) : (lb_transport_counters){0};
    *(unsigned long long *)value = value_of(variable->ctx, values);
    return OPAL_SUCCESS;
}

void lb_btl_register_counters(void)
{
    for (size_t i = 0; i < LB_COUNT(counters); i++)
        mca_base_component_pvar_register(
            &mca_btl_lambda_component.btl_version, counters[i].name, counters[i].help,
            OPAL_INFO_LVL_1, MCA_BASE_PVAR_CLASS_COUNTER, MCA_BASE_VAR_TYPE_UNSIGNED_LONG_LONG,
            NULL, MCA_BASE_VAR_BIND_NO_OBJECT,
            MCA_BASE_PVAR_FLAG_READONLY | MCA_BASE_PVAR_FLAG_CONTINUOUS, read_counter, NULL, NULL,
            (void *)&counters[i]);
}

void lb_btl_record_counters(const lb_transport_counters *values, json_t *sent_to)
{
    json_t *facts = json_pack("{so}", "sent_to", sent_to);
    for (size_t i = 0; i < LB_COUNT(counters); i++)
        json_object_set_new(facts, counters[i].name,
                            json_integer((json_int_t)value_of(&counters[i], *values)));
    lb_rank_log_facts(facts);
}
