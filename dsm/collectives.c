/* The public calls that all ranks make together: init, alloc, free, barrier and finalize. MPI is
 * used only at the start, to exchange addresses and errors, and at the end. */
#include <inttypes.h>
#include <mpi.h>
#include <stdlib.h>
#include <sys/param.h>
#include <xxhash.h>

#include "common/abi/job_log.h"
#include "common/units.h"
#include "dsm/counters.h"
#include "dsm/node.h"
#include "dsm/scheduler_hooks.h"

typedef enum {
    BARRIER,
    ALLOC,
    FREE,
    FINALIZE
} call;

static lb_dsm_node *const node = &lb_dsm_this_node;
static MPI_Comm world;
static bool has_started_mpi;

const char *lambdabed_dsm_error(void)
{
    return lb_dsm_failure.text;
}

/* The rank, the size and the settings stay valid after a failed start, and after the end. */
static const lb_dsm_node *started_node(const char *function)
{
    if (node->ranks == 0)
        lb_dsm_die("%s is called before lambdabed_dsm_init; call that first", function);
    return node;
}

int lambdabed_dsm_rank(void)
{
    return (int)started_node(__func__)->rank;
}

int lambdabed_dsm_ranks(void)
{
    return (int)started_node(__func__)->ranks;
}

lambdabed_dsm_options lambdabed_dsm_settings(void)
{
    return started_node(__func__)->settings.options;
}

static uint64_t collective_barrier(call which, uint64_t first, uint64_t second, bool failed)
{
    const uint64_t words[] = {which, first, second};
    return lb_dsm_synchronize(LB_DSM_ARRIVE, 0, XXH3_64bits(words, sizeof words) << 1 | failed);
}

void lambdabed_dsm_barrier(void)
{
    lb_dsm_enter();
    collective_barrier(BARRIER, 0, 0, false);
    lb_dsm_leave();
}

lambdabed_dsm_address lambdabed_dsm_alloc(size_t size, int placement)
{
    lb_dsm_enter();
    uint64_t address = lb_space_add(&node->space, size, placement, &lb_dsm_failure);
    const lb_allocation *made = lb_space_find(&node->space, address, 1);
    uint64_t lacking = collective_barrier(ALLOC, size, (uint64_t)placement, made && !made->data);
    if (lacking) {
        lb_fail(&lb_dsm_failure, "the machine of rank %" PRIu64 " has no memory for its part of %s",
                lacking - 1, lb_format_bytes(size).text);
        lb_space_remove(&node->space, made);
        address = 0;
    }
    node->counters.max_pages = MAX(node->counters.max_pages, node->space.pages[node->rank]);
    lb_dsm_leave();
    return address;
}

void lambdabed_dsm_free(lambdabed_dsm_address address)
{
    lb_dsm_enter();
    const lb_allocation *found = lb_space_find(&node->space, address, 1);
    if (address && (!found || found->base != address))
        lb_dsm_die("rank %u frees %#" PRIx64 ", where no allocation begins", node->rank, address);
    collective_barrier(FREE, address, 0, false);
    if (found) {
        lb_cache_forget(&node->cache, address, address + found->size);
        lb_space_remove(&node->space, found);
    }
    lb_dsm_leave();
}

/* Every rank gets the error of the lowest that has one. */
static bool agree(bool ok)
{
    int first = ok ? INT_MAX : (int)node->rank;
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, world);
    if (first != INT_MAX)
        MPI_Bcast(&lb_dsm_failure, sizeof lb_dsm_failure, MPI_BYTE, first, world);
    return first == INT_MAX;
}

static bool has_settings_of_rank_0(void)
{
    const lambdabed_dsm_options *own = &node->settings.options;
    const uint64_t values[] = {own->model, own->line, own->entries, own->memory, own->cache};
    uint64_t first[sizeof values / sizeof *values];
    memcpy(first, values, sizeof values);
    MPI_Bcast(first, sizeof first, MPI_BYTE, 0, world);
    return memcmp(first, values, sizeof values) == 0 ||
           lb_bad_input(&lb_dsm_failure,
                        "ranks 0 and %u have different settings; give all the same", node->rank);
}

