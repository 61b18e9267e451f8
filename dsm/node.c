#include "dsm/node.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/abi/job_log.h"
#include "common/abi/virtual_time.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/thread.h"
#include "common/units.h"
#include "dsm/polling.h"
#include "dsm/scheduler_hooks.h"

#define INTERFACES_VARIABLE "LAMBDABED_DSM_INTERFACES"
#define CALL_NAME "a call of the shared memory"
#define PACKET_NETWORK "10.0.0.0/16"
#define PROBE_CHECK_PERIOD (10 * LB_MILLISECOND)
#define MAX_SLEEP (500 * LB_MILLISECOND)
/* A call may run this far ahead of the common clock, and so be seen too early by the processor.
 * Waiting for the clock in every call would cost far more than the call itself. */
#define MAX_LEAD LB_MICROSECOND

static uint64_t no_line = LB_TAG_EMPTY;
lambdabed_dsm_cache lambdabed_dsm_view = {.tags = &no_line};
lb_dsm_node lb_dsm_this_node;
static lb_dsm_node *const node = &lb_dsm_this_node;
lb_error lb_dsm_failure;
static atomic_bool is_in_call;

void lb_dsm_die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    lb_log("shared memory: %s", lb_vformat(format, arguments));
    va_end(arguments);
    (void)fflush(stdout);
    _exit(1);
}

static void add_to_batch(void *context, lb_dsm_message message)
{
    (void)context;
    lb_batch_add(&node->batches[message.peer], message, node->space.line_size);
    if (message.peer == node->rank)
        return;
    node->unsent |= UINT64_C(1) << message.peer;
    node->counters.messages++;
    lb_scheduler_hooks_note_sent();
}

static uint32_t home_of(void *context, uint64_t line)
{
    (void)context;
    return lb_space_home(&node->space, lb_space_near(&node->space, line), line);
}

static void pause_briefly(void)
{
    usleep(1);
}

/* An evicted line may arrive after its memory has been freed. */
static void take(lb_dsm_message message)
{
    lb_error error;
    if (message.peer != node->rank)
        lb_scheduler_hooks_note_received();
    if (message.type < LB_DSM_SHARED) {
        const lb_allocation *found = lb_space_find(&node->space, message.address, 1);
        if (found)
            lb_directory_receive(&node->directory,
                                 lb_space_line(&node->space, found, message.address), message);
    } else if (message.type < LB_DSM_LOCK) {
        lb_cache_receive(&node->cache, message);
        if (!message.data)
            lb_polling_note_loss(message.address);
    } else if (message.type == LB_DSM_PROCEED) {
        node->sync_wait = NULL;
        node->outcome = message.address;
    } else if (message.type >= LB_DSM_PING) {
        lb_heartbeat_receive(&node->heartbeat, message);
    } else if (!lb_synchronizer_receive(&node->synchronizer, message, &error)) {
        lb_dsm_die("%s", error.text);
    }
}

static void take_all(uint32_t from, const lb_message *batch)
{
    lb_dsm_message message = {.peer = from};
    const uint8_t *at = batch->body;
    while (lb_batch_take(&at, batch->body + batch->body_size, node->space.line_size, &message))
        take(message);
    if (at != batch->body + batch->body_size)
        lb_dsm_die("rank %u speaks another version; use one library for all ranks", from);
}

static void take_own(void)
{
    for (lb_batch *batch = NULL; (batch = node->batches[node->rank]); free(batch)) {
        node->batches[node->rank] = NULL;
        take_all(node->rank, &batch->send.message);
    }
}

static void pay_for_message(void)
{
    lb_virtual_time()->charge_message();
    lb_virtual_time()->take_turn();
}

