#include "ompi_config.h"

#include "mpi-plugin/hook/profile.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/pml/base/pml_base_request.h"
#include "ompi/mca/pml/pml.h"

#include "common/abi/profile.h"
#include "common/log.h"
#include "common/memory.h"
#include "mpi-plugin/hook/phase_counter.h"

static lb_phase_counter *counter; /* NULL unless profiling */
static char *profile_paths;       /* LB_PROFILE_VARIABLE, as it was at MPI_Init */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static mca_pml_base_module_t pml;
static ompi_request_fns_t waits;

/* Messages to itself and to other jobs are left out. */
static void note_send(ompi_communicator_t *comm, int to, size_t size)
{
    opal_process_name_t peer = ompi_comm_peer_lookup(comm, to)->super.proc_name;
    pthread_mutex_lock(&lock);
    if (counter && peer.jobid == OPAL_PROC_MY_NAME.jobid && peer.vpid != OPAL_PROC_MY_NAME.vpid)
        lb_phase_counter_send(counter, peer.vpid, size);
    pthread_mutex_unlock(&lock);
}

static int waited(int result, bool done)
{
    if (done) {
        pthread_mutex_lock(&lock);
        lb_phase_counter_wait(counter);
        pthread_mutex_unlock(&lock);
    }
    return result;
}

static int send_noted(const void *data, size_t count, ompi_datatype_t *type, int to, int tag,
                      mca_pml_base_send_mode_t mode, ompi_communicator_t *comm)
{
    note_send(comm, to, count * type->super.size);
    return pml.pml_send(data, count, type, to, tag, mode, comm);
}

static int isend_noted(const void *data, size_t count, ompi_datatype_t *type, int to, int tag,
                       mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
                       ompi_request_t **request)
{
    note_send(comm, to, count * type->super.size);
    return pml.pml_isend(data, count, type, to, tag, mode, comm, request);
}

/* MPI_Startall passes on a run of requests of any kind, and ob1 may replace a buffered one. */
static int start_noted(size_t count, ompi_request_t **requests)
{
    for (size_t i = 0; i < count; i++) {
        const mca_pml_base_request_t *each = (mca_pml_base_request_t *)requests[i];
        if (each && requests[i]->req_type == OMPI_REQUEST_PML &&
            each->req_type == MCA_PML_REQUEST_SEND)
            note_send(each->req_comm, each->req_peer,
                      each->req_count * each->req_datatype->super.size);
    }
    int result = pml.pml_start(count, requests);
    for (size_t i = 0; i < count; i++)
        if (requests[i] && requests[i]->req_start == pml.pml_start)
            requests[i]->req_start = start_noted;
    return result;
}

static int send_init_noted(const void *data, size_t count, ompi_datatype_t *type, int to, int tag,
                           mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
                           ompi_request_t **request)
{
    int result = pml.pml_isend_init(data, count, type, to, tag, mode, comm, request);
    if (result == OMPI_SUCCESS)
        (*request)->req_start = start_noted;
    return result;
}

#define NOTED(name, call, parameters, done)                                                        \
    static int name parameters                                                                     \
    {                                                                                              \
        int result = call;                                                                         \
        return waited(result, done);                                                               \
    }

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define STATUS ompi_status_public_t *status
#define REQUESTS size_t count, ompi_request_t **all
NOTED(recv_noted, pml.pml_recv(data, count, type, from, tag, comm, status),
      (void *data, size_t count, ompi_datatype_t *type, int from, int tag,
       ompi_communicator_t *comm, STATUS), true)
NOTED(mrecv_noted, pml.pml_mrecv(data, count, type, message, status),
      (void *data, size_t count, ompi_datatype_t *type, struct ompi_message_t **message, STATUS), true)
NOTED(wait_noted, waits.req_wait(one, status), (ompi_request_t **one, STATUS), true)
NOTED(wait_any_noted, waits.req_wait_any(count, all, which, status),
      (REQUESTS, int *which, STATUS), true)
NOTED(wait_all_noted, waits.req_wait_all(count, all, status), (REQUESTS, STATUS), true)
NOTED(wait_some_noted, waits.req_wait_some(count, all, done, which, status),
      (REQUESTS, int *done, int *which, STATUS), true)
NOTED(test_noted, waits.req_test(one, done, status), (ompi_request_t **one, int *done, STATUS), *done)
NOTED(test_any_noted, waits.req_test_any(count, all, which, done, status),
      (REQUESTS, int *which, int *done, STATUS), *done)
NOTED(test_all_noted, waits.req_test_all(count, all, done, status),
      (REQUESTS, int *done, STATUS), *done)
NOTED(test_some_noted, waits.req_test_some(count, all, done, which, status),
      (REQUESTS, int *done, int *which, STATUS), *done > 0)
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

static uint64_t threshold_in(const char *files)
{
    char *first = lb_format("%.*s", (int)strcspn(files, ":"), files);
    char line[64] = "";
    FILE *file = fopen(first, "re");
    bool read = file && fgets(line, sizeof line, file);
    if (file)
        fclose(file);
    free(first);
    return read ? strtoull(line + strlen(LB_PROFILE_THRESHOLD), NULL, 10) : 0;
}

/* One write to each file, opened for appending, so that ranks' lines never mix. Frees the lines. */
static void append(char *lines)
{
    for (const char *rest = profile_paths; *rest; rest += *rest == ':') {
        char *path = lb_format("%.*s", (int)strcspn(rest, ":"), rest);
        rest += strlen(path);
        int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
        if (fd < 0 || write(fd, lines, strlen(lines)) != (ssize_t)strlen(lines))
            lb_log("lambda: cannot write to %s: %s; the profile will lack rank %u", path,
                   strerror(errno), OPAL_PROC_MY_NAME.vpid);
        if (fd >= 0)
            close(fd);
        free(path);
    }
    free(lines);
}

void lb_profile_begin(void)
{
    const char *files = getenv(LB_PROFILE_VARIABLE);
    if (!files)
        return;
    counter = lb_calloc(1, sizeof *counter);
    counter->threshold = threshold_in(files);
    profile_paths = lb_strdup(files);
    append(lb_format(LB_PROFILE_BEGAN "%d\n", ompi_comm_size(&ompi_mpi_comm_world.comm)));
    pml = mca_pml;
    mca_pml.pml_send = send_noted;
    mca_pml.pml_isend = isend_noted;
    mca_pml.pml_isend_init = send_init_noted;
    mca_pml.pml_recv = recv_noted;
    mca_pml.pml_mrecv = mrecv_noted;
    waits = ompi_request_functions;
    ompi_request_functions =
        (ompi_request_fns_t){test_noted, test_any_noted, test_all_noted, test_some_noted,
                             wait_noted, wait_any_noted, wait_all_noted, wait_some_noted};
}

void lb_profile_end(void)
{
    if (!counter)
        return;
    mca_pml = pml;
    ompi_request_functions = waits;
    char *rows = lb_phase_counter_finish(counter, OPAL_PROC_MY_NAME.vpid);
    append(lb_format("%s" LB_PROFILE_ENDED "%u\n", rows, OPAL_PROC_MY_NAME.vpid));
    free(profile_paths);
    free(rows);
    free(counter);
    counter = NULL;
}
