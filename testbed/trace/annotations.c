#include "testbed/trace/annotations.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"

const char *const lb_track_group_names[] = {"critical path", "circuits", "scheduler"};

/* One of that name that is free from then on. Two hosts may have several circuits at once. */
static lb_track *track_for(lb_annotations *all, lb_track_group group, const char *name,
                           lb_time from)
{
    for (lb_track *one = all->tracks; one && one < all->tracks + all->count; one++)
        if (one->group == group && strcmp(one->name, name) == 0 &&
            (!one->span_count || one->spans[one->span_count - 1].end <= from))
            return one;
    all->tracks = lb_grown(all->tracks, all->count, sizeof *all->tracks);
    all->tracks[all->count] = (lb_track){.group = group, .name = lb_strdup(name)};
    return &all->tracks[all->count++];
}

static void add(lb_track *track, lb_time begin, lb_time end, const char *name)
{
    if (end <= begin)
        return;
    track->spans = lb_grown(track->spans, track->span_count, sizeof *track->spans);
    track->spans[track->span_count++] = (lb_annotation){begin, end, name};
}

lb_annotations lb_annotations_of(const lb_recording *recording, const lb_critical_path *paths)
{
    lb_annotations all = {0};
    for (size_t job = 0; job < recording->jobs->count; job++) {
        const lb_critical_path *path = &paths[job];
        if (!path->step_count)
            continue;
        lb_track *track =
            track_for(&all, LB_GROUP_CRITICAL_PATH, lb_sprintf("job %zu", job + 1).text, 0);
        for (const lb_path_step *step = path->steps; step < path->steps + path->step_count; step++)
            add(track, step->begin, step->end, path->parts[step->part].description);
    }
    for (size_t i = 0; i < recording->circuits.count; i++) {
        const lb_circuit_life *life = &recording->circuits.items[i];
        const lb_node *nodes = recording->topology->nodes;
        lb_text name = lb_sprintf("%s-%s", nodes[MIN(life->hosts.a, life->hosts.b)].name,
                                  nodes[MAX(life->hosts.a, life->hosts.b)].name);
        lb_track *track = track_for(&all, LB_GROUP_CIRCUITS, name.text, life->began);
        add(track, life->began, MIN(life->up, life->gone), "set-up");
        add(track, life->up, life->gone, "circuit");
    }
    for (size_t i = 0; i < recording->slice_count; i++) {
        const lb_traced_slice *slice = &recording->slices[i];
        lb_text name = lb_sprintf("submitted job %u", slice->job);
        add(track_for(&all, LB_GROUP_SCHEDULER, name.text, slice->begin), slice->begin, slice->end,
            "time slice");
    }
    return all;
}

void lb_annotations_clear(lb_annotations *annotations)
{
    for (size_t i = 0; i < annotations->count; i++) {
        free(annotations->tracks[i].name);
        free(annotations->tracks[i].spans);
    }
    free(annotations->tracks);
}