/* What is added while the overhead is being paid still joins the batch. */
static void send_to(int rank)
{
    pay_for_message();
    pthread_mutex_lock(&node->lock);
    lb_batch *batch = node->batches[rank];
    node->batches[rank] = NULL;
    node->unsent &= ~(UINT64_C(1) << rank);
    pthread_mutex_unlock(&node->lock);
    lb_batch_send(batch, node->transport, node->peers[rank]);
}

/* Sends all batches. The caller must not hold the lock. */
static void flush(void)
{
    pthread_mutex_lock(&node->flushing);
    pthread_mutex_lock(&node->lock);
    uint64_t unsent = node->unsent;
    pthread_mutex_unlock(&node->lock);
    for (; unsent; unsent &= unsent - 1)
        send_to(__builtin_ctzll(unsent));
    pthread_mutex_unlock(&node->flushing);
}

/* After a stall at a full buffer, the program waits until about three quarters are free. If it went
 * on at the first free entry, each request would travel alone, and headers would fill the link. */
static bool is_blocked(void)
{
    const lb_transaction_buffer *buffer = &node->cache.buffer;
    return node->cache.access.kind || node->sync_wait ||
           (node->stall == LB_STALL_FULL && buffer->used > buffer->entries / 4 + 1);
}

static void on_batch(void *context, lb_peer *from, const lb_message *batch)
{
    (void)context;
    uint32_t rank = 0;
    while (rank < node->ranks && node->peers[rank] != from)
        rank++;
    if (rank == node->ranks)
        return;
    pay_for_message();
    pthread_mutex_lock(&node->lock);
    bool was_blocked = is_blocked();
    bool works = lb_begin_work_on(batch->body_size);
    take_all(rank, batch);
    take_own();
    lb_end_work_if(works);
    node->is_unblocked |= was_blocked && !is_blocked();
    pthread_mutex_unlock(&node->lock);
}

static void on_failure(void *context, const lb_error *error)
{
    (void)context;
    if (!__atomic_load_n(&node->is_ending, __ATOMIC_RELAXED))
        lb_dsm_die("%s", error->text);
}

/* Under a debugger silence is no fault, since the other rank may be at a breakpoint. */
static void check_heartbeat(lb_time now)
{
    lb_assert_locked(&node->lock);
    bool waits =
        node->cache.buffer.used > 0 || (node->waits_since && now - node->waits_since > LB_SECOND);
    int silent = lb_heartbeat_step(&node->heartbeat, now, waits);
    if (silent >= 0 && !node->is_ending && !lb_scheduler_hooks_is_traced())
        lb_dsm_die("rank %u has had no answer from rank %d on %s for %s. Its host is dead or cut "
                   "off; if it is only stopped, raise LAMBDABED_DSM_PATIENCE",
                   node->rank, silent, node->addresses[silent].host,
                   lb_format_duration(node->settings.timeout).text);
}

/* The program is woken only after all that has arrived has been handled. If it had stalled at a
 * full buffer, the batches are kept back, so that they leave together with its next requests. */
static void *run_processor(void *unused)
{
    for (lb_time sleep_time = 0; !__atomic_load_n(&node->is_over, __ATOMIC_RELAXED);) {
        lb_transport_sleep(node->transport, sleep_time);
        lb_transport_progress(node->transport);
        lb_time now = lb_now();
        pthread_mutex_lock(&node->lock);
        check_heartbeat(now);
        bool wakes = node->is_unblocked;
        bool flushes = node->unsent && !(wakes && node->stall == LB_STALL_FULL);
        node->is_unblocked = node->will_flush = false;
        sleep_time = MIN(MAX(node->heartbeat.due - now, 0), MAX_SLEEP);
        pthread_mutex_unlock(&node->lock);
        if (flushes)
            flush();
        if (wakes)
            pthread_cond_signal(&node->progress);
    }
    return unused;
}

void lb_dsm_begin_call(void)
{
    if (atomic_exchange(&is_in_call, true))
        lb_dsm_die("rank %u calls it from two threads at once; call it from one, or guard all "
                   "calls and accesses with one mutex",
                   node->rank);
}

