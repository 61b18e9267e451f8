/* One run's part of the spool, and the circuits and time slices beside it. This is where what
 * users' programs may have written is checked. Times here are nanoseconds from the report's
 * beginning. */
#pragma once

#include "common/abi/mpi_calls.h"
#include "common/text.h"
#include "testbed/report/network_history.h"
#include "testbed/trace/link_load.h"
#include "testbed/trace/spool_reader.h"

/* A thread of a rank that has recorded something. */
typedef struct {
    const lb_spool_stream *stream;
    uint32_t job; /* an index into the jobs */
    uint32_t rank;
    uint32_t index; /* among the rank's; 0 for the one that called MPI_Init */
    const char *host;
    lb_time ended;
} lb_traced_thread;

typedef struct {
    uint32_t job; /* the scheduler's number */
    lb_time begin, end;
} lb_traced_slice;

typedef struct {
    const lb_topology *topology;
    const lb_job_list *jobs;
    lb_time since;  /* the report's beginning, on the clock */
    lb_time length; /* of the report */
    lb_spool spool;
    lb_circuit_lives circuits; /* Those that were gone before the beginning are left out. */
    lb_traced_slice *slices;   /* in order of beginning */
    size_t slice_count;
    lb_time slices_known_from; /* Earlier ones have been forgotten. */

    /* lb_recording_load fills in the rest. */
    lb_traced_thread *threads; /* in order of job, rank and index */
    size_t thread_count;
    const lb_traced_thread **by_stream; /* for each of the spool's; NULL for another run's */
    lb_link_loads loads;
} lb_recording;

void lb_recording_load(lb_recording *recording);
void lb_recording_clear(lb_recording *recording);

/* A time on the clock, as one between the report's beginning and its end. */
lb_time lb_recording_time(const lb_recording *recording, lb_time on_clock);

/* By the clock's number, or NULL. */
const lb_traced_thread *lb_recording_thread(const lb_recording *recording, uint32_t number);

/* "rank 3 on h1", with its job in front if there are several. */
lb_text lb_recording_rank_name(const lb_recording *recording, const lb_traced_thread *thread);

/* Reads one thread's records. Their times never go back, each call's entry is followed by its
 * leaving, and names are valid. A call that the thread never left ends with the thread, and has a
 * count of 0. */
typedef struct {
    const lb_recording *recording;
    const lb_traced_thread *thread;
    lb_spool_cursor cursor;
    lb_spool_record record; /* the latest */
    bool is_in_call;
    lb_mpi_call call; /* that it is in, or was in last */
    lb_time entered;
} lb_thread_reader;

void lb_thread_reader_open(lb_thread_reader *reader, const lb_recording *recording,
                           const lb_traced_thread *thread);
bool lb_thread_reader_next(lb_thread_reader *reader);
