/* What a machine needs to run clusters. Each requirement is tested by using the thing itself, since
 * a version number does not show what a container forbids. The last tests run a job on a small
 * cluster and in a small class, so that neither passes on a machine where its start fails. */
#pragma once

#include "common/record.h"

typedef enum {
    LB_DOCTOR_OK,
    LB_DOCTOR_FAILED,
    LB_DOCTOR_SKIPPED, /* It needs root, or something that has failed. */
    LB_DOCTOR_MISSING, /* Ordinary clusters run without it. */
} lb_doctor_result;

extern const char *const lb_doctor_result_names[];

typedef struct {
    char *name;
    lb_doctor_result result;
    char *detail;
    char *cure; /* NULL if the result is ok */
} lb_doctor_finding;

typedef struct {
    bool ok; /* Nothing has failed. */
    lb_doctor_finding *findings;
    size_t finding_count;
} lb_diagnosis;
extern const lb_record_type lb_diagnosis_type;

/* Tests that change the system run in namespaces of their own. The caller clears the record. */
lb_diagnosis lb_doctor_diagnose(void);

/* The one test that every start makes: whether programs can be put on a clock here. */
bool lb_doctor_require_clock(lb_error *error);