static bool set_up(const lambdabed_dsm_options *options)
{
    if (node->ranks > LB_DSM_MAX_RANKS)
        return lb_bad_input(&lb_dsm_failure,
                            "the job has %u ranks, and the directory has room for %d", node->ranks,
                            LB_DSM_MAX_RANKS);
    if (!agree(lb_dsm_settings_resolve(options, &node->settings, &lb_dsm_failure)) ||
        !agree(has_settings_of_rank_0()) || !agree(lb_dsm_open(&lb_dsm_failure)))
        return false;
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, node->addresses, sizeof(lb_endpoint_address), MPI_BYTE,
                  world);
    return agree(lb_dsm_start(&lb_dsm_failure));
}

static void record(json_t *counters)
{
    bool is_launched = getenv("PMIX_NAMESPACE"); /* which then names the job */
    const lambdabed_dsm_options *options = &node->settings.options;
    json_object_update_new(counters, json_pack("{ss sI sI}", "model",
                                               options->model == LAMBDABED_DSM_SC ? "sc" : "pso",
                                               "line", (json_int_t)options->line, "entries",
                                               (json_int_t)options->entries));
    if (is_launched)
        lb_job_log_record(0, node->rank, json_pack("{so}", "dsm", counters));
    else
        json_decref(counters);
}

/* No rank closes its connections until all have had their last message. */
static void end(void)
{
    if (!node->is_up)
        return;
    lb_dsm_enter();
    if (node->lock_count)
        lb_dsm_die("rank %u ends with the lock %#" PRIx64 "; unlock it first", node->rank,
                   *node->locks);
    collective_barrier(FINALIZE, 0, 0, false);
    __atomic_store_n(&node->is_ending, true, __ATOMIC_RELAXED);
    json_t *counters = lb_dsm_counters_json();
    lb_dsm_leave();
    lb_dsm_begin_call();
    record(counters);
    MPI_Barrier(world);
    MPI_Comm_free(&world);
    lb_dsm_close();
    lb_dsm_end_call();
}

static int on_mpi_finalize(MPI_Comm comm, int key, void *value, void *context)
{
    (void)comm, (void)key, (void)value, (void)context;
    end();
    return MPI_SUCCESS;
}

static bool start(const lambdabed_dsm_options *options)
{
    int started = 0;
    int ended = 0;
    int number = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (node->is_up || ended) {
        lb_bad_input(&lb_dsm_failure,
                     ended ? "MPI has ended" : "the shared memory has been started already");
        return false;
    }
    if (!started)
        has_started_mpi = MPI_Init(NULL, NULL) == MPI_SUCCESS;
    MPI_Comm_dup(MPI_COMM_WORLD, &world);
    MPI_Comm_rank(world, &number);
    node->rank = (uint32_t)number;
    MPI_Comm_size(world, &number);
    node->ranks = (uint32_t)number;
    MPI_Query_thread(&number);
    node->is_submitted = lb_scheduler_hooks_open(number == MPI_THREAD_MULTIPLE);
    if (!set_up(options)) {
        MPI_Comm_free(&world);
        lb_dsm_close();
        return false;
    }
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_mpi_finalize, &number, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, number, NULL);
    return true;
}

int lambdabed_dsm_init(const lambdabed_dsm_options *options)
{
    lb_dsm_begin_call();
    bool started = start(options);
    lb_dsm_end_call();
    if (!started)
        return -1;
    lambdabed_dsm_barrier(); /* Rank 0 now has a connection to each, and so sees any die. */
    return 0;
}

void lambdabed_dsm_finalize(void)
{
    int ended = 0;
    end();
    MPI_Finalized(&ended);
    if (has_started_mpi && !ended)
        MPI_Finalize();
}
