/* lambdabed validate: checks a topology or an experiment without starting it, and prints what it
 * describes. */
#include "common/memory.h"
#include "common/printable.h"
#include "common/text.h"
#include "common/units.h"
#include "testbed/cli/experiment.h"
#include "testbed/cli/spec.h"
#include "testbed/cli/verbs.h"
#include "testbed/compare/results.h"
#include "testbed/compare/runner.h"
#include "topologies/model/ports.h"

static const char *plural(size_t count, const char *suffix)
{
    return count == 1 ? "" : suffix;
}

static lb_text speed_text(double speed)
{
    return speed == LB_SPEED_UNLIMITED ? lb_sprintf("unlimited") : lb_sprintf("%g", speed);
}

static void print_cpu(const lb_topology *topology)
{
    printf("  cpu: %u core%s a host, speed %s", topology->slots, plural(topology->slots, "s"),
           speed_text(topology->cpu.speed).text);
    for (uint32_t host = 0; host < topology->host_count; host++)
        if (topology->nodes[host].speed != topology->cpu.speed)
            printf(", %s at %s", topology->nodes[host].name,
                   speed_text(topology->nodes[host].speed).text);
    printf(", overhead %s\n", lb_format_duration(topology->cpu.overhead).text);
}

static bool has_randomness(const lb_topology *topology)
{
    for (uint32_t i = 0; i < 2 * topology->link_count; i++)
        if (lb_directed_link_parameters(topology, i)->jitter ||
            lb_directed_link_parameters(topology, i)->loss > 0)
            return true;
    return false;
}

static void print_ports(const lb_topology *topology)
{
    lb_port_counts ports = lb_topology_count_ports(topology);
    const struct {
        uint32_t count;
        const char *where;
    } parts[] = {{ports.to_hosts, "to hosts"},
                 {ports.between_switches, "between switches"},
                 {ports.to_optical, "to the optical switch"},
                 {ports.between_hosts, "between hosts"}};
    printf("  ports: %u electrical (", ports.electrical);
    for (size_t i = 0, shown = 0; i < LB_COUNT(parts); i++)
        if (parts[i].count > 0)
            printf("%s%u %s", shown++ ? ", " : "", parts[i].count, parts[i].where);
    printf("), %u optical\n", ports.optical);
}

static void print_summary(const lb_topology *topology)
{
    size_t switches = topology->node_count - topology->host_count;
    printf("%s is valid: %u host%s, %zu switch%s, %zu link%s\n", topology->name,
           topology->host_count, plural(topology->host_count, "s"), switches,
           plural(switches, "es"), topology->link_count, plural(topology->link_count, "s"));
    lb_topology_print_networks(topology, stdout);
    print_ports(topology);
    print_cpu(topology);
    if (has_randomness(topology))
        printf("  seed of loss and jitter: %u\n", topology->seed);
    if (topology->dilation > 1)
        printf("  dilation: %g, which only slows runs down\n", topology->dilation);
}

static void print_experiment(const lb_results *results, const lb_variant_runner *runners)
{
    const lb_experiment_spec *experiment = &results->experiment;
    size_t count = experiment->variant_count;
    printf("%s is a valid experiment: %zu variant%s, %u repeat%s, %zu run%s\n",
           LB_SHOWN(experiment->name), count, plural(count, "s"), results->repeats,
           plural(results->repeats, "s"), lb_results_planned(results),
           plural(lb_results_planned(results), "s"));
    printf("  measure: %s; %s is better\n", LB_SHOWN(lb_experiment_quantity(experiment).text),
           experiment->better == LB_HIGHER_IS_BETTER ? "higher" : "lower");
    for (size_t i = 0; i < count; i++)
        printf("  %s: %u host%s\n", LB_SHOWN_PATH(experiment->variants[i].name),
               runners[i].topology->host_count, plural(runners[i].topology->host_count, "s"));
}

static bool validate_experiment(const lb_arguments *arguments, lb_error *error)
{
    uint32_t repeats = 0;
    lb_results results = {0};
    json_t *experiment = lb_experiment_from_arguments(arguments, &repeats, error);
    lb_variant_runner *runners = experiment && lb_results_init(&results, experiment, error)
                                     ? lb_variant_runners_new(&results.experiment, error)
                                     : NULL;
    bool valid = runners;
    if (valid) {
        results.repeats = repeats;
        json_object_set_new(experiment, "repeats", json_integer(repeats));
        if (arguments->options[LB_OPTION_JSON])
            lb_print_json(experiment);
        else
            print_experiment(&results, runners);
        lb_variant_runners_free(runners, results.experiment.variant_count);
    }
    lb_results_clear(&results);
    json_decref(experiment);
    return valid;
}

static bool validate(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)status;
    if (lb_names_experiment(arguments->operands[0]))
        return validate_experiment(arguments, error);
    lb_topology *topology = lb_find_topology(arguments->operands[0], LB_MAX_HOSTS, error);
    if (!topology)
        return false;
    if (arguments->options[LB_OPTION_JSON]) {
        json_t *model = lb_topology_json(topology);
        lb_print_json(model);
        json_decref(model);
    } else {
        print_summary(topology);
    }
    lb_topology_free(topology);
    return true;
}

const lb_verb lb_verb_validate = {
    .name = "validate",
    .usage = "FILE [OPTIONS]",
    .summary = "Check a topology or experiment file, and say what it describes",
    .example = "lambdabed validate hybrid-16",
    .options = LB_TAKES(JSON),
    .min_operands = 1,
    .max_operands = 1,
    .act = validate,
};