void lb_dsm_end_call(void)
{
    atomic_store_explicit(&is_in_call, false, memory_order_release);
}

void lb_dsm_enter(void)
{
    lb_dsm_begin_call();
    if (!node->is_up)
        lb_dsm_die("it is used before lambdabed_dsm_init, or after its end");
    lb_virtual_time()->enter_library(CALL_NAME);
    if (lb_now() - node->last_turn > MAX_LEAD) {
        lb_virtual_time()->take_turn();
        node->last_turn = lb_now();
    }
    pthread_mutex_lock(&node->lock);
}

void lb_dsm_leave(void)
{
    take_own();
    bool wakes = node->unsent && !node->will_flush;
    node->will_flush |= wakes;
    pthread_mutex_unlock(&node->lock);
    if (wakes)
        lb_transport_wake(node->transport);
    lb_virtual_time()->leave_library();
    lb_dsm_end_call();
}

static void await(int stall)
{
    take_own();
    if (!is_blocked())
        return;
    lb_end_work_if(node->is_copying);
    lb_time began = lb_now();
    for (node->waits_since = began; is_blocked();) {
        if (node->unsent) {
            pthread_mutex_unlock(&node->lock);
            flush();
            pthread_mutex_lock(&node->lock);
            continue;
        }
        if (!node->is_submitted) {
            pthread_cond_wait(&node->progress, &node->lock);
            continue;
        }
        struct timespec until = lb_timespec_of(lb_now() + PROBE_CHECK_PERIOD);
        if (pthread_cond_clockwait(&node->progress, &node->lock, CLOCK_MONOTONIC, &until) &&
            is_blocked())
            lb_scheduler_hooks_answer_probe(node->sync_wait ? node->sync_wait : "for a line");
    }
    node->waits_since = 0;
    node->counters.stalls[stall]++;
    node->last_turn = lb_now();
    node->counters.stalled[stall] += node->last_turn - began;
    lb_polling_forget();
    if (node->is_copying)
        lb_virtual_time()->begin_work();
}

lb_stall lb_dsm_access(lb_access access)
{
    lb_stall stall = lb_cache_start(&node->cache, access);
    node->stall = stall;
    await(stall);
    node->stall = LB_DONE;
    return stall;
}

uint64_t lb_dsm_synchronize(lb_dsm_type type, uint32_t peer, uint64_t address)
{
    lb_assert_locked(&node->lock);
    lb_dsm_access((lb_access){.kind = LB_ACCESS_FENCE});
    node->sync_wait = type == LB_DSM_LOCK     ? "for a lock"
                      : type == LB_DSM_ARRIVE ? "for all ranks"
                                              : NULL;
    add_to_batch(NULL, (lb_dsm_message){type, peer, address, NULL});
    await(LB_STALL_SYNC);
    return node->outcome;
}

bool lb_dsm_open(lb_error *error)
{
    const char *interfaces = getenv(INTERFACES_VARIABLE);
    lb_transport_config config = {.name = {1, node->rank},
                                  .compression.codec_fixed = true, /* to none, as in JUMP-1/3-SL */
                                  .include = interfaces ? interfaces
                                             : getenv(LB_JOB_LOG_VARIABLE) && node->ranks > 1
                                                 ? PACKET_NETWORK
                                                 : NULL,
                                  .receive = on_batch,
                                  .fail = on_failure};
    lb_virtual_time()->enter_library(CALL_NAME);
    if ((node->transport = lb_transport_open(&config, error)))
        node->addresses[node->rank] = *lb_transport_address(node->transport);
    lb_virtual_time()->leave_library();
    return node->transport;
}

