#include <string.h>

#include "common/process.h"
#include "common/strv.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/doctor.h"

static bool has_failed(const json_t *check)
{
    return strcmp(lb_json_text(check, "result"), "failed") == 0;
}

static void print_diagnosis(const json_t *diagnosis)
{
    size_t index = 0;
    const json_t *check = NULL;
    json_array_foreach (json_object_get(diagnosis, "checks"), index, check) {
        const char *detail = lb_json_text(check, "detail");
        printf("%-8s %s%s%s\n", lb_json_text(check, "result"), lb_json_text(check, "name"),
               *detail ? ": " : "", detail);
        if (has_failed(check))
            printf("%-8s cure: %s\n", "", lb_json_text(check, "cure"));
    }
}

static bool doctor(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)error;
    json_t *checks = lb_check_machine();
    for (size_t i = 0; i < json_array_size(checks); i++)
        if (has_failed(json_array_get(checks, i)))
            *status = LB_EXIT_FAILURE;
    json_t *diagnosis = json_pack("{sb so}", "ok", *status == 0, "checks", checks);
    (arguments->options[LB_OPTION_JSON] ? lb_print_json : print_diagnosis)(diagnosis);
    json_decref(diagnosis);
    return true;
}

const lb_verb lb_verb_doctor = {
    .name = "doctor",
    .usage = "[OPTIONS]",
    .summary = "Check that this machine can run clusters, and name the cure where not",
    .example = "sudo lambdabed doctor",
    .options = LB_TAKES(JSON),
    .act = doctor,
};
