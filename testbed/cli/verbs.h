/* Each verb has a file of its own. */
#pragma once

#include "testbed/cli/options.h"

extern const lb_verb lb_verb_run, lb_verb_up, lb_verb_down, lb_verb_status, lb_verb_exec,
    lb_verb_mpirun, lb_verb_shell, lb_verb_circuit, lb_verb_schedule, lb_verb_awg, lb_verb_link,
    lb_verb_switch, lb_verb_counters, lb_verb_plan, lb_verb_explain, lb_verb_check, lb_verb_compare,
    lb_verb_report, lb_verb_dashboard, lb_verb_capture, lb_verb_graph, lb_verb_import,
    lb_verb_validate, lb_verb_doctor, lb_verb_submit, lb_verb_jobs, lb_verb_cancel,
    lb_verb_scheduler, lb_verb_debug, lb_verb_waits;

/* MPI's launcher calls this one in place of ssh, under the name LB_AGENT_NAME. */
extern const lb_verb lb_verb_agent;

/* Slurm runs these for `compare` and for `run`. The help does not list them. */
extern const lb_verb lb_verb_slurm_task, lb_verb_slurm_machine;
