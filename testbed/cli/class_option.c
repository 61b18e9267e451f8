#include "testbed/cli/class_option.h"

#include <grp.h>
#include <string.h>
#include <unistd.h>

#include "common/abi/state_folder.h"
#include "common/printable.h"
#include "common/units.h"

static bool find_group(const char *text, gid_t *group, lb_error *error)
{
    const struct group *entry = getgrnam(text);
    if (entry)
        *group = entry->gr_gid;
    return entry || lb_parse_count(text, 0, UINT32_MAX - 1, group, error) ||
           lb_bad_input(error,
                        "--group: there is no group '%s'; give a name that `getent group` lists, "
                        "or a number",
                        LB_SHOWN(text));
}

static bool check_topology(const lb_topology *topology, lb_error *error)
{
    if (topology->awg.node != LB_NO_NODE)
        return lb_bad_input(error,
                            "--group: every program can read all of an AWG ring's memory, so a "
                            "class's jobs would not be private; take 'awg' out of %s",
                            topology->name);
    return topology->event_count == 0 ||
           lb_bad_input(error,
                        "--group: events happen once, and would hit whichever member's job ran "
                        "then; take 'events' out of %s, and use `lambdabed link` instead",
                        topology->name);
}

bool lb_choose_class(const char *group, lb_cluster_spec *spec, lb_error *error)
{
    if (!group)
        return true;
    spec->is_class = true;
    if (!find_group(group, &spec->group, error) || !check_topology(spec->topology, error))
        return false;
    if (strcmp(spec->name, LB_DEFAULT_CLUSTER) == 0)
        return lb_bad_input(error,
                            "--group: members' own clusters need the name '" LB_DEFAULT_CLUSTER
                            "'; give the class another with --name");
    if (spec->trace || spec->profile)
        return lb_bad_input(error,
                            "--group: all jobs would share the file of %s, and could read each "
                            "other's messages there; give that option to `submit` instead",
                            spec->trace ? "--trace" : "--profile");
    return (geteuid() == 0 && !spec->rootless) ||
           lb_fail(error,
                   "--group needs the machine's root, to run each job as the user who submits it; "
                   "outside the container, put sudo in front, and the cluster will still be yours");
}
