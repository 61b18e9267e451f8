/* `lambdabed doctor`: prints the findings of testbed/cluster/doctor.h. */
#include "testbed/cluster/doctor.h"
#include "common/process.h"
#include "testbed/cli/verbs.h"

/* After a failure, the cure of what was skipped goes without saying. */
static void print_finding(const lb_doctor_finding *finding, bool has_failure)
{
    printf("%-8s %s%s%s\n", lb_doctor_result_names[finding->result], finding->name,
           *finding->detail ? ": " : "", finding->detail);
    if (finding->cure && !(finding->result == LB_DOCTOR_SKIPPED && has_failure))
        printf("%-8s cure: %s\n", "", finding->cure);
}

static bool doctor(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)error;
    lb_diagnosis diagnosis = lb_doctor_diagnose();
    if (arguments->options[LB_OPTION_JSON]) {
        json_t *json = lb_record_encode(&lb_diagnosis_type, &diagnosis);
        lb_print_json(json);
        json_decref(json);
    } else {
        for (size_t i = 0; i < diagnosis.finding_count; i++)
            print_finding(&diagnosis.findings[i], !diagnosis.ok);
    }
    *status = diagnosis.ok ? 0 : LB_EXIT_FAILURE;
    lb_record_clear(&lb_diagnosis_type, &diagnosis);
    return true;
}

const lb_verb lb_verb_doctor = {
    .name = "doctor",
    .usage = "[OPTIONS]",
    .summary = "Check that this machine can run clusters, and name the cure where not",
    .example = "lambdabed doctor",
    .options = LB_TAKES(JSON),
    .act = doctor,
};
