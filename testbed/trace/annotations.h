/* What a trace shows beside ranks and links: the critical paths, the circuits and the scheduler's
 * time slices, as tracks of named spans that do not overlap. No I/O. */
#pragma once

#include "testbed/trace/critical_path.h"

typedef enum {
    LB_GROUP_CRITICAL_PATH,
    LB_GROUP_CIRCUITS,
    LB_GROUP_SCHEDULER,
    LB_GROUP_COUNT
} lb_track_group;

extern const char *const lb_track_group_names[LB_GROUP_COUNT];

typedef struct {
    lb_time begin, end;
    const char *name;
} lb_annotation;

typedef struct {
    lb_track_group group;
    char *name;
    lb_annotation *spans; /* in order of time */
    size_t span_count;
} lb_track;

typedef struct {
    lb_track *tracks;
    size_t count;
} lb_annotations;

/* `paths` has one for each job, and must outlive the result. */
lb_annotations lb_annotations_of(const lb_recording *recording, const lb_critical_path *paths);
void lb_annotations_clear(lb_annotations *annotations);
