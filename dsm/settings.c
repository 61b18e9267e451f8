#include "dsm/settings.h"

#include <stdlib.h>
#include <strings.h>

#include "common/memory.h"
#include "common/printable.h"
#include "common/units.h"

#define PREFIX "LAMBDABED_DSM_"

typedef struct {
    const char *name, *variable;
    size_t offset;
    size_t default_value, min, max;
    bool is_power;
} setting;

#define AT(member) offsetof(lambdabed_dsm_options, member)

static const setting sizes[] = {
    {"line", PREFIX "LINE", AT(line), 32, 16, LAMBDABED_DSM_PAGE, true},
    {"entries", PREFIX "ENTRIES", AT(entries), 16, 1, 256, false},
    {"memory", PREFIX "MEMORY", AT(memory), 16 << 20, LAMBDABED_DSM_PAGE, (size_t)1 << 36, false},
    {"cache", PREFIX "CACHE", AT(cache), 4 << 20, 16, 1 << 30, true},
};

static const char *variable(const char *name)
{
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

static bool resolve_size(const setting *one, size_t *value, lb_error *error)
{
    const char *text = *value ? NULL : variable(one->variable);
    uint64_t size = *value ? *value : one->default_value;
    char *spelt_out =
        lb_format("%s%s", text ? text : "", text && !text[strspn(text, "0123456789")] ? "B" : "");
    bool parsed = !text || lb_parse_size(spelt_out, &size, error);
    free(spelt_out);
    if (!parsed)
        return lb_bad_input(error, "%s is '%s', but must be a number from %zu to %zu",
                            one->variable, LB_SHOWN(text), one->min, one->max);
    *value = size;
    return (size >= one->min && size <= one->max && !(one->is_power && size & (size - 1))) ||
           lb_bad_input(error, "%s is %zu, but must be %sfrom %zu to %zu",
                        text ? one->variable : one->name, *value,
                        one->is_power ? "a power of two " : "", one->min, one->max);
}

static bool resolve_model(lambdabed_dsm_model *model, lb_error *error)
{
    const char *text = variable(PREFIX "MODEL");
    if (*model)
        return *model == LAMBDABED_DSM_SC || *model == LAMBDABED_DSM_PSO ||
               lb_bad_input(error, "model must be LAMBDABED_DSM_SC or LAMBDABED_DSM_PSO");
    *model = text && strcasecmp(text, "sc") == 0 ? LAMBDABED_DSM_SC : LAMBDABED_DSM_PSO;
    return !text || *model == LAMBDABED_DSM_SC || strcasecmp(text, "pso") == 0 ||
           lb_bad_input(error, PREFIX "MODEL is '%s'; choose sc or pso", LB_SHOWN(text));
}

bool lb_dsm_settings_resolve(const lambdabed_dsm_options *given, lb_dsm_settings *settings,
                             lb_error *error)
{
    const char *timeout = variable(PREFIX "PATIENCE");
    lambdabed_dsm_options *options = &settings->options;
    *settings = (lb_dsm_settings){given ? *given : (lambdabed_dsm_options){0}, 30 * LB_SECOND};
    for (size_t i = 0; i < LB_COUNT(sizes); i++)
        if (!resolve_size(&sizes[i], (size_t *)((char *)options + sizes[i].offset), error))
            return false;
    if (options->cache < options->line)
        return lb_bad_input(error, "the cache of %zu bytes holds no line of %zu; raise it",
                            options->cache, options->line);
    if (timeout && !lb_parse_duration(timeout, &settings->timeout, error))
        return lb_bad_input(error, PREFIX "PATIENCE: %s", error->text);
    return resolve_model(&options->model, error);
}
