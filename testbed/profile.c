#include "testbed/profile.h"

#include <stdlib.h>
#include <string.h>

#include "common/log.h"
#include "common/profile.h"
#include "controller/plan/traffic.h"
#include "testbed/files.h"
#include "testbed/report_file.h"

bool lb_profile_start(const char *collection, const lb_topology *topology, lb_error *error)
{
    const lb_optical *optical = &topology->optical;
    unsigned long long threshold =
        optical->node == LB_NO_NODE ? LB_USUAL_THRESHOLD : optical->threshold;
    lb_path heading = lb_path_of(LB_PROFILE_HEADING, threshold);
    return lb_file_write(collection, heading.text, strlen(heading.text), error);
}

bool lb_profile_save(const char *collection, const char *path, lb_user writer, lb_error *error)
{
    lb_traffic traffic;
    bool loaded = lb_user_borrow(writer, error) && lb_traffic_load(collection, &traffic, error);
    lb_user_return();
    if (!loaded)
        return lb_fail(error, "cannot make the profile: %s", error->text);
    if (traffic.count == 0)
        lb_log("the profile is empty: no rank that sent a message reached MPI_Finalize");
    char *text = lb_traffic_csv(&traffic);
    bool saved =
        lb_user_borrow(writer, error) && lb_report_save(LB_OUTPUT_PROFILE, path, text, error);
    lb_user_return();
    free(text);
    lb_traffic_clear(&traffic);
    return saved;
}
