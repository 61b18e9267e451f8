/* The MCA parameters, and the settings that follow from them. */
#include "mpi-plugin/btl/btl.h"

#include <strings.h>

#include "opal/mca/btl/base/base.h"

#include "common/abi/awg_model.h"
#include "common/abi/routes.h"
#include "common/memory.h"
#include "common/units.h"
#include "mpi-plugin/mca/parameter_names.h"

/* All are strings, read below. Given a bad value for a number or an enumeration, Open MPI warns at
 * best and carries on, and the run would measure something else. */
typedef struct {
    const char *name;
    const char *fallback;
    const char *help;
    const char *choices; /* or NULL */
    size_t min, max;     /* of a size in bytes */
    char *value;
} parameter;

enum {
    COMPRESS,
    FILTER,
    METHOD,
    COMPRESSION_BUFFER,
    COMMUNICATION_BUFFER,
    PATH,
    LAYOUT,
    QUEUE,
    WINDOW,
    INCLUDE,
    EXCLUDE,
    DIRECT,
    SPIN,
    CHECKSUM,
};

bool lb_btl_sizes_fragments, lb_btl_sizes_first_fragments;

static char codec_choices[128], filter_choices[128]; /* from their tables */

/* After "auto", the choices of filter and method are in the order of their enumerations. */
static parameter parameters[] = {
    [COMPRESS] = {"compress", "auto",
                  "Codec. auto picks one, or none, for each block from measured ratios, speeds and "
                  "the path's rate; a named one is used whenever it makes a block smaller",
                  .choices = codec_choices},
    [FILTER] = {"filter", "auto", "Filter before the codec, for 4- or 8-byte words",
                .choices = filter_choices},
    [METHOD] = {"method", "block",
                "block compresses block by block; stream sends one zlib stream while compressing "
                "it; whole compresses, then sends, then expands",
                .choices = "block, stream, whole"},
    [COMPRESSION_BUFFER] = {"compression_buffer", "16KiB",
                            "With method stream, the output asked of zlib at a time", .min = 16,
                            .max = LB_MAX_BODY},
    [COMMUNICATION_BUFFER] = {"communication_buffer", "16KiB",
                              "With method stream, the compressed bytes sent at a time", .min = 16,
                              .max = LB_MAX_BODY},
    [PATH] = {"path", "auto",
              "Path of messages. auto takes circuits where a controller has routes, and else the "
              "quicker of the AWG ring and the tree",
              .choices = "auto, tree, awg, direct"},
    [LAYOUT] = {"awg_layout", "on-demand",
                "Whether a queue on the AWG board grows with its messages, or all have one size",
                .choices = "on-demand, fixed"},
    [QUEUE] =
        {"awg_queue", "auto",
         "The most that a queue on the AWG board grows to, or its fixed size; auto is 128KiB, "
         "or the memory over the square of the job's size",
         .min = LB_MIN_QUEUE, .max = LB_AWG_MAX_MEMORY},
    [WINDOW] = {"window", "auto",
                "Relayed bytes that a rank may have on their way; auto goes by the job's size",
                .min = LB_MIN_WINDOW, .max = LB_MAX_WINDOW},
    [INCLUDE] = {"if_include", "",
                 "Interfaces to use, as names or IPv4 subnets: eth0,10.1.0.0/16. Empty for all"},
    [EXCLUDE] = {"if_exclude", "", "Interfaces not to use, as names or IPv4 subnets"},
    [DIRECT] = {"direct_include", "",
                "Interfaces for the path direct, in place of if_include; a cluster with direct "
                "links sets it"},
    [SPIN] = {"spin", "1ms",
              "How long a rank polls in a blocking call before it sleeps: a time, or forever"},
    [CHECKSUM] = {"checksum", "auto",
                  "auto leaves uncompressed data on direct connections to TCP's own checksum, as "
                  "stock tcp does; all adds ours there too",
                  .choices = "auto, all"},
};

/* The two zlib methods treat a fragment as their message, so it should be the whole one. */
#define STREAM_FRAGMENT (4 * 1024 * 1024)