static void build(const lambdabed_dsm_options *options)
{
    const lb_dsm_sender sender = {NULL, add_to_batch};
    size_t slots = options->cache / options->line;
    lambdabed_dsm_view = (lambdabed_dsm_cache){
        .tags = memset(lb_calloc(slots, sizeof(uint64_t)), 0xff, slots * sizeof(uint64_t)),
        .dirty = lb_calloc(slots, 1),
        .data = lb_calloc(slots, options->line),
        .geometry = (uint64_t)(options->cache - 1) << 32 | (unsigned)__builtin_ctzll(options->line),
        .line_mask = ~(uint64_t)(options->line - 1),
        .key_masks = {~(uint64_t)(options->line - 4), ~(uint64_t)(options->line - 8)}};
    node->space = (lb_space){node->rank, node->ranks, options->line,
                             .max_pages = options->memory / LAMBDABED_DSM_PAGE};
    node->cache = (lb_cache){
        sender,
        home_of,
        pause_briefly,
        &lambdabed_dsm_view,
        &node->counters.cache,
        {options->line, options->entries, 0, lb_calloc(options->entries, sizeof(uint64_t)),
         lb_calloc(options->entries, lb_transaction_buffer_entry_size(options->line))},
        .buffers_stores = options->model == LAMBDABED_DSM_PSO};
    node->directory = (lb_directory){
        sender, options->line,
        lb_calloc(node->ranks * (options->entries + LB_DSM_PREFETCH), sizeof(lb_directory_request)),
        0};
    node->synchronizer = (lb_synchronizer){.sender = sender, .ranks = node->ranks};
    node->heartbeat =
        (lb_heartbeat){sender, node->rank, node->ranks, .timeout = node->settings.timeout};
    pthread_mutex_init(&node->lock, NULL);
    pthread_mutex_init(&node->flushing, NULL);
    pthread_cond_init(&node->progress, NULL);
}

static bool start_threads(lb_error *error)
{
    if (!lb_transport_start(node->transport, node->addresses, node->ranks, error))
        return false;
    for (uint32_t rank = 0; rank < node->ranks; rank++)
        node->peers[rank] = lb_transport_peer(node->transport, &node->addresses[rank]);
    build(&node->settings.options);
    if (!lb_thread_start(&node->processor, "lambda-dsm", run_processor, NULL, error))
        lb_dsm_die("%s", error->text);
    lb_info("rank %u of %u is up, with lines of %zu bytes and %zu entries", node->rank, node->ranks,
            node->settings.options.line, node->settings.options.entries);
    return node->is_up = true;
}

/* Threads that are started inside a library call are not charged for their computation. */
bool lb_dsm_start(lb_error *error)
{
    lb_virtual_time()->enter_library(CALL_NAME);
    bool started = start_threads(error);
    lb_virtual_time()->leave_library();
    return started;
}

void lb_dsm_close(void)
{
    lb_virtual_time()->enter_library(CALL_NAME);
    if (node->is_up) {
        lb_info("rank %u ends", node->rank);
        __atomic_store_n(&node->is_over, true, __ATOMIC_RELAXED);
        lb_transport_wake(node->transport);
        pthread_join(node->processor, NULL);
        free(lambdabed_dsm_view.tags);
        free(lambdabed_dsm_view.dirty);
        free(lambdabed_dsm_view.data);
    }
    if (node->transport)
        lb_transport_close(node->transport);
    while (node->space.count > 0)
        lb_space_remove(&node->space, &node->space.regions[node->space.count - 1]);
    for (size_t rank = 0; rank < LB_COUNT(node->batches); rank++)
        free(node->batches[rank]);
    free(node->space.regions);
    free(node->cache.buffer.lines);
    free(node->cache.buffer.storage);
    free(node->directory.waiting);
    free(node->synchronizer.requests);
    free(node->locks);
    lambdabed_dsm_view = (lambdabed_dsm_cache){.tags = &no_line};
    *node = (lb_dsm_node){.rank = node->rank, .ranks = node->ranks, .settings = node->settings};
    lb_virtual_time()->leave_library();
}