static bool is(int which, const char *word)
{
    return parameters[which].value && strcasecmp(parameters[which].value, word) == 0;
}

static int register_parameter(parameter *which)
{
    char *help = which->choices ? lb_format("%s. One of: %s", which->help, which->choices)
                                : lb_strdup(which->help);
    which->value = (char *)which->fallback;
    int index = mca_base_component_var_register(
        &mca_btl_lambda_component.btl_version, which->name, help, MCA_BASE_VAR_TYPE_STRING, NULL, 0,
        0, OPAL_INFO_LVL_1, MCA_BASE_VAR_SCOPE_READONLY, &which->value);
    free(help);
    return index;
}

static void list_codecs(void)
{
    FILE *out = fmemopen(codec_choices, sizeof codec_choices, "w");
    fputs("auto", out);
    for (size_t codec = 0; codec < lb_codec_count; codec++)
        if (lb_codec_named(lb_codecs[codec].name) == codec)
            fprintf(out, ", %s", lb_codecs[codec].name);
    fclose(out);
}

static void list_filters(void)
{
    FILE *out = fmemopen(filter_choices, sizeof filter_choices, "w");
    fputs("auto", out);
    for (size_t filter = 0; filter < LB_FILTER_COUNT; filter++)
        fprintf(out, ", %s", lb_filter_names[filter]);
    fclose(out);
}

int lb_btl_register_parameters(void)
{
    list_codecs();
    list_filters();
    for (size_t i = 0; i < LB_COUNT(parameters); i++)
        if (register_parameter(&parameters[i]) < 0)
            return OPAL_ERROR;
    if (!is(METHOD, "block"))
        lb_btl_module.btl_eager_limit = lb_btl_module.btl_rndv_eager_limit =
            lb_btl_module.btl_max_send_size = STREAM_FRAGMENT;
    lb_btl_register_counters();
    return mca_btl_base_param_register(&mca_btl_lambda_component.btl_version, &lb_btl_module);
}

static const char *text_of(int which)
{
    return parameters[which].value ? parameters[which].value : "";
}

static bool read_choice(int which, int *choice, lb_error *error)
{
    const char *value = text_of(which);
    *choice = 0;
    for (const char *at = parameters[which].choices; *at; at += strspn(at, ", "), ++*choice) {
        size_t size = strcspn(at, ",");
        if (strlen(value) == size && strncasecmp(value, at, size) == 0)
            return true;
        at += size;
    }
    return lb_bad_input(error, "btl_lambda_%s is \"%s\"; in this version it is one of: %s",
                        parameters[which].name, value, parameters[which].choices);
}

static bool in_range(const char *name, uint64_t value, size_t min, size_t max, lb_error *error)
{
    return (value >= min && value <= max) ||
           lb_bad_input(error, "btl_lambda_%s is %" PRIu64 "; it must be from %zu to %zu bytes",
                        name, value, min, max);
}

/* As for Open MPI's own sizes, a bare number is bytes, and 16k is 16,384. */
static bool read_size(int which, size_t *size, lb_error *error)
{
    const parameter *from = &parameters[which];
    const char *value = text_of(which);
    const char *unit = value + strspn(value, "0123456789");
    bool short_unit = strlen(unit) == 1 && strchr("kKmMgG", *unit);
    char *spelt_out = lb_format("%s%s", value, short_unit ? "iB" : *unit || !*value ? "" : "B");
    uint64_t bytes = 0;
    bool parsed = lb_parse_size(spelt_out, &bytes, error);
    free(spelt_out);
    *size = bytes;
    return parsed ? in_range(from->name, bytes, from->min, from->max, error)
                  : lb_bad_input(error, "btl_lambda_%s: %s", from->name, error->text);
}

static bool read_compression(lb_compression *compression, lb_error *error)
{
    int codec = 0;
    int filter = 0;
    int method = 0;
    if (!read_choice(COMPRESS, &codec, error) || !read_choice(FILTER, &filter, error) ||
        !read_choice(METHOD, &method, error) ||
        !read_size(COMPRESSION_BUFFER, &compression->compression_buffer, error) ||
        !read_size(COMMUNICATION_BUFFER, &compression->communication_buffer, error))
        return false;
    compression->method = method;
    compression->codec_fixed = codec > 0;
    compression->filter_fixed = filter > 0;
    compression->fixed =
        (lb_codec_config){codec ? lb_codec_named(text_of(COMPRESS)) : LB_CODEC_NONE,
                          filter ? filter - 1 : LB_FILTER_NONE};
    if (method != LB_METHOD_BLOCK &&
        ((codec && !is(COMPRESS, "zlib")) || compression->fixed.filter != LB_FILTER_NONE))
        return lb_bad_input(error,
                            "btl_lambda_method %s is zlib with no filter; "
                            "unset btl_lambda_compress and btl_lambda_filter",
                            text_of(METHOD));
    for (int buffer = COMPRESSION_BUFFER; buffer <= COMMUNICATION_BUFFER; buffer++)
        if (method != LB_METHOD_STREAM && !is(buffer, parameters[buffer].fallback))
            return lb_bad_input(error,
                                "btl_lambda_%s has an effect only with btl_lambda_method stream",
                                parameters[buffer].name);
    return true;
}

static bool read_spin(lb_time *spin, lb_error *error)
{
    *spin = LB_NEVER;
    return is(SPIN, "forever") || lb_parse_duration(text_of(SPIN), spin, error) ||
           lb_bad_input(error, "btl_lambda_spin: %s", error->text);
}

static bool read_path(lb_transport_config *config, lb_error *error)
{
    int choice = 0;
    if (!read_choice(PATH, &choice, error) || !read_choice(LAYOUT, &choice, error) ||
        !(is(QUEUE, "auto") || read_size(QUEUE, &config->queue, error)))
        return false;
    config->control = is(PATH, "auto") ? getenv(LB_CONTROL_VARIABLE) : NULL;
    config->boards = is(PATH, "tree") || is(PATH, "direct") ? NULL : getenv(LB_BOARDS_VARIABLE);
    config->ring_only = is(PATH, "awg");
    config->fixed_layout = is(LAYOUT, "fixed");
    if (is(PATH, "direct") && !*text_of(DIRECT))
        return lb_bad_input(error,
                            "btl_lambda_path is direct, but there are no direct links here; use a "
                            "topology with 'links' between hosts, such as ring-8, or auto or tree");
    return config->boards || !config->ring_only ||
           lb_bad_input(error,
                        "btl_lambda_path is awg, but there is no AWG ring here; use a topology "
                        "with an 'awg' section, such as awg-4, or auto or tree");
}

static bool has_default(const char *name)
{
    mca_base_var_source_t source = MCA_BASE_VAR_SOURCE_DEFAULT;
    mca_base_var_get_value(mca_base_var_find(NULL, "btl", "lambda", name), NULL, &source, NULL);
    return source == MCA_BASE_VAR_SOURCE_DEFAULT;
}

bool lb_btl_configure(lb_transport_config *config, lb_time *spin, lb_error *error)
{
    if (!lb_check_spelling("btl", error) || !read_compression(&config->compression, error) ||
        !read_path(config, error) ||
        !(is(WINDOW, "auto") || read_size(WINDOW, &config->window, error)) ||
        !read_spin(spin, error) || !read_choice(CHECKSUM, &(int){0}, error) ||
        !in_range("eager_limit", lb_btl_module.btl_eager_limit, 256, LB_MAX_BODY, error) ||
        !in_range("max_send_size", lb_btl_module.btl_max_send_size, 256, LB_MAX_BODY, error))
        return false;
    config->include = text_of(is(PATH, "direct") ? DIRECT : INCLUDE);
    config->exclude = text_of(EXCLUDE);
    config->check_all = is(CHECKSUM, "all");
    lb_btl_sizes_fragments = is(METHOD, "block") && has_default("max_send_size");
    lb_btl_sizes_first_fragments =
        lb_btl_sizes_fragments && has_default("eager_limit") && has_default("rndv_eager_limit");
    return true;
}
